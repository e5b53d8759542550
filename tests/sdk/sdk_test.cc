// The public SDK against a scripted daemon, which lets a test choose the order of everything.
#include <berth/sdk.h>
#include <fmt/format.h>

#include "sdk/scripted_daemon.h"

namespace berth::sdk {
namespace {

using namespace std::chrono_literals;
using Request = ScriptedDaemon::Request;

constexpr const char* kFailed = R"({"outcome":"failed","error":{"cause":"quota","message":"Out"}})";
constexpr const char* kCompleted = R"({"outcome":"completed"})";
constexpr const char* kIdle = R"({"status":"idle"})";

// Runs a blocking call beside the test. Unlike std::async, it is compiled once per result type.
template <class T>
class Running {
 public:
  explicit Running(const std::function<Result<T>()>& call)
      : thread_([this, call] { result_ = call(); }) {}

  Result<T>& get() {
    if (thread_.joinable()) thread_.join();
    return *result_;
  }

 private:
  std::optional<Result<T>> result_;
  std::jthread thread_;
};

// Passes words from the SDK's threads to the test, or back.
class Words {
 public:
  void say(std::string word) {
    const std::lock_guard lock(mutex_);
    words_.push_back(std::move(word));
    said_.notify_all();
  }

  std::string next() {
    std::unique_lock lock(mutex_);
    if (!said_.wait_for(lock, 60s, [&] { return !words_.empty(); })) return "(nothing)";
    std::string word = std::move(words_.front());
    words_.pop_front();
    return word;
  }

  bool empty() {
    const std::lock_guard lock(mutex_);
    return words_.empty();
  }

 private:
  std::mutex mutex_;
  std::condition_variable said_;
  std::deque<std::string> words_;
};

void await_stop(const std::stop_token& stop) {
  Words words;
  const std::stop_callback wake(stop, [&] { words.say("stop"); });
  EXPECT_EQ(words.next(), "stop");
}

template <class T>
std::optional<ErrorKind> kind_of(const Result<T>& result) {
  return result ? std::nullopt : std::optional(result.error().kind);
}

std::string canonical(std::string_view json) { return print_canonical_json(*parse_json(json)); }

// The parameters, less those that every call has.
std::string params_of(const Request& request) {
  Object params = request.params().object();
  for (const char* key : {"opId", "session", "client"}) params.erase(key);
  return print_canonical_json(params);
}

Tool tool(std::string name, std::string text) {
  return {.name = std::move(name), .handler = [=](auto&, auto) { return text; }};
}

class Sdk : public testing::Test {
 protected:
  Request create(CreateOptions options = {}) {
    Running<Session> creating([&] { return client_.create(options); });
    Request request = daemon_.expect("session/create");
    daemon_.reply(request, R"({"id":"s"})");
    session_ = *creating.get();
    return request;
  }

  void accept_send() { daemon_.reply(daemon_.expect("message/send"), R"({"message":"m1"})"); }

  // What `send_and_wait` gives if all that `play` publishes comes ahead of the send's reply.
  Result<Reply> reply_to(const std::function<void()>& play) {
    Running<Reply> waiting([&] { return session_->send_and_wait("Go"); });
    const Request send = daemon_.expect("message/send");
    play();
    daemon_.reply(send, R"({"message":"m1","seq":0})");
    return waiting.get();
  }

  std::string sent_with(const SendOptions& options) {
    Running<Sent> sending([&] { return session_->send("Go", options); });
    const Request request = daemon_.expect("message/send");
    daemon_.reply(request);
    return params_of(request);
  }

  void start_turn() { daemon_.publish("turn.started", R"({"message":"m1"})"); }

  void say(std::string_view text, std::string_view turn = "t1", std::string_view subagent = "") {
    daemon_.publish("item.completed", fmt::format(R"({{"kind":"text","text":"{}"}})", text), turn,
                    subagent);
  }

  void call(std::string_view name, std::string_view id = "c1") {
    daemon_.publish(
        "tool.called",
        fmt::format(R"({{"call":"{}","name":"{}","arguments":{{"n":2}},"client":"{}"}})", id, name,
                    daemon_.owner()));
  }

  std::string take_answer(std::string_view method = "tool/answer") {
    const Request answer = daemon_.expect(method);
    daemon_.reply(answer);
    return params_of(answer);
  }

  std::string result_of(std::string_view name) {
    call(name);
    return Json::parse(take_answer()).value()["text"].text();
  }

  Running<void> set_tools(std::vector<Tool> tools, const Wait& wait = {}) {
    return Running<void>([=, this] { return session_->set_tools(tools, wait); });
  }

  Listener tell_types() {
    return [this](const Event& event) { heard_.say(event.type); };
  }

  ScriptedDaemon daemon_;
  Words heard_;
  Words told_;
  Words errors_;
  Client client_{{.home = daemon_.home(),
                  .on_error = [this](const Error& error) { errors_.say(error.message); }}};
  std::optional<Session> session_;
};

TEST(SdkJson, BuildsReadsAndPrints) {
  const Json json = Json::object({{"a", Json::array({1, 2.5, "x", true, nullptr})}});
  EXPECT_EQ(json.print(), R"({"a":[1,2.5,"x",true,null]})");
  EXPECT_TRUE(*Json::parse(json.print()) == json);
  EXPECT_EQ(json.keys(), std::vector<std::string>{"a"});
  const std::vector<Json> items = Json::parse(json.print()).value()["a"].items();
  EXPECT_EQ(items.at(0).integer(), 1);
  EXPECT_EQ(items.at(1).number(), 2.5);
  EXPECT_EQ(items.at(2).text(), "x");
  EXPECT_EQ(items.at(3).boolean(), true);
  EXPECT_TRUE(json["missing"]["deeper"].is_null());
  EXPECT_EQ(kind_of(Json::parse("{")), ErrorKind::invalid);
  EXPECT_THROW(static_cast<void>(Json::parse("{")->print()), BadResult);
}

TEST(SdkEvents, AnUpdateTellsAnEmptiedTailFromAnUnchangedOne) {
  EXPECT_EQ(ItemUpdated::from(Json::object({{"tail", "50%"}})).tail, "50%");
  EXPECT_EQ(ItemUpdated::from(Json::object({{"tail", ""}})).tail, "");
  EXPECT_EQ(ItemUpdated::from(Json::object({{"title", "make"}})).tail, std::nullopt);
}

TEST_F(Sdk, NamesTheRemedyWhenThereIsNoDaemonToStart) {
  const auto listed = Client({.home = daemon_.home() + "/other", .daemon = "/no/berthd"}).list();
  ASSERT_EQ(kind_of(listed), ErrorKind::not_found);
  EXPECT_NE(listed.error().message.find("/no/berthd to start; install"), std::string::npos);
}

TEST_F(Sdk, SendsEachOptionOnlyWhenSet) {
  create();
  EXPECT_EQ(sent_with({}), R"({"text":"Go"})");
  const std::vector<std::pair<SendOptions, std::string>> each = {
      {{.delivery = Delivery::steer}, R"("delivery":"steer")"},
      {{.source = Source::system()}, R"("source":"system")"},
      {{.display_text = "Shown"}, R"("displayText":"Shown")"},
      {{.attachments = {File{"/a"}, Blob{"image/png", "hi"}}},
       R"("attachments":[{"type":"file","path":"/a"},
                         {"type":"blob","mediaType":"image/png","data":"aGk="}])"},
      {{.mode = "plan"}, R"("mode":"plan")"},
      {{.headers = {{"X", "y"}}}, R"("headers":{"X":"y"})"},
      {{.trace = Trace{"p", "s"}}, R"("trace":{"traceparent":"p","tracestate":"s"})"}};
  std::string all;
  for (const auto& [options, member] : each) {
    EXPECT_EQ(sent_with(options), canonical("{" + member + R"(,"text":"Go"})"));
    all += member + ",";
  }
  EXPECT_EQ(sent_with({Delivery::steer, Source::system(), "Shown", each[3].first.attachments,
                       "plan", each[5].first.headers, Trace{"p", "s"}}),
            canonical("{" + all + R"("text":"Go"})"));
}

TEST_F(Sdk, AsksForASandboxOnlyWhenToldTo) {
  const Request held = create({.sandbox = Sandbox::workspace, .network = false});
  EXPECT_EQ(held.params()["sandbox"].text(), "workspace");
  EXPECT_EQ(held.params()["network"].json(), false);
  const Request plain = create();
  EXPECT_FALSE(plain.params().has("sandbox") || plain.params().has("network"));
}

TEST_F(Sdk, ListsCommandsAndCompactsOnceTheAgentHasNamedThem) {
  create();
  const char* named = R"({"commands":[{"name":"compact","description":"Shorten"}]})";
  Running<Reply> compacting([&] { return session_->compact("The names"); });
  daemon_.reply(daemon_.expect("command/list"), R"({"commands":[],"pending":true})");
  daemon_.reply(daemon_.expect("command/list"), named);
  const Request send = daemon_.expect("message/send");
  EXPECT_EQ(params_of(send), R"({"command":"compact","text":"The names"})");
  start_turn();
  daemon_.publish("turn.ended", R"({"outcome":"interrupted"})");
  daemon_.reply(send, R"({"message":"m1","seq":0})");
  EXPECT_EQ(compacting.get()->outcome, Outcome::interrupted);

  Running<std::vector<Command>> listing([&] { return session_->commands(); });
  daemon_.reply(daemon_.expect("command/list"), named);
  EXPECT_EQ(listing.get()->at(0).description, "Shorten");
}

TEST_F(Sdk, SendsAnAgentsIdByteForByte) {
  create();
  EXPECT_EQ(sent_with({.source = Source::user()}), R"({"source":"user","text":"Go"})");
  for (const std::string id : {"", " a b ", "Zoë", "agent-7"}) {
    EXPECT_EQ(sent_with({.source = Source::agent(id)}),
              R"({"source":"agent-)" + id + R"(","text":"Go"})");
  }
}

TEST_F(Sdk, RetriesWithTheSameOpIdAndResumesEventsFromItsCursor) {
  create();
  const auto subscription = session_->on(tell_types());
  daemon_.publish("before");
  EXPECT_EQ(heard_.next(), "before");
  Running<Sent> sending([&] { return session_->send("Go"); });
  const Request first = daemon_.expect("message/send");
  daemon_.hang_up();
  daemon_.publish("meanwhile");
  const Request second = daemon_.expect("message/send");
  EXPECT_TRUE(first.params()["opId"].is_string());
  EXPECT_EQ(first.params().json(), second.params().json());
  daemon_.reply(second, R"({"message":"m1"})");
  EXPECT_EQ(sending.get()->message, "m1");
  EXPECT_EQ(heard_.next(), "meanwhile");
}

TEST_F(Sdk, ReplyIsTheLastTextEvenIfTheTurnEndsAheadOfTheSend) {
  create();
  const auto reply = reply_to([&] {
    start_turn();
    say("First");
    say("Last");
    daemon_.publish("item.completed", R"({"kind":"reasoning","text":"Hm"})");
    daemon_.publish("turn.ended", R"({"outcome":"completed","usage":{"inputTokens":7}})");
  });
  EXPECT_EQ(reply->text, "Last");
  EXPECT_EQ(reply->usage.input_tokens, 7);
}

TEST_F(Sdk, AnAbortedTurnWithoutTextIsNoFailure) {
  create();
  const auto reply = reply_to([&] {
    start_turn();
    daemon_.publish("turn.ended", R"({"outcome":"interrupted"})");
  });
  EXPECT_EQ(reply->text, std::nullopt);
  EXPECT_EQ(reply->outcome, Outcome::interrupted);
}

TEST_F(Sdk, ARefusedSendAndAFailedTurnAreErrors) {
  create();
  Running<Reply> refused([&] { return session_->send_and_wait("Go"); });
  daemon_.refuse(daemon_.expect("message/send"), berth::ErrorKind::unsupported);
  EXPECT_EQ(kind_of(refused.get()), ErrorKind::unsupported);
  const auto failed = reply_to([&] {
    start_turn();
    daemon_.publish("turn.ended", kFailed);
  });
  ASSERT_EQ(kind_of(failed), ErrorKind::turn_failed);
  EXPECT_EQ(failed.error().detail, "quota");
  EXPECT_EQ(failed.error().message, "Out");
}

TEST_F(Sdk, AMessageThatWillNotRunIsAnError) {
  create();
  int seq = 0;
  for (const std::string state : {"held", "withdrawn", "rejected", "unconfirmed"}) {
    Running<Reply> waiting([&] { return session_->send_and_wait("Go"); });
    daemon_.reply(daemon_.expect("message/send"),
                  fmt::format(R"({{"message":"m1","seq":{}}})", seq++));
    daemon_.publish("message.changed", R"({"message":"m1","state":")" + state + R"("})", "");
    EXPECT_EQ(waiting.get().error().detail, state);
  }
}

TEST_F(Sdk, WaitsForItsOwnTurnPastOtherTurnsIdlesAndSubAgents) {
  create();
  const auto subscription = session_->on([&](const Event& event) {
    if (!event.subagent.empty()) heard_.say(event.type);
  });
  const auto reply = reply_to([&] {
    say("Earlier", "t0");
    daemon_.publish("turn.ended", kFailed, "t0");
    daemon_.publish("session.changed", kIdle, "");
    start_turn();
    say("Continuing");
    daemon_.publish("session.changed", kIdle);
    say("Mine");
    say("Theirs", "t1", "helper");
    daemon_.publish("notice", R"({"text":"It failed"})", "t1", "helper");
    daemon_.publish("turn.ended", kCompleted);
  });
  EXPECT_EQ(reply->text, "Mine");
  EXPECT_EQ(heard_.next(), "item.completed");
  EXPECT_EQ(heard_.next(), "notice");
}

TEST_F(Sdk, StreamsTheTurnThatASteerJoins) {
  create();
  Running<Reply> streaming([&] { return session_->stream("Go", tell_types()); });
  accept_send();
  daemon_.publish("earlier", "{}", "t4");
  daemon_.publish("message.changed", R"({"message":"m1","state":"delivered","turn":"t4"})", "t4");
  daemon_.publish("turn.ended", kCompleted, "t4");
  EXPECT_EQ(streaming.get()->turn, "t4");
  EXPECT_EQ(heard_.next(), "message.changed");
  EXPECT_EQ(heard_.next(), "turn.ended");
}

TEST_F(Sdk, GivingUpOnAReplyLeavesTheTurnAlone) {
  create();
  std::stop_source stop;
  Running<Reply> waiting(
      [&] { return session_->send_and_wait("Go", {}, {.stop = stop.get_token()}); });
  accept_send();
  daemon_.await_subscriptions(2, 0);
  stop.request_stop();
  EXPECT_EQ(kind_of(waiting.get()), ErrorKind::cancelled);
  daemon_.await_subscriptions(2, 1);
  EXPECT_EQ(kind_of(session_->send("Never sent", {}, {.timeout = 0ms})), ErrorKind::timeout);
}

TEST_F(Sdk, HistoryHasMessagesAndItemsAndNoIdle) {
  create();
  Running<std::vector<Event>> reading([&] { return session_->history(); });
  daemon_.reply(daemon_.expect("event/read"), R"({"more":true,"events":[
      {"seq":1,"type":"message.accepted","data":{"text":"Go"}},{"seq":2,"type":"item.delta"}]})");
  const Request next = daemon_.expect("event/read");
  EXPECT_EQ(next.params()["after"].integer(), 2);
  daemon_.reply(next, R"({"events":[{"seq":3,"type":"item.completed","data":{"kind":"novel"}},
      {"seq":4,"type":"session.changed","data":{"status":"idle"}}]})");
  const std::vector<Event> history = *reading.get();
  ASSERT_EQ(history.size(), 2);
  EXPECT_EQ(history[0].as<MessageAccepted>().value().text, "Go");
  EXPECT_EQ(history[1].as<ItemCompleted>().value().kind, ItemKind::unknown);
}

TEST_F(Sdk, AWaiterCatchesWhatComesAheadOfAReplyAndNothingEarlier) {
  create();
  daemon_.publish("session.changed", kIdle);
  const auto idle = session_->wait_for([](const Event& event) {
    const auto changed = event.as<SessionChanged>();
    return changed && changed->status == Status::idle;
  });
  Running<void> aborting([&] { return session_->abort(); });
  const Request stop = daemon_.expect("turn/stop");
  daemon_.publish("session.changed", kIdle);
  daemon_.reply(stop);
  EXPECT_TRUE(aborting.get());
  EXPECT_EQ(idle->get()->seq, 2);
  daemon_.await_subscriptions(2, 1);
  EXPECT_EQ(idle->get()->seq, 2);
}

TEST_F(Sdk, AFailedTurnFailsAWaitForATypeUnlessTheCallerChooses) {
  create();
  const Predicate is_notice = [](const Event& event) { return event.type == Notice::kType; };
  const auto by_type = session_->wait_for(Notice::kType);
  const auto lenient = session_->wait_for(Notice::kType, {.fail_on_error = false});
  const auto by_predicate = session_->wait_for(is_notice);
  const auto strict = session_->wait_for(is_notice, {.fail_on_error = true});
  daemon_.publish("turn.ended", kFailed);
  daemon_.publish("notice");
  EXPECT_EQ(kind_of(by_type->get()), ErrorKind::turn_failed);
  EXPECT_EQ(kind_of(strict->get()), ErrorKind::turn_failed);
  EXPECT_TRUE(lenient->get());
  EXPECT_TRUE(by_predicate->get());
  daemon_.await_subscriptions(5, 4);
}

TEST_F(Sdk, AWaiterUnsubscribesHoweverItEnds) {
  create();
  std::stop_source stop;
  const auto cancelled = session_->wait_for("never", {.stop = stop.get_token()});
  Running<Event> getting([&] { return cancelled->get(); });
  stop.request_stop();
  EXPECT_EQ(kind_of(getting.get()), ErrorKind::cancelled);
  daemon_.await_subscriptions(2, 1);
  EXPECT_EQ(kind_of(session_->wait_for("never", {.stop = stop.get_token()})), ErrorKind::cancelled);

  const auto timed = session_->wait_for("never", {.timeout = 1ms});
  EXPECT_EQ(kind_of(timed->get()), ErrorKind::timeout);
  daemon_.await_subscriptions(3, 2);
  EXPECT_TRUE(session_->wait_for("abandoned"));
  daemon_.await_subscriptions(4, 3);

  const auto orphan = session_->wait_for("never");
  daemon_.publish("session.deleted");
  EXPECT_EQ(kind_of(orphan->get()), ErrorKind::not_found);
  daemon_.await_subscriptions(5, 5);
}

TEST_F(Sdk, AListenerThatThrowsBlocksOrLeavesHarmsNoOther) {
  create();
  std::optional<Subscription> leaving;
  Words left;
  leaving = *session_->on([&](const Event& event) {
    EXPECT_EQ(left.next(), "go");
    leaving.reset();
    errors_.say("left at " + event.type);
  });
  const auto blocking = session_->on([&](const Event&) { told_.next(); });
  const auto throwing =
      session_->on([](const Event& event) { throw std::runtime_error(event.type); });
  const auto plain = session_->on(tell_types());
  for (const std::string type : {"one", "two"}) {
    daemon_.publish(type);
    EXPECT_EQ(heard_.next(), type);
    EXPECT_EQ(errors_.next(), "a listener threw: " + type);
  }
  left.say("go");
  EXPECT_EQ(errors_.next(), "left at one");
  daemon_.await_subscriptions(5, 1);
  blocking->end();
  told_.say("go on");
  daemon_.await_subscriptions(5, 2);
}

TEST_F(Sdk, AToolCarriesOnlyWhatIsSet) {
  EXPECT_EQ(print_canonical_json(create({.tools = {{.name = "bare"}}}).params()["tools"].json()),
            canonical(R"([{"name":"bare","description":"",
                           "schema":{"type":"object","properties":{}}}])"));
  auto full = set_tools({{"full", "Does", Json::object({{"type", "object"}}), nullptr, true, true,
                          true, Defer::automatic, Json::object({{"k", 1}})}});
  const Request request = daemon_.expect("tool/set");
  EXPECT_EQ(request.params()["client"].text(), daemon_.owner());
  EXPECT_EQ(params_of(request), canonical(R"({"tools":[{"name":"full","description":"Does",
      "schema":{"type":"object"},"skipPermission":true,"terminal":true,"overridesBuiltIn":true,
      "defer":"auto","metadata":{"k":1}}]})"));
  daemon_.reply(request);
  EXPECT_TRUE(full.get());
  auto none = set_tools({});
  EXPECT_EQ(take_answer("tool/set"), R"({"tools":[]})");
}

TEST_F(Sdk, LeavesACallWithoutAHandlerOrOfAnotherOwner) {
  create({.tools = {{.name = "bare"}, tool("a", "mine")}});
  call("bare", "c7");
  daemon_.publish("tool.called", R"({"call":"c8","name":"a","client":"another"})");
  call("a");
  EXPECT_EQ(take_answer(), R"({"call":"c1","text":"mine"})");
}

TEST_F(Sdk, OldHandlersServeUntilTheNewSetIsAccepted) {
  create({.tools = {tool("a", "old")}});
  auto refused = set_tools({tool("a", "refused")});
  daemon_.refuse(daemon_.expect("tool/set"), berth::ErrorKind::unsupported);
  EXPECT_EQ(kind_of(refused.get()), ErrorKind::unsupported);
  EXPECT_EQ(result_of("a"), "old");

  auto accepted = set_tools({tool("a", "new"), tool("b", "early")});
  const Request request = daemon_.expect("tool/set");
  call("b", "c2");
  EXPECT_EQ(result_of("a"), "old");
  daemon_.reply(request);
  EXPECT_EQ(take_answer(), R"({"call":"c2","text":"early"})");
  EXPECT_TRUE(accepted.get());
  EXPECT_EQ(result_of("a"), "new");
}

TEST_F(Sdk, SetsGoOutOneAtATimeAndAFailureBlocksNone) {
  create({.tools = {tool("a", "old")}});
  auto first = set_tools({tool("a", "first")});
  const Request request = daemon_.expect("tool/set");
  auto second = set_tools({tool("a", "second")});
  // This one has to wait for its turn, so it gives up and sends nothing.
  EXPECT_EQ(kind_of(session_->set_tools({}, {.timeout = 20ms})), ErrorKind::timeout);
  EXPECT_EQ(result_of("a"), "old");
  daemon_.refuse(request, berth::ErrorKind::invalid);
  take_answer("tool/set");
  EXPECT_FALSE(first.get());
  EXPECT_TRUE(second.get());
  EXPECT_EQ(result_of("a"), "second");
}

TEST_F(Sdk, OneSetTooManyIsBusy) {
  create();
  std::stop_source stop;
  const auto set = [&] {
    const Result<void> done = session_->set_tools({}, {.stop = stop.get_token()});
    heard_.say(kind_of(done) == ErrorKind::busy ? "busy" : "other");
  };
  std::list<std::jthread> callers;
  callers.emplace_back(set);
  const Request request = daemon_.expect("tool/set");
  while (callers.size() <= 64) callers.emplace_back(set);
  EXPECT_EQ(heard_.next(), "busy");
  stop.request_stop();
  for (int i = 0; i < 64; ++i) EXPECT_EQ(heard_.next(), "other");
  daemon_.reply(request);
}

TEST_F(Sdk, OneHandlerTooManyFailsItsCall) {
  const ToolHandler block = [](const ToolCall&, const std::stop_token& stop) {
    await_stop(stop);
    return "late";
  };
  create({.tools = {{.name = "block", .handler = block}}});
  for (int i = 0; i < 256; ++i) call("block", fmt::format("open{}", i));
  EXPECT_NE(result_of("block").find("256 handlers"), std::string::npos);
  session_.reset();
}

TEST_F(Sdk, ACancelledSetIsInstalledOnlyIfItWentOut) {
  create();
  std::stop_source stop;
  auto gone = set_tools({tool("a", "installed")}, {.stop = stop.get_token()});
  const Request request = daemon_.expect("tool/set");
  auto waiting = set_tools({tool("a", "never")}, {.stop = stop.get_token()});
  stop.request_stop();
  EXPECT_EQ(kind_of(gone.get()), ErrorKind::cancelled);
  EXPECT_EQ(kind_of(waiting.get()), ErrorKind::cancelled);
  daemon_.reply(request);
  EXPECT_EQ(result_of("a"), "installed");
}

TEST_F(Sdk, ACallThatEndsElsewhereCancelsOnlyItsHandlerAndDropsItsResult) {
  const ToolHandler block = [&](const ToolCall& call, const std::stop_token& stop) {
    heard_.say("running");
    await_stop(stop);
    heard_.say(call.call);
    return "late";
  };
  create({.tools = {{.name = "block", .handler = block}, tool("a", "prompt")}});
  for (const char* id : {"c2", "c3"}) {
    call("block", id);
    EXPECT_EQ(heard_.next(), "running");
  }
  daemon_.publish("tool.settled", R"({"call":"c3","status":"cancelled"})");
  EXPECT_EQ(heard_.next(), "c3");
  EXPECT_EQ(result_of("a"), "prompt");
  EXPECT_TRUE(heard_.empty());
  session_.reset();
  EXPECT_FALSE(heard_.empty());
}

TEST_F(Sdk, AHandlerMayCallTheSdkAndDetachItsOwnSession) {
  const ToolHandler leave = [&](const ToolCall& call, const std::stop_token& stop) {
    heard_.say(call.session.info()->title);
    call.session.detach();
    heard_.say(stop.stop_requested() ? "stopped" : "not stopped");
    return "late";
  };
  create({.tools = {{.name = "leave", .handler = leave}}});
  const auto waiter = session_->wait_for("never");
  call("leave");
  daemon_.reply(daemon_.expect("session/get"), R"({"title":"Mine"})");
  EXPECT_EQ(heard_.next(), "Mine");
  EXPECT_EQ(heard_.next(), "stopped");
  EXPECT_EQ(daemon_.unsubscribe_requests(), 1);
  EXPECT_EQ(kind_of(waiter->get()), ErrorKind::detached);
  EXPECT_EQ(kind_of(session_->send("Go")), ErrorKind::detached);
  EXPECT_EQ(kind_of(session_->set_tools({})), ErrorKind::detached);
}

TEST_F(Sdk, AHandlerMayDestroyTheLastSession) {
  const ToolHandler destroy = [&](auto&, auto) {
    told_.next();
    session_.reset();
    heard_.say("destroyed");
    return "late";
  };
  create({.tools = {{.name = "destroy", .handler = destroy}}});
  call("destroy");
  told_.say("go");
  EXPECT_EQ(heard_.next(), "destroyed");
  EXPECT_EQ(daemon_.unsubscribe_requests(), 1);
}

TEST_F(Sdk, AnExceptionAnErrorAndARefusedResultAreToolFailures) {
  const ToolHandler throws = [](auto&, auto) -> std::string { throw std::runtime_error("Boom"); };
  const ToolHandler fails = [](const ToolCall& call, auto) {
    return Error{.message = call.arguments.print()};
  };
  create({.tools = {{.name = "throws", .handler = throws},
                    {.name = "fails", .handler = fails},
                    tool("a", "huge")}});
  call("throws");
  EXPECT_EQ(take_answer(), R"({"call":"c1","failed":true,"text":"Boom"})");
  call("fails");
  EXPECT_EQ(take_answer(), R"({"call":"c1","failed":true,"text":"{\"n\":2}"})");
  call("a");
  daemon_.refuse(daemon_.expect("tool/answer"), berth::ErrorKind::too_large);
  EXPECT_EQ(take_answer(), R"({"call":"c1","failed":true,"text":"refused"})");
  EXPECT_EQ(errors_.next(), "refused");
}

TEST_F(Sdk, AnswersAsksAndDeniesOnAnException) {
  const ApprovalHandler approve = [&](const AskOpened& ask, const std::stop_token& stop) {
    if (ask.title == "throw") throw std::runtime_error("Boom");
    if (ask.title == "block") {
      heard_.say("running");
      await_stop(stop);
      heard_.say("stopped");
    }
    return Approval{Decision::allow};
  };
  create({.on_approval = approve, .on_question = [](const AskOpened& ask, auto) {
            return std::vector{ask.questions.at(0).choices.at(0).label};
          }});
  daemon_.publish("ask.opened", R"({"ask":"a0","kind":"approval","automatic":true})");
  daemon_.publish("ask.opened", R"({"ask":"a1","kind":"approval"})");
  EXPECT_EQ(take_answer("ask/answer"), R"({"ask":"a1","decision":"allow"})");
  daemon_.publish("ask.opened",
                  R"({"ask":"a2","kind":"question","questions":[{"choices":[{"label":"Red"}]}]})");
  EXPECT_EQ(take_answer("ask/answer"), R"({"answers":["Red"],"ask":"a2"})");
  daemon_.publish("ask.opened", R"({"ask":"a3","kind":"approval","title":"throw"})");
  EXPECT_EQ(Json::parse(take_answer("ask/answer")).value()["decision"].text(), "deny");
  daemon_.publish("ask.opened", R"({"ask":"a4","kind":"approval","title":"block"})");
  EXPECT_EQ(heard_.next(), "running");
  daemon_.publish("ask.resolved", R"({"ask":"a4"})");
  EXPECT_EQ(heard_.next(), "stopped");
}

TEST_F(Sdk, ResumeRestoresSetsToolsAndThenAnswersTheOpenAsks) {
  Running<Session> resuming([&] {
    return client_.resume("fix", {.tools = std::vector{tool("a", "resumed")},
                                  .on_approval = [](auto&, auto) { return Approval{}; }});
  });
  daemon_.reply(daemon_.expect("session/get"), R"({"id":"s","status":"closed"})");
  take_answer("session/restore");
  daemon_.reply(daemon_.expect("ask/list"), R"({"asks":[{"ask":"a1","kind":"approval"}]})");
  take_answer("tool/set");
  EXPECT_EQ(take_answer("ask/answer"), R"({"ask":"a1","decision":"deny"})");
  EXPECT_EQ(resuming.get()->id(), "s");
  EXPECT_EQ(result_of("a"), "resumed");
}

}  // namespace
}  // namespace berth::sdk
