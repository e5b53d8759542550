// Every function through which the daemon touches the world, defined for a simulated one. The
// simulator links none of the real ones, so a function that is missing here fails the link.
#include <unistd.h>
#include <cstdio>
#include <cstdlib>

#include "checkpoints/checkpoints.h"
#include "chores/chores.h"
#include "config/config.h"
#include "git/listing.h"
#include "git/worktrees.h"
#include "homes/homes.h"
#include "io/disk.h"
#include "io/file.h"
#include "io/identity.h"
#include "io/log.h"
#include "io/run.h"
#include "io/sandbox.h"
#include "io/service.h"
#include "io/socket.h"
#include "io/system.h"
#include "keeper/tree.h"
#include "keepers/daemon_side.h"
#include "keepers/keepers.h"
#include "keepers/terminals.h"
#include "reactor/loop.h"
#include "records/files.h"
#include "sim/world.h"

namespace berth {
namespace {

sim::World& world() { return sim::World::current(); }

[[noreturn]] void unreached() {
  std::fputs("the daemon reached a part of the world that is not simulated\n", stderr);
  std::abort();
}

}  // namespace

// ---- Time and chance

Time io::now() { return world().trial().now; }

std::string io::random_uuid() {
  const std::uint64_t bits = world().trial().dice.next();
  return fmt::format("{:08x}-0000-4000-8000-0000{:08x}", bits >> 32, bits & 0xFFFFFFFF);
}

// ---- The loop

struct io::Loop::Impl {
  Callback on_termination;
};

io::Loop::Loop() : impl_(std::make_unique<Impl>()) {}
io::Loop::~Loop() = default;

void io::Loop::pace(std::chrono::microseconds) {}

void io::Loop::run_due(bool block) {
  if (!world().move(block)) impl_->on_termination();
}

void io::Loop::wake() {}
void io::Loop::on_termination(Callback callback) { impl_->on_termination = std::move(callback); }

struct io::Watch::Impl : sim::Interest {};

io::Watch::Watch(Loop&, int fd, Callback on_ready)
    : impl_(std::make_shared<Impl>(Impl{{fd, std::move(on_ready)}})) {
  world().machine().watch(*impl_);
}

io::Watch::~Watch() { world().machine().unwatch(*impl_); }
void io::Watch::await_readable() { impl_->readable = true; }
void io::Watch::await_writable() { impl_->writable = true; }

// The work is done at once, and is seen to have ended a while later.
struct io::Thread::Impl {
  Alarm alarm;
  Millis end;
};

io::Thread::Thread(Loop& loop,
                   Work work)  // NOLINT(performance-unnecessary-value-param): as declared.
    : impl_(new Impl{{loop, Alarm::Clock::steady},
                     now().steady + world().trial().dice.pick({0, 0, 20})}) {
  work({});
  impl_->alarm.set(impl_->end);
}

io::Thread::~Thread() = default;
int io::Thread::cores() { return 2; }
bool io::Thread::has_ended() const { return now().steady >= impl_->end; }
void io::Thread::request_stop() {}

io::Alarm::Alarm(Loop& loop, Clock clock)
    : timer_(world().machine().open()), watch_(loop, timer_.get(), [] {}) {
  world().machine().set_clock(timer_.get(), clock);
}

void io::Alarm::set(std::optional<Millis> time) {
  world().machine().set_timer(timer_.get(), time);
  watch_.await_readable();
}

// ---- Descriptors

io::Fd::~Fd() {
  if (fd_ >= sim::kFirstDescriptor) {
    world().machine().close(fd_);
  } else if (fd_ >= 0) {
    ::close(fd_);
  }
}

Result<io::Pipe> io::make_pipe() {
  return Pipe{world().machine().open(), world().machine().open()};
}

void io::set_non_blocking(int) {}

Result<io::Fd> io::accept_from(int) { return world().machine().accept(); }

std::optional<std::size_t> io::read_some(int fd, std::string& into, std::size_t max_bytes) {
  return world().machine().read(fd, into, max_bytes);
}

std::optional<std::size_t> io::send_some(int socket, std::string_view bytes) {
  return world().machine().send(socket, bytes);
}

// ---- Keepers

Result<> keeper::launch(const io::Paths&, const std::string& name, const Agent& agent) {
  return world().launch(name, agent);
}

Result<io::Fd> keeper::connect(const io::Paths&, const std::string& name) {
  return world().connect(name);
}

bool keeper::sweep(const io::Paths&, const std::string& name) { return world().sweep(name); }

std::int64_t keeper::clock() { return 0; }

bool keeper::has_work(const io::Paths&, const std::string&, std::int64_t, bool) { return false; }

std::vector<std::string> keeper::list(const io::Paths&) { return world().keeper_names(); }

// ---- Files. Every folder and program exists, and no other file but the journal.

Result<Config> read_config(const io::Paths&) { return world().config(); }

void io::append_to_log(const std::string&, std::string_view text) {
  world().trial().trace("log {}", text);
}

Result<std::string> io::read_file(const std::string& path, std::size_t) {
  return not_found("file", path + " does not exist");
}

void io::remove_file(const std::string&) {}
io::Fd io::watch_names_in(const std::string&) { return {}; }
std::vector<io::Fd> io::spare_descriptors(std::size_t) { return {}; }
io::FileId io::id_of(const std::string&) { return {}; }
std::uint64_t io::size_of(const std::string&) { return 0; }
std::optional<std::uint64_t> io::free_bytes(const std::string&) { return std::nullopt; }
bool io::is_folder(const std::string&) { return true; }
std::string io::sibling_program(const std::string& name) { return name; }

std::optional<std::string> io::find_program(const std::string& name, const Environment&,
                                            const std::string&) {
  return name;
}

bool io::is_file(const std::string&) { return false; }
std::string io::real_path(const std::string& path) { return path; }
std::vector<std::string> io::list_folder(const std::string&) { return {}; }
std::string read_toml_text(const std::string&, std::initializer_list<std::string_view>) {
  return "";
}
bool io::exists(const std::string&) { return false; }
Result<> io::make_folder(const std::string&) { return {}; }
bool io::is_variable_name(const std::string&) { return true; }
io::Environment io::Paths::variables() const { return {{"BERTH_HOME", state}}; }
void io::set_crash_note(std::string_view, std::uint64_t) {}
void io::go_first() {}
void io::give_way() {}
int io::peer_of(int) { return 0; }
io::Traits io::traits_of(int) { return {}; }
Result<api::Commands> read_commands(const std::string&) { return {}; }
std::string io::traits_out_of_reach(const Traits&) { return ""; }
bool io::is_trait(const std::string&, std::int64_t) { return true; }
pid_t io::process_id() { return 1; }

// ---- Homes. All accounts share one, so there is nothing to carry.

Result<std::string> homes::home_of(Protocol, const io::Environment&) { return "/simulated"; }
bool homes::is_in_use(Protocol, const std::string&, const std::string&) { return false; }

// ---- What no trial asks for

Result<> homes::carry(Protocol, const std::string&, const std::string&, const std::string&) {
  unreached();
}
bool homes::is_id(std::string_view) { unreached(); }
// NOLINTNEXTLINE(performance-unnecessary-value-param): as declared.
Result<homes::Ids> homes::forget(const std::string&, const std::string&, Ids) { unreached(); }
Result<homes::Conversation> homes::read(Protocol, const std::string&, const std::string&) {
  unreached();
}
Result<std::vector<homes::Listed>> homes::list(Protocol, const std::string&, std::size_t) {
  unreached();
}
Result<std::vector<std::string>> homes::open_arguments(Protocol, const Opening&) { unreached(); }
bool homes::tells_activity(Protocol) { unreached(); }
std::optional<api::Activity> homes::activity_in(Protocol, const std::string&, const std::string&,
                                                int, Millis) {
  unreached();
}
Result<api::KeptTerminal> keeper::prepare_terminal(const io::Paths&, const std::string&,
                                                   api::TerminalKind) {
  unreached();
}
std::vector<api::TerminalKind> keeper::open_terminals(const io::Paths&, const std::string&) {
  unreached();
}
void keeper::end_terminals(const io::Paths&, const std::string&) { unreached(); }

// NOLINTBEGIN(performance-unnecessary-value-param): as declared.
Result<core::Worktree> daemon::git::make(const User&, core::Worktree) { unreached(); }
core::Worktree daemon::git::hand_back(const User&, core::Worktree) { unreached(); }
// NOLINTEND(performance-unnecessary-value-param)
void daemon::git::catch_up(const User&, core::Worktree&) { unreached(); }
Result<> daemon::chores::prepare(const io::Paths&, core::Worktree&, const std::vector<int>&) {
  unreached();
}
// NOLINTBEGIN(performance-unnecessary-value-param): as declared.
Result<> daemon::chores::set_up(Site) { unreached(); }
Result<> daemon::chores::tear_down(Site) { unreached(); }
api::Landed daemon::chores::land(Site, const api::Land&, const std::string&) { unreached(); }
// NOLINTEND(performance-unnecessary-value-param)
void daemon::chores::forget(const io::Paths&, const std::string&) { unreached(); }
// NOLINTBEGIN(readability-convert-*): as declared.
keeper::Tree::Descent keeper::Tree::descent_of(pid_t) const { return {}; }
bool keeper::Tree::signal_descendants(int) const { unreached(); }
void keeper::Tree::mark() const { unreached(); }
// NOLINTEND(readability-convert-*)
Result<api::Diff> daemon::checkpoints::diff_so_far(const Place&) { unreached(); }
std::vector<std::string> daemon::git::files_in(const User&, const std::string&) { unreached(); }
std::optional<std::string> io::find_system_program(const std::string&) { return {}; }
bool io::has_namespaces() { unreached(); }
bool io::is_root() { unreached(); }
std::string daemon::git::shown(std::string_view path) { return std::string(path); }
Result<api::Diff> daemon::checkpoints::diff(const Place&, const Span&, bool) { unreached(); }
Result<api::Diff> daemon::checkpoints::diff_since_first(const Place&) { unreached(); }
Result<api::Diff> daemon::checkpoints::diff_since_commit(const Place&, const std::string&,
                                                         const std::string&) {
  unreached();
}

Result<io::Fd> io::try_lock(const std::string&) { unreached(); }
Result<> io::write_all(int, std::string_view) { unreached(); }
Result<> io::occupy(const std::string&, std::uint64_t) { unreached(); }
Result<io::Fd> io::listen_at(const std::string&) { unreached(); }
Result<io::Fd> io::open_for_append(const std::string&) { unreached(); }
Result<> io::write_file(const std::string&, std::string_view) { unreached(); }
Result<> io::publish(const Fd&, const std::string&, const std::string&) { unreached(); }
Result<io::Ran> io::run(Errand, const std::stop_token&) { unreached(); }  // NOLINT(performance-*)
std::string io::identity_of(pid_t) { unreached(); }
io::Fd io::watch_process(pid_t, const std::string&) { unreached(); }
bool io::has_ended(const Fd&) { unreached(); }
Result<> records::move_file(const std::string&, const std::string&) { unreached(); }

}  // namespace berth
