// Runs the real keeper, with shell scripts for agents and the test in the daemon's place.
#include <gtest/gtest.h>
#include <poll.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <functional>

#include "io/file.h"
#include "io/socket.h"
#include "io/system.h"
#include "keepers/daemon_side.h"
#include "keepers/keepers.h"
#include "output.h"

namespace berth::keeper {
namespace {

using namespace std::string_literals;

constexpr Millis kPatienceMillis = 30'000;

bool eventually(const std::function<bool()>& holds) {
  const Millis deadline = io::now().steady + kPatienceMillis;
  while (!holds()) {
    if (io::now().steady > deadline) return false;
    ::usleep(2000);
  }
  return true;
}

std::string read(const std::string& path) { return io::read_file(path, kMiB).value_or(""); }

std::string proc(pid_t pid, const std::string& file) {
  return read("/proc/" + std::to_string(pid) + "/" + file);
}

bool is_running(pid_t pid) {
  const std::string stat = proc(pid, "stat");
  return !stat.empty() && stat.find(") Z ") == std::string::npos;
}

// One connection to a keeper.
struct Peer {
  void flush() { ASSERT_TRUE(io::write_all(socket.get(), side.take_outgoing())); }

  // False if the keeper hangs up first.
  bool until(const std::function<bool()>& holds) {
    flush();
    while (!holds()) {
      pollfd readable{socket.get(), POLLIN, 0};
      std::string bytes;
      if (::poll(&readable, 1, kPatienceMillis) <= 0) return false;
      if (!io::read_some(socket.get(), bytes, kMiB) || !side.receive(bytes, output)) return false;
    }
    return true;
  }

  // Takes a line of output that holds a pid.
  pid_t pid() {
    if (!until([&] { return output.find('\n') != std::string::npos; })) {
      throw std::runtime_error("the agent printed no pid");
    }
    const pid_t printed = std::stoi(output);
    output.erase(0, output.find('\n') + 1);
    return printed;
  }

  Exit exit() {
    EXPECT_TRUE(until([&] { return side.exit().has_value(); }));
    return side.exit().value_or(Exit{});
  }

  io::Fd socket;
  DaemonSide side;
  std::string output;
};

class KeeperTest : public testing::Test {
 protected:
  KeeperTest() {
    EXPECT_TRUE(io::make_folder(paths_.state));
    EXPECT_TRUE(io::write_file(paths_.stopped(), ""));
  }

  ~KeeperTest() override {
    EXPECT_TRUE(io::make_folder(paths_.state) && io::write_file(paths_.stopped(), ""));
    for (const std::string& name : list(paths_)) {
      EXPECT_TRUE(eventually([&] { return sweep(paths_, name); }));
    }
    std::filesystem::remove_all(root_);
  }

  Agent shell(const std::string& script) const {
    return {{"/bin/sh", "-c", script},
            {{"PATH", "/usr/bin:/bin"}, {"DAEMON", io::sibling_program("berthd")}},
            root_};
  }

  Peer start(const std::string& script) {
    EXPECT_TRUE(launch(paths_, name_, shell(script)));
    return reach(0);
  }

  Peer reach(std::uint64_t offset) {
    return {connect(paths_, name_).value(), DaemonSide(offset), ""};
  }

  bool is_gone() const {
    const auto socket = connect(paths_, name_);
    return !socket && socket.error().kind == ErrorKind::not_found;
  }

  std::string starts() const { return read(paths_.state + "/starts"); }
  std::ptrdiff_t count_of_starts() const { return std::ranges::count(starts(), '\n'); }

  // Long enough for a keeper's first two tries at starting the daemon.
  static void let_keepers_try() { ::usleep(500'000); }

  const std::string root_ = testing::TempDir() + "berth-" + io::random_uuid();
  const io::Paths paths_{root_ + "/state", root_ + "/config.toml"};
  const std::string name_ = io::random_uuid() + ".1";
};

TEST_F(KeeperTest, GivesTheAgentItsFolderEnvironmentAndUsualLimits) {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
  Agent agent = shell("echo $PWD $SECRET $BERTH_KEEPER $(ulimit -n); exec ls /proc/self/fd");
  agent.environment["SECRET"] = "a=b";
  agent.environment[kMarker] = "another";
  ASSERT_TRUE(launch(paths_, name_, agent));
  Peer peer = reach(0);
  EXPECT_EQ(peer.exit().code, 0);
  // Descriptor 3 is the folder that ls is reading.
  EXPECT_EQ(peer.output, root_ + " a=b " + name_ + " 1024\n0\n1\n2\n3\n");
}

TEST_F(KeeperTest, ShowsNothingOfTheAgentInItsOwnArgvOrEnvironment) {
  Peer peer = start("echo $PPID; exec cat");
  const pid_t keeper = peer.pid();
  EXPECT_EQ(proc(keeper, "cmdline"), io::sibling_program("berth-keeper") + "\0--state\0"s +
                                         paths_.state + '\0' + name_ + '\0');
  EXPECT_EQ(proc(keeper, "environ"), "BERTH_KEEPER=" + name_ + '\0');
  EXPECT_NE(::getsid(keeper), ::getsid(0));
}

TEST_F(KeeperTest, RefusesASecondLaunch) {
  const Peer peer = start("exec cat");
  const auto again = launch(paths_, name_, shell("exec cat"));
  ASSERT_FALSE(again);
  EXPECT_EQ(again.error().kind, ErrorKind::conflict);
  EXPECT_EQ(list(paths_), std::vector{name_});
}

TEST_F(KeeperTest, SaysWhyAnAgentCouldNotStart) {
  ASSERT_TRUE(launch(paths_, name_, {{root_ + "/missing"}, {}, root_}));
  const Exit exit = reach(0).exit();
  EXPECT_FALSE(exit.code || exit.signal);
  EXPECT_EQ(exit.stderr_tail, "cannot start " + root_ + "/missing: No such file or directory");
}

TEST_F(KeeperTest, TakesEachWriteOnceAndOnlyWhole) {
  Peer first = start("exec cat");
  first.side.write(1, "one ");
  ASSERT_TRUE(first.until([&] { return first.output == "one "; }));
  first.side.write(2, "torn ");
  const std::string torn = first.side.take_outgoing();
  ASSERT_TRUE(io::write_all(first.socket.get(), torn.substr(0, torn.size() - 1)));

  Peer second = reach(1);
  ASSERT_TRUE(second.until([&] { return second.side.caught_up(); }));
  EXPECT_EQ(second.side.written(), 1U);
  second.side.write(1, "one ");
  second.side.write(2, "two.");
  ASSERT_TRUE(second.until([&] { return second.output.ends_with('.'); }));
  EXPECT_EQ(second.output, "ne two.");
  pollfd replaced{first.socket.get(), 0, 0};
  ASSERT_EQ(::poll(&replaced, 1, 0), 1);
  EXPECT_NE(replaced.revents & POLLHUP, 0);
}

TEST_F(KeeperTest, DropsOutputOnlyOnceItIsAcknowledged) {
  Peer first = start("printf abcdef; exec cat");
  ASSERT_TRUE(first.until([&] { return first.output == "abcdef"; }));
  first.side.acknowledge(4);
  first.flush();
  Peer too_early = reach(3);
  EXPECT_FALSE(too_early.until([&] { return too_early.side.caught_up(); }));
  Peer second = reach(4);
  ASSERT_TRUE(second.until([&] { return second.side.caught_up(); }));
  EXPECT_EQ(second.output, "ef");
}

TEST_F(KeeperTest, HoldsTheExitUntilReleased) {
  const Exit exit = start("printf out; seq 100000 >&2; exit 3").exit();
  EXPECT_EQ(exit.code, 3);
  EXPECT_FALSE(exit.requested);
  EXPECT_TRUE(exit.stderr_tail.ends_with("99999\n100000\n"));
  EXPECT_EQ(exit.stderr_tail.size(), 8 * kKiB);

  Peer later = reach(0);
  ASSERT_TRUE(later.until([&] { return later.side.caught_up(); }));
  EXPECT_EQ(later.output, "out");
  EXPECT_TRUE(later.side.exit());
  later.side.release();
  later.flush();
  later.socket = io::Fd();
  EXPECT_TRUE(eventually([&] { return list(paths_).empty(); }));
  EXPECT_TRUE(is_gone());
}

TEST_F(KeeperTest, CountsWritesToAClosedInputAsWritten) {
  Peer peer = start("exec <&-; echo $$; exec sleep 600");
  peer.pid();
  peer.side.write(1, "lost");
  EXPECT_TRUE(peer.until([&] { return peer.side.written() == 1; }));
}

TEST_F(KeeperTest, EndsAnAgentThatClosesItsOutputAndLivesOn) {
  const Exit exit = start("exec sleep 600 >&-").exit();
  EXPECT_EQ(exit.signal, SIGTERM);
  EXPECT_FALSE(exit.requested);
}

TEST_F(KeeperTest, EndsWhatAnAgentLeavesBehindBeforeReportingItsExit) {
  Peer peer = start("setsid env -i sleep 600 & echo $!");
  const pid_t orphan = peer.pid();
  EXPECT_EQ(peer.exit().code, 0);
  EXPECT_FALSE(is_running(orphan));
}

TEST_F(KeeperTest, AsksTheTreeToEndBeforeKillingIt) {
  Peer peer = start("trap 'echo bye; exit 7' TERM; echo $$; kill -STOP $$");
  const pid_t agent = peer.pid();
  ASSERT_TRUE(eventually([&] { return proc(agent, "stat").find(") T ") != std::string::npos; }));
  peer.side.end_tree();
  const Exit exit = peer.exit();
  EXPECT_EQ(exit.code, 7);
  EXPECT_TRUE(exit.requested);
  EXPECT_EQ(peer.output, "bye\n");
}

TEST_F(KeeperTest, KillsATreeThatIgnoresSigtermAndKeepsForking) {
  Peer peer =
      start("trap '' TERM; echo $PPID; while :; do (setsid sleep 600 &) ; sleep 0.01; done");
  const pid_t keeper = peer.pid();
  peer.side.end_tree();
  EXPECT_EQ(peer.exit().signal, SIGKILL);
  peer.side.release();
  ASSERT_FALSE(peer.until([] { return false; }));
  // The keeper carries the marker too, and outlives its files by a moment.
  ASSERT_TRUE(eventually([&] { return !is_running(keeper); }));
  EXPECT_TRUE(sweep(paths_, name_)) << "a marked process was left";
}

TEST_F(KeeperTest, MakesAnAgentWaitWhenTheBufferIsFullAndLosesNothing) {
  const std::size_t total = Output::kMaxBytes + (4 * kMiB);
  Peer peer = start("head -c " + std::to_string(total) + " /dev/zero; touch done");
  ASSERT_TRUE(peer.until([&] { return peer.output.size() >= Output::kMaxBytes; }));
  ::usleep(200'000);
  EXPECT_FALSE(io::exists(root_ + "/done"));
  peer.side.acknowledge(Output::kMaxBytes);
  EXPECT_EQ(peer.exit().code, 0);
  EXPECT_EQ(peer.output.size(), total);
}

TEST_F(KeeperTest, EndsTheTreeWhileBothDirectionsAreBlocked) {
  Peer peer = start("exec cat /dev/zero");
  peer.side.write(1, std::string(kMaxFrameBytes, 'x'));
  ASSERT_TRUE(peer.until([&] { return peer.output.size() >= Output::kMaxBytes; }));
  EXPECT_EQ(peer.side.written(), 0U);
  peer.side.end_tree();
  EXPECT_EQ(peer.exit().signal, SIGTERM);
}

TEST_F(KeeperTest, RelaysManyTinyChunksInOrder) {
  Peer peer = start("i=0; while [ $i -lt 100000 ]; do echo $i; i=$((i+1)); done");
  std::string expected;
  for (int i = 0; i < 100'000; ++i) expected += std::to_string(i) + "\n";
  EXPECT_EQ(peer.exit().code, 0);
  EXPECT_TRUE(peer.output == expected);
}

TEST_F(KeeperTest, NeverWakesWhileIdle) {
  Peer peer = start("echo $PPID; exec cat");
  const pid_t keeper = peer.pid();
  const auto switches = [&] {
    const std::string status = proc(keeper, "status");
    return status.substr(status.find("voluntary_ctxt_switches"));
  };
  EXPECT_TRUE(eventually([&] {
    const std::string before = switches();
    ::sleep(1);
    return switches() == before;
  }));
}

TEST_F(KeeperTest, TakesTheAgentAlongWhenKilledAndLeavesTheRestToTheSweep) {
  Peer peer = start(
      "echo $PPID; echo $$; setsid sh -c 'env -i sh -c \"echo \\$\\$; exec sleep 600\" & wait' & "
      "exec cat");
  const pid_t keeper = peer.pid();
  const pid_t agent = peer.pid();
  const pid_t unmarked = peer.pid();
  const std::string neighbour = name_ + "0";
  ASSERT_TRUE(launch(paths_, neighbour, shell("exec cat")));

  ::kill(keeper, SIGKILL);
  EXPECT_TRUE(eventually([&] { return !is_running(agent) && is_gone(); }));
  EXPECT_TRUE(is_running(unmarked));
  EXPECT_TRUE(eventually([&] { return sweep(paths_, name_); }));
  EXPECT_TRUE(eventually([&] { return !is_running(unmarked); }));
  EXPECT_EQ(list(paths_), std::vector{neighbour});
  EXPECT_TRUE(connect(paths_, neighbour));
}

TEST_F(KeeperTest, EndsTheTreeAndReportsNoExitOnSigterm) {
  Peer peer = start("echo $PPID; setsid sleep 600 & echo $!; exec cat");
  const pid_t keeper = peer.pid();
  const pid_t child = peer.pid();
  ::kill(keeper, SIGTERM);
  EXPECT_FALSE(peer.until([&] { return peer.side.exit().has_value(); }));
  EXPECT_FALSE(is_running(child));
}

TEST_F(KeeperTest, IsNotGoneWhileItsLockIsHeld) {
  const Peer peer = start("exec cat");
  io::remove_file(paths_.keepers() + "/" + name_ + "/socket");
  EXPECT_FALSE(connect(paths_, name_));
  EXPECT_FALSE(is_gone());
}

TEST_F(KeeperTest, SparesThisInstallationsDaemonAndOtherKeepersOnly) {
  Peer peer = start(R"sh(
    ln -s state alias; mkdir other
    "$DAEMON" --state ./alias & echo $!
    "$DAEMON" --state "$PWD/other" & echo $!
    bash -c 'exec -a berth-keeper sh -c "sleep 20 & echo \$!; wait" --state "$PWD/state" x.1' &
    exec cat)sh");
  const pid_t ours = peer.pid();
  const pid_t foreign = peer.pid();
  const pid_t below_a_keeper = peer.pid();
  ASSERT_TRUE(eventually([&] { return count_of_starts() == 1; }));
  peer.side.end_tree();
  EXPECT_EQ(peer.exit().signal, SIGTERM);
  EXPECT_FALSE(is_running(foreign));
  EXPECT_TRUE(is_running(below_a_keeper));
  ::kill(below_a_keeper, SIGKILL);
  EXPECT_TRUE(eventually([&] { return sweep(paths_, name_); }));
  EXPECT_TRUE(is_running(ours));
}

TEST_F(KeeperTest, StartsTheDaemonWhenItVanishes) {
  Peer peer = start("echo $$; exec cat");
  peer.pid();
  io::remove_file(paths_.stopped());
  let_keepers_try();
  EXPECT_EQ(starts(), "");
  peer.socket = io::Fd();
  ASSERT_TRUE(eventually([&] { return count_of_starts() == 1; }));
  EXPECT_TRUE(starts().ends_with(" --state " + paths_.state + " --config " + paths_.config +
                                 " variables=0\n"));
  let_keepers_try();
  EXPECT_EQ(count_of_starts(), 1) << "the lock was held";
}

TEST_F(KeeperTest, StartsNoDaemonAfterItWasStopped) {
  start("echo $$; exec cat").pid();
  let_keepers_try();
  EXPECT_EQ(starts(), "");
}

TEST_F(KeeperTest, ManyKeepersRetryABrokenDaemonLikeOne) {
  constexpr int kKeepers = 30;
  ASSERT_TRUE(io::write_file(paths_.state + "/broken", ""));
  io::remove_file(paths_.stopped());
  for (int i = 0; i < kKeepers; ++i) {
    ASSERT_TRUE(launch(paths_, name_ + std::to_string(i), shell("exec cat")));
  }
  ASSERT_TRUE(eventually([&] { return count_of_starts() >= 3; }));
  let_keepers_try();
  EXPECT_LT(count_of_starts(), kKeepers / 2);
}

TEST_F(KeeperTest, EndsEverythingWhenTheStateFolderIsDeleted) {
  Peer peer = start("echo $PPID; setsid sleep 600 & echo $!; exec cat");
  const pid_t keeper = peer.pid();
  const pid_t child = peer.pid();
  std::filesystem::remove_all(paths_.state);
  EXPECT_TRUE(eventually([&] { return !is_running(keeper); }));
  EXPECT_FALSE(is_running(child));
}

}  // namespace
}  // namespace berth::keeper
