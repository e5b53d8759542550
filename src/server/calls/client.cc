#include "calls/client.h"

#include <fmt/format.h>

#include <algorithm>

#include "api/events.h"
#include "rpc/message.h"

namespace berth::daemon {
namespace {

constexpr std::size_t kMaxIdBytes = kKiB;

constexpr std::size_t kMaxCopiedEventBytes = 32 * kKiB;
// What a subscriber gets at a time while the daemon holds much for others.
constexpr std::size_t kMinUnsentEventBytes = 4 * kKiB;

bool is_sound(const journal::EventRow& event) {
  return !event.type.empty() &&
         event.type.find_first_not_of("abcdefghijklmnopqrstuvwxyz._") == std::string_view::npos &&
         is_json(event.data);
}

std::shared_ptr<const std::string> share(Held& held, const journal::EventRow& event) {
  auto json = std::make_unique<std::string>();
  append_event(*json, event);
  held.large_event_bytes += json->size();
  std::shared_ptr<const std::string> shared(json.release(),
                                            [&held, seq = event.seq](const std::string* text) {
                                              held.large_event_bytes -= text->size();
                                              held.large_events.erase(seq);
                                              delete text;
                                            });
  held.large_events[event.seq] = {event.number, std::string(event.type), shared};
  return shared;
}

}  // namespace

bool is_among(const std::vector<std::string>& types, std::string_view type) {
  return types.empty() || std::ranges::find(types, type) != types.end();
}

void append_event(std::string& out, const journal::EventRow& event) {
  fmt::format_to(std::back_inserter(out), R"({{"seq":{},"time":{},"session":"{}","turn":)",
                 event.seq, event.time, event.session);
  if (event.turn.empty()) {
    out += "null";
  } else {
    append_json_string(out, event.turn);
  }
  if (!event.subagent.empty()) append_json_string(out.append(R"(,"subagent":)"), event.subagent);
  const auto end_with = [&](std::string_view type, std::string_view data) {
    out.append(R"(,"type":")").append(type).append(R"(","data":)").append(data) += '}';
  };
  if (is_sound(event)) return end_with(event.type, event.data);

  end_with(api::events::Notice::kType, print_json(encode(api::damage_notice())));
}

Client::Client(Context& context, io::Fd socket)
    : context_(context), stream_(context.loop, std::move(socket), [this] { ready_ = true; }) {}

Client::~Client() {
  count_unfinished(0);
  context_.held.unsent_bytes -= counted_unsent_;
}

const Request* Client::peek() {
  while (!next_ && !is_backed_up()) {
    const auto frame = framer_.next();
    drained_ = !frame;
    count_unfinished(frame ? 0 : framer_.unfinished());
    if (frame) {
      parse(*frame);
    } else if (finished_ || std::exchange(has_read_, true)) {
      break;
    } else if (const auto bytes = stream_.read()) {
      framer_.append(*bytes);
    } else {
      framer_.finish();
      finished_ = true;
    }
  }
  return next_ ? &*next_ : nullptr;
}

void Client::count_unfinished(std::size_t bytes) {
  if (bytes <= kMaxUncountedBytes) bytes = 0;
  if (bytes == counted_unfinished_) return;
  Held& held = context_.held;
  if (counted_unfinished_ > 0) std::erase(held.unfinished, this);
  if (bytes > 0) held.unfinished.push_back(this);
  held.unfinished_bytes += bytes - std::exchange(counted_unfinished_, bytes);
  while (bytes > 0 && held.unfinished_bytes > kMaxUnfinishedBytesInAll) {
    held.unfinished.front()->skip_unfinished();
  }
}

void Client::skip_unfinished() {
  framer_.skip_line();
  count_unfinished(0);
  send_error(nullptr,
             {ErrorKind::busy, fmt::format("clients have over {} MiB of unfinished frames, so this "
                                           "one was skipped; send it again",
                                           kMaxUnfinishedBytesInAll / kMiB)},
             0);
  ready_ = true;
}

const keeper::Tree::Descent& Client::descent() {
  if (!descent_) descent_ = keeper::Tree(context_.paths.state, "none").descent_of(pid());
  return *descent_;
}

Result<> Client::check_load() const {
  if (is_guest_ && !context_.lack_of_descriptors.empty())
    return fail(ErrorKind::busy, context_.lack_of_descriptors);
  if (is_guest_) return fail(ErrorKind::busy, "the daemon has too many clients; close some");
  if (owed_ <= kMaxOwedReplies) return {};
  return fail(
      ErrorKind::busy,
      fmt::format("{} calls of this connection are waiting; retry when some end", kMaxOwedReplies));
}

Request Client::take() {
  ++owed_;
  return std::exchange(next_, std::nullopt).value_or(Request{});
}

void Client::parse(const rpc::Frame& frame) {
  auto json = rpc::check_size(frame).and_then([&] { return parse_json(frame.text); });
  if (!json) {
    const bool is_junk = json.error().kind == ErrorKind::invalid;
    send_error(nullptr, json.error(), is_junk ? rpc::kParseError : rpc::kInvalidRequest);
    return;
  }
  const View message = *json;
  const rpc::Shape shape = rpc::shape_of(message);
  if (shape == rpc::Shape::response) return;
  const View id = message["id"];
  const bool has_usable_id = id.number() || (id.is_string() && id.text().size() <= kMaxIdBytes);
  if (shape == rpc::Shape::malformed || (id && !has_usable_id) ||
      (message.has("jsonrpc") && message["jsonrpc"].text() != "2.0")) {
    send_error(has_usable_id ? id.json() : Json(),
               {ErrorKind::invalid, R"(a request is one object: {"jsonrpc":"2.0","id":1,)"
                                    R"("method":"hello","params":{}})"},
               rpc::kInvalidRequest);
  } else if (message["params"] && !message["params"].is_object()) {
    if (shape != rpc::Shape::request) return;
    send_error(id.json(), {ErrorKind::invalid, "params must be an object"}, rpc::kInvalidParams);
  } else {
    next_ = Request{.method = message["method"].string()};
    if (shape == rpc::Shape::request) next_->id = id.json();
    if (message["params"]) next_->params = std::move(json->at("params").as_object());
  }
}

void Client::reply(const std::optional<Json>& id, const Result<std::string>& result, int code) {
  --owed_;
  if (awaited_ && *awaited_ == id) awaited_.reset();
  ready_ = true;
  if (!id) return;
  if (!result) {
    send_error(*id, result.error(), code);
  } else if (result->size() > kMaxFrameBytes - 8 * kMaxIdBytes) {
    send_error(*id, {ErrorKind::too_large, "the reply would not fit in a frame; ask for less"}, 0);
  } else {
    stream_.write(fmt::format(R"({{"jsonrpc":"2.0","id":{},"result":{}}})"
                              "\n",
                              print_json(*id), *result));
  }
}

void Client::send_error(Json id, const Error& error, int code) {
  stream_.write(print_json(rpc::error_response(std::move(id), error, code)) + "\n");
}

bool Client::is_backed_up() {
  const std::size_t unsent = stream_.unsent();
  std::size_t& in_all = context_.held.unsent_bytes;
  const std::size_t own = stream_.unsent_of_its_own();
  in_all += own - std::exchange(counted_unsent_, own);
  return unsent >= (in_all < kMaxUnsentBytesInAll ? kMaxUnsentBytes : kMaxUnsentEventBytes) ||
         owed_ >= 2 * kMaxOwedReplies || awaited_;
}

Result<std::int64_t> Client::subscribe(std::int64_t number, std::int64_t after, std::string client,
                                       std::vector<std::string> types) {
  BERTH_TRY(check_load());
  if (subscriptions_.size() == kMaxSubscriptions) {
    return fail(ErrorKind::busy,
                fmt::format("a connection has at most {} subscriptions; end some, or subscribe "
                            "to all sessions at once",
                            kMaxSubscriptions));
  }
  subscriptions_[++last_subscription_] = {
      number, after, context_.presence.enter(number, std::move(client)), std::move(types)};
  return last_subscription_;
}

Result<> Client::unsubscribe(std::int64_t id) {
  if (subscriptions_.erase(id) > 0) return {};
  return not_found("subscription", fmt::format("this connection has no subscription {}", id));
}

void Client::notice_events_of(const std::set<std::int64_t>& numbers, std::int64_t after) {
  for (auto& [id, subscription] : subscriptions_) {
    if (subscription.number != 0 && !numbers.contains(subscription.number)) continue;
    // So that it need not look through the events of other sessions.
    if (!subscription.behind) subscription.cursor = std::max(subscription.cursor, after);
    subscription.behind = true;
    // One that is stalled is woken when its socket drains.
    if (stream_.unsent() == 0) ready_ = true;
  }
}

Result<> Client::publish() {
  // One whose socket is full gets no more until that has drained.
  if (stalled_since_ && (!stream_.flush() || stream_.unsent() > 0)) return {};
  // Starting after the one served last keeps a busy subscription from starving the others.
  auto entry = subscriptions_.upper_bound(last_served_);
  for (std::size_t left = subscriptions_.size(); left > 0; --left, ++entry) {
    if (entry == subscriptions_.end()) entry = subscriptions_.begin();
    if (stream_.unsent() >= kMaxUnsentEventBytes) break;
    Subscription& subscription = entry->second;
    if (!subscription.behind) continue;
    last_served_ = entry->first;
    BERTH_TRY(publish_to(entry->first, subscription));
  }
  return {};
}

void Client::send_large(const std::string& head, std::shared_ptr<const std::string> event) {
  stream_.write(head);
  stream_.write(std::move(event));
  stream_.write("}}\n");
}

Result<> Client::publish_to(std::int64_t id, Subscription& subscription) {
  Held& held = context_.held;
  const std::string head = fmt::format(
      R"({{"jsonrpc":"2.0","method":"event","params":{{"subscription":{},"event":)", id);
  // It reads only up to the next event that is in memory already.
  const auto large =
      std::find_if(held.large_events.upper_bound(subscription.cursor), held.large_events.end(),
                   [&](const auto& entry) {
                     return subscription.number == 0 || subscription.number == entry.second.number;
                   });
  const std::int64_t large_seq = large != held.large_events.end() ? large->first : INT64_MAX;
  auto next = large != held.large_events.end() && is_among(subscription.types, large->second.type)
                  ? large->second.json.lock()
                  : nullptr;
  const std::size_t max_bytes =
      held.unsent_bytes < kMaxUnsentBytes ? kMaxUnsentEventBytes : kMinUnsentEventBytes;
  std::string out;
  // What is passed over counts too, so that a long run of it cannot hold up a pass.
  std::size_t bytes = 0;
  std::shared_ptr<const std::string> last;
  BERTH_TRY(context_.journal.read_recent({subscription.number, subscription.cursor, large_seq},
                                         [&](const auto& event) {
                                           subscription.cursor = event.seq;
                                           bytes += head.size() + event.data.size();
                                           if (!is_among(subscription.types, event.type))
                                             return bytes < max_bytes;
                                           if (event.data.size() > kMaxCopiedEventBytes) {
                                             last = share(held, event);
                                             return false;
                                           }
                                           append_event(out.append(head), event);
                                           out += "}}\n";
                                           return bytes < max_bytes;
                                         }));
  stream_.write(std::move(out));
  subscription.behind = last || bytes >= max_bytes || large_seq != INT64_MAX;
  if (!last && bytes < max_bytes && large_seq != INT64_MAX) {
    subscription.cursor = large_seq;
    last = std::move(next);
  }
  if (last) send_large(head, std::move(last));
  return {};
}

bool Client::flush() {
  const std::size_t waited = stream_.unsent();
  if (const Result<> published = publish(); !published) {
    // Better a closed connection than one that silently misses events.
    context_.log(published.error().message);
    send_error(nullptr, published.error(), 0);
    stream_.flush();
    return false;
  }

  if (!stream_.flush()) {
    // It reads no more, but what it sent before that is still to be done.
    subscriptions_.clear();
    if (finished_ && drained_ && !next_) return false;
  }
  if (stream_.unsent() != waited) stalled_since_.reset();
  if (stream_.unsent() > 0 && !stalled_since_) stalled_since_ = context_.now.steady;
  const bool is_behind =
      std::ranges::any_of(subscriptions_, [](const auto& entry) { return entry.second.behind; });
  const bool has_requests = next_ || !drained_ || (!finished_ && !has_read_);
  ready_ = (!is_backed_up() && has_requests) || (is_behind && stream_.unsent() == 0);
  has_read_ = false;
  return !finished_ || has_requests || is_behind || owed_ > 0 || stream_.unsent() > 0;
}

}  // namespace berth::daemon
