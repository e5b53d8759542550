#include "sim/referee.h"

#include <algorithm>

#include "base/text.h"
#include "calls/client.h"

namespace berth::sim {
namespace {

// The agent gets 5 s to confirm, and then its keeper 5 s to end it. A new daemon may first wait a
// second for that keeper.
constexpr Millis kMaxStopTime = 12'000;

bool is_final(std::string_view state) {
  return is_one_of(state, {"delivered", "withdrawn", "rejected", "unconfirmed"});
}

Story::Message* find_message(Story& story, std::string_view id) {
  for (auto& [text, message] : story.messages) {
    if (message.id == id) return &message;
  }
  return nullptr;
}

// What is done to a lead is done to its children.
bool any_above(const Story& story, bool Story::* may) {
  for (const Story* one = &story; one != nullptr; one = one->lead) {
    if (one->*may) return true;
  }
  return false;
}

bool has_open_ask(const Story& story) {
  return std::ranges::any_of(story.asks, [](const auto& entry) { return entry.second.by.empty(); });
}

}  // namespace

Story& Referee::story_of(const std::string& id) {
  Story& story = by_id_[id];
  story.id = id;
  return story;
}

// ---- The journal

void Referee::audit(journal::Journal& journal) {
  trial_.require(journal.head() >= head_, Promise::seen_means_stored,
                 "events {} to {} were published, and are gone", journal.head() + 1, head_);
  if (journal.head() <= head_) return;
  const Result<> read = journal.read({.after = head_}, [this](const journal::EventRow& event) {
    Story& story = story_of(std::string(event.session));
    Event& kept = events_[head_ = event.seq] = {"", &story, event.type == "item.delta"};
    daemon::append_event(kept.text, event);
    trial_.trace("journal {} {:.8} {} {} {:.300}", event.seq, event.session, event.turn, event.type,
                 event.data);
    follow(story, event, parse_json(event.data).value());
    return true;
  });
  trial_.require(read.has_value(), Promise::seen_means_stored, "the journal cannot be read");
  check_reports();
}

void Referee::follow(Story& story, const journal::EventRow& event, View data) {
  const std::string_view type = event.type;
  if (type == "turn.started") {
    trial_.require(story.turn.empty() && !story.outcomes.contains(std::string(event.turn)),
                   Promise::once, "{} starts again, or inside another turn", event.turn);
    story.is_turn_unasked = !data["message"];
    story.turn = event.turn;
  }
  trial_.require(event.turn.empty() || event.turn == story.turn, Promise::stop_stops,
                 "event {} belongs to {}, which is not open", event.seq, event.turn);
  if (type == "session.changed") follow_session(story, data);
  if (type.starts_with("message.")) follow_message(story, type, data);
  if (type.starts_with("item.")) follow_item(story, type, data);
  if (type.starts_with("ask.")) follow_ask(story, event, data);
  if (type == "turn.ended") follow_end(story, data);
  if (type == "session.rewound") follow_rewind(story, data);
  if (type != "session.deleted") return;
  // The events that led up to this were never stored.
  story.is_deleted = true;
  if (story.conversation.empty()) story.was_refused = true;
  story.turn.clear();
  story.stopping_since.reset();
  check_gone(story);
}

void Referee::follow_session(Story& story, View data) {
  if (story.status.empty()) follow_creation(story, data);
  const std::string_view conversation = data["conversation"].text();
  trial_.require(conversation == story.conversation || story.last_chunk == 0 || story.may_move,
                 Promise::same_conversation, "{} moved from conversation {} to {}", story.title,
                 story.conversation, conversation);
  const std::string model = data["model"].string();
  trial_.require(model == story.model || story.model.empty() || story.models.contains(model),
                 Promise::same_conversation, "{} changed its model from {} to {} by itself",
                 story.title, story.model, model);
  story.conversation = conversation;
  story.model = model;
  story.generation = data["generation"].integer().value_or(0);
  story.status = data["status"].text();
  if (story.status != "starting" && conversation.empty()) story.was_refused = true;
  if (story.status != "stopping") {
    story.stopping_since.reset();
  } else if (!story.stopping_since) {
    story.stopping_since = trial_.now.steady;
  }
  if (story.status != "closed") return;
  story.was_closed = true;
  check_gone(story);
}

void Referee::check_gone(const Story& story) const {
  for (const Life& life : lives_) {
    // The pass that closed it may have restored it too.
    const bool is_later = !story.is_deleted && life.generation > story.generation;
    trial_.require(&life.story != &story || !life.is_running || is_later,
                   Promise::nothing_left_behind, "{} is closed, and its generation {} runs on",
                   story.title, life.generation);
  }
}

void Referee::follow_message(Story& story, std::string_view type, View data) {
  const std::string state = data["state"].string();
  if (type == "message.accepted") {
    if (data["source"].text().starts_with("agent-")) follow_family(story, data);
    const bool is_new =
        story.messages.try_emplace(data["text"].string(), data["message"].string(), state).second;
    trial_.require(is_new, Promise::once, "\"{}\" was accepted twice", data["text"].text());
    return;
  }
  Story::Message* message = find_message(story, data["message"].text());
  if (message == nullptr || is_final(message->state)) {
    return trial_.require(false, Promise::once, "{} changed, though it is not in the queue",
                          data["message"].text());
  }
  message->state = state;
  message->turn = data["turn"].text();
  if (state == "delivered") {
    trial_.count("message delivered");
    // Over ACP any output stands for delivery, even that of earlier work.
    const bool is_unclear = std::ranges::any_of(
        lives_, [&](const Life& life) { return &life.story == &story && life.worked_unasked; });
    trial_.require(message->was_received || is_unclear, Promise::once,
                   "{} reads as delivered, and the agent never got it", message->id);
  } else if (state == "unconfirmed") {
    trial_.count("message unconfirmed");
  } else if (state != "sent") {
    trial_.require(!message->was_taken, Promise::once, "{} reads as {}, and the agent has it",
                   message->id, state);
  }
}

void Referee::follow_item(Story& story, std::string_view type, View data) {
  const auto [item, is_new] = story.items.try_emplace(data["item"].string());
  trial_.require(is_new == (type == "item.started"), Promise::turn_outlives_daemon,
                 "{} of {} is out of order", type, item->first);
  std::string_view text = data["kind"].text() == "text" ? data["text"].text() : "";
  if (type == "item.completed") {
    trial_.require(text.starts_with(item->second), Promise::turn_outlives_daemon,
                   "{} lacks some of its deltas", item->first);
    text.remove_prefix(std::min(text.size(), item->second.size()));
    story.items.erase(item);
  } else {
    item->second += text;
  }
  follow_text(story, text);
}

void Referee::follow_text(Story& story, std::string_view text) {
  for (text = trim(text); !text.empty() && !trial_.violation; text = trim(text)) {
    const std::string_view word = text.substr(0, text.find(' '));
    text.remove_prefix(word.size());
    const std::int64_t chunk = to_integer(word).value_or(0);
    const bool is_known = chunk > 0 && chunk < std::ssize(chunks_);
    Life* life = is_known ? chunks_[static_cast<std::size_t>(chunk)] : nullptr;
    if (life == nullptr || &life->story != &story || chunk <= story.last_chunk) {
      return trial_.require(false, Promise::turn_outlives_daemon,
                            "chunk {} is stored twice, or out of place", word);
    }
    story.last_chunk = chunk;
    // Until then a conversation that has no turn may be replaced.
    if (!life->is_astray && life->has_taken_one) story.may_move = false;
    trial_.require(!life->is_astray, Promise::same_conversation,
                   "{} goes on in another conversation, or with another model", story.title);
    if (life->owed.empty()) continue;
    trial_.require(life->owed.front() >= chunk, Promise::turn_outlives_daemon,
                   "chunk {} is missing", life->owed.front());
    if (life->owed.front() == chunk) life->owed.pop_front();
  }
}

void Referee::follow_ask(Story& story, const journal::EventRow& event, View data) {
  const std::string id = data["ask"].string();
  if (event.type == "ask.opened") {
    story.asks[id] = {data["detail"].string(), data["expires"].integer()};
    return;
  }
  Story::Ask& ask = story.asks[id];
  trial_.require(!ask.command.empty() && ask.by.empty(), Promise::first_answer_wins,
                 "{} is resolved, though it is not open", id);
  ask.decision = data["decision"].text();
  ask.by = data["by"].text();
  const bool is_late = ask.expires && *ask.expires <= event.time;
  if (ask.by == "client") {
    trial_.count("ask answered");
    trial_.require(ask.offered.contains(ask.decision) && !is_late, Promise::first_answer_wins,
                   "no client answered {} to {} in time", ask.decision, id);
  } else {
    if (ask.by == "timeout") trial_.count("ask timed out");
    const bool is_allowed = story.allows_all || story.always.contains(ask.command);
    trial_.require(ask.decision == "deny" || (ask.by == "policy" && is_allowed),
                   Promise::first_answer_wins, "{} became a yes by {}", id, ask.by);
    trial_.require(ask.by != "timeout" || is_late, Promise::turn_outlives_daemon,
                   "{} timed out early", id);
  }
  if (ask.decision != "deny") ++story.allowances[ask.command];
  if (ask.decision == "allow_always") story.always.emplace(ask.command);
}

void Referee::follow_end(Story& story, View data) {
  const std::string outcome = data["outcome"].string();
  const std::string turn = std::exchange(story.turn, "");
  story.outcomes[turn] = outcome;
  trial_.require(story.items.empty() && !has_open_ask(story), Promise::stop_stops,
                 "{} ends with an item or an ask open", turn);
  if (outcome == "completed") {
    trial_.count("turn completed");
  } else if (outcome == "interrupted") {
    trial_.count("turn interrupted");
    // berth's own Stop of a turn that cannot go on may cross with its end, and hit the next work.
    const bool is_crossed = story.may_fail_in_stop && story.is_turn_unasked;
    trial_.require(any_above(story, &Story::may_be_stopped) || is_crossed,
                   Promise::turn_outlives_daemon, "{} was interrupted, and nobody asked for that",
                   turn);
  } else {
    trial_.count(outcome == "lost" ? "turn lost" : "turn failed");
    trial_.require(!story.stopping_since || story.may_fail_in_stop, Promise::stop_stops,
                   "{} was stopped, and reads as {}", turn, outcome);
    trial_.require(story.mishaps-- > 0, Promise::turn_outlives_daemon,
                   "{} reads as {}, and nothing was wrong with its agent", turn, outcome);
  }
  if (story.stopping_since) story.stopping_since = trial_.now.steady;
}

void Referee::follow_rewind(Story& story, View data) {
  trial_.require(story.turn.empty(), Promise::taken_back, "{} is rewound during {}", story.title,
                 story.turn);
  trial_.require(++story.rewinds <= story.rewinds_called, Promise::once,
                 "{} is rewound more often than was asked", story.title);
  if (data["conversation"].is_true()) {
    trial_.count("conversation taken back");
    story.may_move = true;
  }
  for (const View turn : data["turns"].items())
    story.taken_back[turn["turn"].string()] = {turn["files"].is_true(),
                                               turn["conversation"].is_true()};
}

void Referee::check_taken_back(const Story& story, const std::vector<std::string>& told) const {
  for (const auto& [text, message] : story.messages) {
    if (!message.was_taken) continue;
    const auto found = story.taken_back.find(message.turn);
    const auto [files, conversation] =
        found != story.taken_back.end() ? found->second : std::pair(false, false);
    trial_.require(story.files.contains(text) != files || story.has_failed_to_restore,
                   Promise::taken_back, "the file of {} is {}", message.id,
                   files ? "still there" : "gone");
    trial_.require(!conversation || std::ranges::count(told, text) == 0, Promise::taken_back,
                   "the agent still knows of {}", message.id);
  }
}

void Referee::check_deadlines() const {
  for (const Story* story : stories_) {
    if (!story->stopping_since) continue;
    const Millis time = trial_.now.steady - std::max(*story->stopping_since, disturbed_at_);
    trial_.require(time <= kMaxStopTime, Promise::stop_stops, "{} is still stopping after {} ms",
                   story->title, time);
  }
}

// ---- Processes

Life& Referee::launched(const std::string& keeper) {
  const std::size_t dot = keeper.find('.');
  Story& story = story_of(keeper.substr(0, dot));
  const std::int64_t generation = to_integer(keeper.substr(dot + 1)).value();
  for (const Life& life : lives_) {
    if (&life.story != &story) continue;
    trial_.require(life.generation < generation, Promise::once,
                   "generation {} of {} is launched again", generation, story.title);
    trial_.require(!life.is_running, Promise::nothing_left_behind,
                   "generation {} of {} starts while {} runs", generation, story.title,
                   life.generation);
  }
  return lives_.emplace_back(Life{story, generation});
}

void Referee::mishap(Life& life) {
  ++life.story.mishaps;
  life.story.may_be_ended = true;
}

void Referee::lost_output(Life& life) {
  mishap(life);
  life.is_lost = true;
}

void Referee::berth_ends(const Life& life) {
  trial_.require(life.story.may_be_ended || any_above(life.story, &Story::may_be_stopped),
                 Promise::nothing_left_behind, "the agent of {} is ended for no reason",
                 life.story.title);
}

// ---- Agents

void Referee::received(Life& life, const std::string& message) {
  const auto found = life.story.messages.find(message);
  trial_.require(found != life.story.messages.end(), Promise::seen_means_stored,
                 "the agent got \"{}\", which is not in the journal", message);
  if (found != life.story.messages.end()) found->second.was_received = true;
}

void Referee::took(Life& life, const std::string& message, const std::string& conversation,
                   const std::string& model) {
  Story& story = life.story;
  Story::Message& taken = story.messages[message];
  life.has_taken_one = true;
  trial_.require(!std::exchange(taken.was_taken, true), Promise::once, "the agent got {} twice",
                 taken.id);
  trial_.require(is_one_of(taken.state, {"sent", "delivered"}), Promise::once,
                 "the agent took {}, which reads as {}", taken.id, taken.state);
  story.files.insert(message);
  if (conversation != story.conversation || model != story.model) life.is_astray = true;
}

void Referee::works_on(const Life& life, const std::string& message) {
  if (message.empty()) return;
  const Story::Message& its = life.story.messages[message];
  trial_.require(!life.story.outcomes.contains(its.turn), Promise::stop_stops,
                 "the agent works on {}, though {} has ended", its.id, its.turn);
}

std::string Referee::next_chunk(Life& life, bool is_owed) {
  if (is_owed && !life.is_astray) life.owed.push_back(std::ssize(chunks_));
  chunks_.push_back(&life);
  return fmt::format("{} ", chunks_.size() - 1);
}

void Referee::was_allowed(Life& life, const std::string& command) {
  Story& story = life.story;
  trial_.count("agent allowed");
  trial_.require(story.always.contains(command) || story.allowances[command]-- > 0,
                 Promise::first_answer_wins, "the agent may run \"{}\", and nobody said so",
                 command);
}

// ---- Clients

void Referee::called(Op& op) {
  const Json given(op.params);
  const View params = given;
  if (op.method == "session/create") creations_[params["title"].string()] = given;
  if (params["every"]) dues_[params["name"].string()] = trial_.now.wall;
  if (params["at"]) moments_.push_back(&op);
  if (op.story == nullptr) return;
  Story& story = *op.story;
  if (params["delivery"].text() == "interrupt" ||
      is_one_of(op.method, {"turn/stop", "message/withdraw", "session/close", "session/delete"})) {
    story.may_be_stopped = story.may_be_ended = true;
  }
  if (op.method == "session/delete") story.may_be_deleted = true;
  if (op.method == "session/rewind") ++story.rewinds_called;
  if (is_one_of(op.method, {"session/relaunch", "session/rewind"}) || params["account"])
    story.may_be_ended = true;
  if (params["model"]) story.models.insert(params["model"].string());
  if (params["ask"]) story.asks[params["ask"].string()].offered.insert(params["decision"].string());
}

void Referee::succeeded(Op& op, Object result) {
  const bool is_replay = View(result["replayed"]).is_true();
  if (is_replay) trial_.count("call replayed");
  result.erase("replayed");
  trial_.require(is_replay || !std::exchange(op.had_first_reply, true), Promise::once,
                 "{} ran twice", op.method);
  if (op.result) {
    // A receipt loses the words of a session that is deleted.
    const Story& story = op.story != nullptr ? *op.story : story_of(View(result)["id"].string());
    const bool is_same = story.is_deleted
                             ? View(result)["id"].text() == View(*op.result)["id"].text()
                             : result == *op.result;
    return trial_.require(is_same, Promise::once, "{} gave {}, and then {}", op.method,
                          print_json(*op.result), print_json(result));
  }
  op.result = result;
  if (op.story == nullptr || !op.story->is_deleted) check_stored(op, Json(std::move(result)));
}

void Referee::check_stored(const Op& op, View result) {
  const auto param = [&](std::string_view key) { return View(op.params.at(key)).string(); };
  bool is_stored = true;
  if (op.method == "session/create") {
    const Story& story = story_of(result["id"].string());
    is_stored = !story.conversation.empty() || story.is_deleted;
  } else if (op.method == "message/send") {
    const auto message = op.story->messages.find(param("text"));
    is_stored =
        message != op.story->messages.end() && message->second.id == result["message"].text();
  } else if (op.method == "message/withdraw") {
    is_stored = find_message(*op.story, param("message"))->state == "withdrawn";
  } else if (op.method == "turn/stop" && result["turn"]) {
    const auto outcome = op.story->outcomes.find(result["turn"].string());
    is_stored = outcome != op.story->outcomes.end() && outcome->second == result["outcome"].text();
  } else if (op.method == "ask/answer") {
    Story::Ask& ask = op.story->asks[param("ask")];
    is_stored = !ask.by.empty();
    const bool won = !std::exchange(ask.has_winner, true) && ask.by == "client" &&
                     ask.decision == param("decision");
    trial_.require(won || !is_stored, Promise::first_answer_wins,
                   "an answer to {} was taken after the first", param("ask"));
  } else if (op.method == "session/rewind") {
    is_stored = ++op.story->rewinds_confirmed <= op.story->rewinds;
  } else if (op.method == "session/close") {
    is_stored = op.story->was_closed;
  } else if (op.method == "session/delete") {
    is_stored = false;
  }
  trial_.require(is_stored, Promise::seen_means_stored,
                 "{} succeeded, and the journal does not show it", op.method);
}

void Referee::was_refused(const Op& op, std::string_view kind) {
  const bool is_overdue = op.params.contains("at");
  trial_.require(kind != "internal" && (kind != "invalid" || is_overdue),
                 Promise::peer_hurts_only_itself, "a sound {} was refused as {}", op.method, kind);
  if (op.method != "ask/answer" || op.story->is_deleted) return;
  const std::string ask = View(op.params.at("ask")).string();
  trial_.require(!op.story->asks[ask].by.empty(), Promise::turn_outlives_daemon,
                 "{} is open, and cannot be answered", ask);
}

std::int64_t Referee::saw(std::string_view event, std::int64_t after) {
  const std::size_t start = event.find(':') + 1;
  const std::int64_t seq = to_integer(event.substr(start, event.find(',') - start)).value_or(0);
  const auto stored = events_.find(seq);
  trial_.require(stored != events_.end() && stored->second.text == event,
                 Promise::seen_means_stored, "a client got {:.200}, which is not stored", event);
  trial_.require(seq > after, Promise::once, "a client got event {} after {}", seq, after);
  for (auto missed = events_.upper_bound(after); missed != events_.end() && missed->first < seq;
       ++missed) {
    // An item's completion supersedes its deltas. A delete erases in slices, before its own event.
    const Story& story = *missed->second.story;
    trial_.require(missed->second.is_delta || story.is_deleted || story.may_be_deleted,
                   Promise::peer_hurts_only_itself, "a client missed event {}", missed->first);
  }
  return seq;
}

// ---- At rest

void Referee::check_open_turn(const Story& story) const {
  trial_.require(!story.stopping_since, Promise::stop_stops, "{} never stops", story.title);
  const bool is_stuck = std::ranges::any_of(lives_, [&](const Life& life) {
    return &life.story == &story && life.generation == story.generation && life.is_stuck;
  });
  trial_.require(is_stuck, Promise::turn_outlives_daemon,
                 "{} of {} never ends, and nothing is wrong with its agent", story.turn,
                 story.title);
}

void Referee::check_idle() const {
  for (const Story* story : stories_) {
    if (story->is_deleted) continue;
    trial_.require(!story->stopping_since, Promise::stop_stops, "{} never stops", story->title);
    trial_.require(is_one_of(story->status, {"idle", "parked", "closed"}),
                   Promise::turn_outlives_daemon, "{} stays {}", story->title, story->status);
    for (const auto& [text, message] : story->messages) {
      trial_.require(is_final(message.state) || message.state == "held", Promise::once,
                     "{} stays {}", message.id, message.state);
    }
  }
  for (const Life& life : lives_) {
    if (life.owed.empty() || life.is_lost || life.story.is_deleted) continue;
    trial_.require(false, Promise::turn_outlives_daemon, "chunk {} is never stored",
                   life.owed.front());
  }
}

}  // namespace berth::sim
