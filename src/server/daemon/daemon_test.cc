// The parts of the daemon that tests/e2e cannot reach from outside.
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <thread>

#include "config/config.h"
#include "io/file.h"
#include "io/log.h"
#include "io/service.h"
#include "io/system.h"
#include "jobs/jobs.h"

namespace berth::daemon {
namespace {

using testing::HasSubstr;

std::string problem_in(std::string_view text) {
  const auto config = parse_config(text, "config.toml");
  return config ? "none" : config.error().message;
}

TEST(Config, ReadsAgentsAndAccountsAsEditorsSaveThem) {
  const auto config = parse_config(
      "\xEF\xBB\xBF[agents.mine]\r\nprotocol = 'acp'\r\ncommand = ['node', 'a.js']\r\n"
      "[accounts.codex.work]\r\nhome = '~/w'\r\nenv = { A = '1' }",
      "config.toml");
  ASSERT_TRUE(config) << config.error().message;
  EXPECT_EQ(config->agents.at("mine").command, (std::vector<std::string>{"node", "a.js"}));
  EXPECT_EQ(config->accounts.at("codex").at("work").env.at("A"), "1");
}

TEST(Config, AnErrorNamesTheLineAndTheRemedy) {
  EXPECT_EQ(problem_in("[agents.a]\ncommand = 'node a.js'"),
            R"(config.toml, line 2: agents.a.command must be a list of words, such as )"
            R"(["node", "agent.js"])");
  EXPECT_THAT(problem_in("[agents.a]\n\ncomand = []"), HasSubstr("line 3: agents.a.comand is not"));
  EXPECT_THAT(problem_in("[agents.a]\nprotocol = 'x'"), HasSubstr("must be one of acp, codex"));
  EXPECT_THAT(problem_in("[agents.a]\nenv = { A = 1 }"), HasSubstr("env.A must be a string"));
  EXPECT_THAT(problem_in("[accounts.a.b]\nhome = 'rel'"), HasSubstr("must start with / or ~/"));
  EXPECT_THAT(problem_in("\n[agents"), HasSubstr("config.toml, line 2: "));
}

TEST(Jobs, QuickCheckpointsLeaveCoresFreeAndSlowOnesHoldUpNoOther) {
  io::Loop loop;
  Time now;
  Jobs jobs(loop, now);
  const auto fill = [&] {
    int count = 0;
    for (; !jobs.is_full(Lane::checkpoint); ++count)
      jobs.start(Lane::checkpoint, "", [](const auto&) { return Result<>(); }, [](const auto&) {});
    return count;
  };
  EXPECT_FALSE(jobs.deadline());
  int running = fill();
  EXPECT_EQ(running, std::clamp(io::Thread::cores() / 2, 1, 16));
  EXPECT_FALSE(jobs.is_full(Lane::read));
  for (; jobs.deadline(); running += fill()) now.steady = *jobs.deadline();
  EXPECT_EQ(running, 16);
}

TEST(Loop, APacedPassBeginsNoSoonerThanItsPeriodAfterTheLast) {
  io::Loop loop;
  const auto before = std::chrono::steady_clock::now();
  loop.run_due(false);
  loop.pace(std::chrono::milliseconds(20));
  EXPECT_GE(std::chrono::steady_clock::now() - before, std::chrono::milliseconds(20));
}

// The kernel's sched_attr. Before Linux 6.12, every slice reads as 0.
struct Scheduling {
  std::uint32_t size;
  std::uint32_t policy;
  std::array<std::uint64_t, 2> others;
  std::uint64_t slice;
  std::array<std::uint64_t, 2> unused;
};

// Of a thread that has called `change`, and of one that it then starts.
std::array<Scheduling, 2> scheduling_after(void (*change)()) {
  std::array<Scheduling, 2> found{};
  const auto read = [](Scheduling& into) {
    EXPECT_EQ(::syscall(SYS_sched_getattr, 0, &into, sizeof into, 0), 0);
  };
  std::jthread([&] {
    change();
    read(found[0]);
    std::jthread(read, std::ref(found[1])).join();
  }).join();
  return found;
}

TEST(Scheduling, OnlyTheLoopGoesFirstAndAllOfAJobGivesWay) {
  const Scheduling usual = scheduling_after([] {})[0];
  const auto [loop, started] = scheduling_after(io::go_first);
  EXPECT_EQ(loop.slice, std::min<std::uint64_t>(usual.slice, 100'000));
  EXPECT_EQ(started.slice, usual.slice);
  for (const Scheduling& job : scheduling_after(io::give_way)) {
    EXPECT_EQ(job.policy, SCHED_BATCH);
    EXPECT_EQ(job.slice > usual.slice, usual.slice > 0);
  }
}

class InAFolder : public testing::Test {
 protected:
  InAFolder() { std::filesystem::create_directory(folder); }
  ~InAFolder() override { std::filesystem::remove_all(folder); }

  std::string folder = testing::TempDir() + io::random_uuid();
};

TEST_F(InAFolder, TheLogKeepsTwoFilesOfBoundedSize) {
  const std::string path = folder + "/log";
  for (int i = 0; i < 2000; ++i) io::append_to_log(path, std::string(5000, 'x'));
  io::append_to_log(path, "last\nline");
  EXPECT_EQ(io::list_folder(folder), (std::vector<std::string>{"log", "log.1"}));
  EXPECT_TRUE(io::read_file(path + ".1", io::kMaxLogBytes));
  EXPECT_THAT(io::read_file(path, io::kMaxLogBytes).value(), testing::EndsWith(" last line\n"));
}

TEST_F(InAFolder, ACrashIsBlamedOnTheFrameInHandAndAKillIsNot) {
  const std::string path = folder + "/crashes";
  const auto die = [&](std::string_view subject, int signal) {
    io::record_crashes_in(path);
    io::set_crash_note(subject, 7);
    static_cast<void>(std::raise(signal));
  };
  EXPECT_EXIT(die("killed", SIGKILL), testing::KilledBySignal(SIGKILL), "");
  EXPECT_EXIT(die("", SIGABRT), testing::KilledBySignal(SIGABRT), "");
  EXPECT_EXIT(die("keeper", SIGSEGV), testing::KilledBySignal(SIGSEGV), "");
  EXPECT_EQ(io::read_file(path, kKiB), "keeper 7\n");
}

}  // namespace
}  // namespace berth::daemon
