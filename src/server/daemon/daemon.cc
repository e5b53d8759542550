#include "daemon/daemon.h"

#include <algorithm>

#include "daemon/state_folder.h"
#include "delegation/families.h"
#include "io/service.h"
#include "io/system.h"

namespace berth::daemon {
namespace {

// So that one client cannot hold up a pass.
constexpr int kMaxRequestsPerPass = 256;
constexpr Millis kAcceptBackoff = 100;
// Chunks that come this far apart are stored in pairs. Quicker ones share commits by themselves,
// and slower ones would be seen to wait.
constexpr Millis kMinChunkGap = 3;
constexpr Millis kMaxChunkGap = 30;
// While many sessions stream, the loop would commit without a pause, and leave their agents too
// little of a small machine.
constexpr std::chrono::microseconds kCrowdedPass(450);

}  // namespace

Daemon::Daemon(const io::Paths& paths, io::Loop& loop, journal::Journal& journal)
    : context_{{paths, loop, io::now()}, journal},
      jobs_(loop, context_.now),
      sessions_(context_, jobs_),
      receipts_(context_),
      pruner_(context_),
      indexer_(context_, jobs_),
      notifier_(context_, jobs_),
      services_{context_, sessions_, receipts_, jobs_},
      scheduler_(services_),
      listener_(context_, [this] { accept_at_ = 0; }),
      reserve_(paths) {}

Result<> Daemon::recover() { return sessions_.recover(); }

Result<> Daemon::serve(io::Fd listener) {
  io::Loop& loop = context_.loop;
  io::go_first();
  bool terminated = false;
  loop.on_termination([&] { terminated = true; });
  listener_.listen_on(std::move(listener));
  StateFolder folder(context_, listener_);
  io::Alarm steady(loop, io::Alarm::Clock::steady);
  io::Alarm wall(loop, io::Alarm::Clock::wall);

  // Clients wait until the keepers have handed over what happened while no daemon ran.
  accept_at_ = context_.now.steady + kCatchUpTime;
  while (true) {
    context_.now = io::now();
    if (!folder.mend() || terminated) break;
    if (accept_at_ && *accept_at_ <= context_.now.steady) accept_clients();
    BERTH_TRY(pass());
    if (context_.should_stop) break;
    if (is_recovering_ && sessions_.caught_up()) accept_at_ = 0;
    steady.set(earliest(
        earliest(earliest(accept_at_, commit_by_),
                 earliest(scheduler_.steady_deadline(), jobs_.deadline())),
        earliest(earliest(folder.deadline(), is_failing_ ? std::nullopt : notifier_.deadline()),
                 sessions_.steady_deadline())));
    wall.set(earliest(earliest(sessions_.wall_deadline(), scheduler_.wall_deadline()),
                      pruner_.deadline()));
    if (is_crowded_) loop.pace(kCrowdedPass);
    loop.run_due(!has_ready_client() && !context_.presence.has_changed());
  }
  return {};
}

Result<> Daemon::pass() {
  take_requests();
  jobs_.finish();
  sessions_.poll();
  // The last run may have ended while no daemon ran.
  if (!is_recovering_) scheduler_.tend();
  while (tend_families(services_) || sessions_.admit()) continue;
  const std::size_t streams = receipts_.is_idle() ? sessions_.count_if_all_stream() : 0;
  is_crowded_ = streams > 1;
  const bool waits = waits_for_another_chunk(streams);
  if (!waits) BERTH_TRY(commit());
  std::erase_if(clients_, [](const auto& entry) {
    return entry.second->is_ready() && !entry.second->flush();
  });
  hang_up_on_the_stalled();
  seat_guests();
  if (waits) return {};
  // The upkeep comes last, so that nothing which is stored waits for it.
  if (!is_failing_) static_cast<void>(context_.journal.index_some());
  sessions_.tend();
  pruner_.tend();
  indexer_.tend();
  copy_log();
  reserve_.refill();
  return {};
}

void Daemon::copy_log() {
  if (journal::Log::Step step = context_.journal.tend_log()) {
    const auto work = [step = std::move(step)](const std::stop_token&) -> Result<> {
      step();
      return {};
    };
    jobs_.start(Lane::log, "log", work, [](const Result<>&) {});
  }
}

// The disk writes at least a block of 4 KiB for each commit, however few words that has.
bool Daemon::waits_for_another_chunk(std::size_t streams) {
  const Millis gap = context_.now.steady - committed_at_;
  if (std::exchange(commit_by_, std::nullopt) || gap < kMinChunkGap || gap > kMaxChunkGap)
    return false;
  if (streams != 1 || context_.journal.has_writes()) return false;
  commit_by_ = context_.now.steady + gap + (gap / 2);
  return true;
}

void Daemon::hang_up_on_the_stalled() {
  const Held& held = context_.held;
  while (held.unsent_bytes + held.large_event_bytes > kMaxHeldBytesInAll) {
    const auto longest = std::ranges::min_element(clients_, {}, [](const auto& entry) {
      return entry.second->stalled_since().value_or(INT64_MAX);
    });
    if (longest == clients_.end() || !longest->second->stalled_since()) return;
    context_.log("hung up on a client that has stopped reading");
    clients_.erase(longest);
  }
}

void Daemon::accept_clients() {
  is_recovering_ = false;
  accept_at_.reset();
  for (int taken = 0; taken < kMaxRequestsPerPass; ++taken) {
    auto socket = listener_.accept();
    if (!socket) {
      context_.log(socket.error().message);
      accept_at_ = context_.now.steady + kAcceptBackoff;
      return;
    }
    if (!*socket) break;
    admit(std::move(*socket));
    // With room for so few, each is heard before the next can take its place.
    if (listener_.is_short()) break;
  }
  listener_.await_client();
}

// A new client may have come to stop a turn, so there is always room for it.
void Daemon::admit(io::Fd socket) {
  if (guests_.size() >= (listener_.is_short() ? kSpareDescriptors / 2 : kMaxGuests)) {
    const auto idle = std::ranges::find_if(
        guests_, [&](std::int64_t id) { return !clients_.at(id)->is_owed_a_reply(); });
    const std::int64_t oldest = idle != guests_.end() ? *idle : *guests_.begin();
    clients_.erase(oldest);
    guests_.erase(oldest);
  }
  auto& client = clients_[++last_client_] = std::make_unique<Client>(context_, std::move(socket));
  client->set_guest(true);
  guests_.insert(last_client_);
  seat_guests();
}

void Daemon::seat_guests() {
  std::erase_if(guests_, [&](std::int64_t id) { return !clients_.contains(id); });
  listener_.recover();
  while (!listener_.is_short() && !guests_.empty() &&
         clients_.size() - guests_.size() < kMaxClients) {
    clients_.at(*guests_.begin())->set_guest(false);
    guests_.erase(guests_.begin());
  }
}

// Each client's requests run in order. A read that follows a change waits for the next pass, and
// so sees that change stored.
void Daemon::take_requests() {
  for (const bool changes : {false, true}) {
    for (const auto& [id, client] : clients_) {
      if (!client->is_ready()) continue;
      for (int taken = 0; taken < kMaxRequestsPerPass; ++taken) {
        const Request* next = client->peek();
        if (next == nullptr || is_answered_at_once(next->method) == changes) break;
        if (is_urgent(next->method))
          reserve_.make_room(next->method == api::Delete::kMethod.name ? kRoomToDelete
                                                                       : kRoomToStop);
        if (changes) {
          dispatch_change(services_, id, *client, client->take());
        } else {
          dispatch_read(services_, id, *client, client->take());
        }
      }
    }
  }
}

Result<> Daemon::commit() {
  const std::int64_t head = context_.journal.head();
  receipts_.store(sessions_.store());
  const Result<> committed = context_.journal.commit();
  if (committed) {
    const std::set<std::int64_t> changed = sessions_.act();
    notifier_.tend();
    if (context_.journal.head() != head) {
      if (std::exchange(is_failing_, false)) context_.log("the journal is writable again");
      for (const auto& entry : clients_) entry.second->notice_events_of(changed, head);
      committed_at_ = context_.now.steady;
    }
  } else {
    if (!std::exchange(is_failing_, true)) context_.log(committed.error().message);
    scheduler_.roll_back();
    BERTH_TRY(sessions_.roll_back());
  }
  for (const Answer& answer : receipts_.finish(committed)) {
    const auto client = clients_.find(answer.caller.client);
    if (client != clients_.end()) client->second->reply(answer.caller.id, answer.result);
  }
  return {};
}

bool Daemon::has_ready_client() const {
  return std::ranges::any_of(clients_, [](const auto& entry) { return entry.second->is_ready(); });
}

}  // namespace berth::daemon
