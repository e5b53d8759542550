// Runs tests/scenarios/*.txt, whose README.md has the format, against the pure core.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <boost/core/demangle.hpp>
#include <cstdlib>
#include <filesystem>
#include <regex>

#include "base/text.h"
#include "core/session.h"
#include "io/file.h"

namespace berth::core {
namespace {

template <class T>
std::string type_name() {
  const std::string name = boost::core::demangle(typeid(T).name());
  return name.substr(name.rfind(':') + 1);
}

// Each value is JSON, or else a bare word.
Object parse_fields(const std::string& text) {
  static const std::regex kField(R"((\w+)=("(?:[^"\\]|\\.)*"|[\[{].*[\]}]|\S+))");
  Object fields;
  for (std::sregex_iterator it(text.begin(), text.end(), kField), end; it != end; ++it) {
    fields[it->str(1)] = parse_json(it->str(2)).value_or(encode(it->str(2)));
  }
  return fields;
}

std::string print_fields(const Object& fields) {
  static const std::regex kWord(R"([A-Za-z][\w.-]*)");
  std::string text;
  for (const auto& field : fields) {
    const View value = field.value();
    if (!value) continue;
    const bool is_word = value.is_string() && std::regex_match(value.string(), kWord);
    text += fmt::format(" {}={}", std::string_view(field.key()),
                        is_word ? value.string() : print_json(value.json()));
  }
  return text;
}

template <class Variant>
std::optional<Variant> make(const std::string& name, const Object& fields) {
  std::optional<Variant> made;
  boost::mp11::mp_for_each<Variant>([&]<class T>(const T&) {
    if (name == type_name<T>()) made = decode<T>(Json(fields), UnknownKeys::refuse).value();
  });
  return made;
}

Result<JobResult> result_in(View fields) {
  if (fields["error"]) return fail(ErrorKind::invalid, fields["error"].string());
  if (fields["turns"]) return decode<std::vector<PastTurn>>(fields["turns"]);
  if (fields["checkpoint"]) return decode<Checkpointed>(fields["checkpoint"]);
  if (fields["course"]) return decode_leniently<Course>(fields["course"]);
  if (fields["paths"]) return decode<Restored>(fields);
  if (fields["outcome"]) return decode<Landed>(fields);
  if (fields["worktree"]) return decode<Worktree>(fields["worktree"]);
  return {};
}

class Player {
 public:
  // Returns the lines that `input` leads to.
  std::string play(const std::string& input) {
    const std::string name = input.substr(0, input.find(' '));
    Object fields = parse_fields(input);
    if (name == "Given") return given(fields);
    if (name == "Start") begin(fields);
    if (name == "Start" && !fields.contains("past")) fields.clear();
    Session& session = *session_;
    const Json generation = fields["ifGeneration"];
    fields.erase("ifGeneration");
    if (const auto action = make<Action>(name, fields)) {
      session.call({name, *action, View(generation).integer()}, now_);
    } else if (const auto report = make<Report>(name, fields)) {
      session.report({&*report, 1}, now_);
    } else if (name == "Gone") {
      session.gone(decode<Gone>(Json(fields), UnknownKeys::refuse).value(), now_);
    } else if (name == "FrameTooLarge") {
      session.frame_too_large(now_);
    } else if (name == "Wait" || name == "Suspend") {
      pass_time(View(fields.at("ms")).integer().value_or(0), name == "Wait");
    } else if (name == "SetClockBack") {
      now_.wall -= View(fields.at("ms")).integer().value_or(0);
    } else if (name == "Restart") {
      restart(fields);
    } else if (name == "Attend") {
      session.attend(
          [&](const std::string& client) { return View(fields.at("client")).text() == client; },
          now_);
    } else if (name == "ParkAfter") {
      session.park_after(View(fields.at("ms")).integer());
    } else if (name == "JobEnded") {
      job_.reset();
      session.job_ended(result_in(Json(fields)), now_);
    } else {
      ADD_FAILURE() << "unknown input: " << input;
    }
    return take_output();
  }

  // What a new daemon does: it has only what was stored.
  void restart(const Object& damage = {}) {
    std::vector<Message> messages;
    for (const auto& row : rows_) messages.push_back(parse_as<Message>(row.second).value());
    Object stored = encode_object(session_->state());
    merge(stored, damage);
    State state = parse_as<State>(print_json(stored)).value();
    session_ = std::make_unique<Session>(std::move(state), std::move(messages), now_);
    for (const Event& event : turn_events_) session_->recall(event);
  }

  bool time_has_passed() const { return now_.wall != 0; }

 private:
  void begin(const Object& settings) {
    State state{.id = "id", .number = 1, .settings = decode<Settings>(Json(settings)).value()};
    state.settings.agent = "agent";
    if (settings.contains("past")) state.origin = Origin{"parent"};
    *this = Player();
    shows_checkpoints_ = settings.contains("checkpoints");
    session_ = std::make_unique<Session>(std::move(state), std::vector<Message>{}, now_);
  }

  std::string given(const Object& fields) {
    play("Start" + print_fields(fields));
    const Report ready = Ready{"c1", "one", decode<Capabilities>(Json(fields)).value(), {"plan"}};
    if (shows_checkpoints_) play("JobEnded checkpoint={}");
    session_->report({&ready, 1}, now_);
    take_output();
    State state = session_->state();
    // Most scenarios are not about titles, and read better without one being made.
    if (!fields.contains("untitled")) state.own_title = "Title";
    summary_ = encode_object(summary_of(state));
    session_ = std::make_unique<Session>(std::move(state), std::vector<Message>{}, now_);
    if (fields.contains("working")) {
      play("Send text=first");
      if (shows_checkpoints_) play("JobEnded checkpoint={}");
      play("Delivered message=m1");
    }
    return "";
  }

  // Like the daemon, it ticks only when a deadline that the session named has come.
  void pass_time(Millis time, bool is_awake) {
    now_.wall += time;
    if (is_awake) now_.steady += time;
    if (session_->steady_deadline().value_or(INT64_MAX) <= now_.steady ||
        session_->wall_deadline().value_or(INT64_MAX) <= now_.wall) {
      session_->tick(now_);
    }
  }

  std::string take_output() {
    while (!shows_checkpoints_ && session_->job() == Job::checkpoint)
      session_->job_ended(Checkpointed{}, now_);
    const Step step = std::exchange(session_->step(), {});
    for (const std::string& id : step.messages) {
      rows_.erase(id);
      if (const Message* message = session_->queue().find(id)) {
        rows_[id] = print_json(encode(*message));
      }
    }
    std::string out;
    for (const Event& event : step.events) out += print_event(event);
    for (const Command& command : step.commands) {
      std::visit(
          [&]<class T>(const T& order) {
            out += fmt::format("  -> {}{}\n", type_name<T>(), print_fields(encode_object(order)));
          },
          command);
    }
    // The daemon reads these two from the state.
    const State& state = session_->state();
    if (!std::exchange(is_ending_, must_end_tree(state)) && is_ending_) out += "  !! end_tree\n";
    if (std::exchange(job_, session_->job()) != job_ && job_)
      out += fmt::format("  !! {}\n", name_of(*job_));
    for (const Effect effect : step.effects) out += fmt::format("  !! {}\n", name_of(effect));
    for (const auto& [op, result] : step.replies) {
      if (!result) {
        out += fmt::format("  <- {} {}: {}\n", op, name_of(result.error().kind),
                           result.error().message);
      } else {
        const bool is_session = result->contains("status");
        out += fmt::format(
            "  <- {}{}\n", op,
            print_fields(is_session ? Object{{"status", result->at("status")}} : *result));
      }
    }
    return out;
  }

  std::string print_event(const Event& event) {
    if (event.is<events::TurnStarted>()) turn_events_.clear();
    turn_events_.push_back(event);
    Object data = event.data;
    if (event.is<events::SessionChanged>()) {
      for (const auto& field : std::exchange(summary_, data)) {
        if (!data.contains(field.key())) data[field.key()] = "";
        if (data.at(field.key()) == field.value()) data.erase(field.key());
      }
    }
    put(data, "subagent", event.subagent);
    return fmt::format("  {:2} {}{}\n", event.turn, event.type, print_fields(data));
  }

  std::unique_ptr<Session> session_;
  Time now_;
  std::map<std::string, std::string> rows_;
  std::vector<Event> turn_events_;
  Object summary_;
  bool is_ending_ = false;
  bool shows_checkpoints_ = false;
  std::optional<Job> job_;
};

// The file again, with the output that its inputs lead to.
std::string run(const std::string& script, bool restart_after_each_input) {
  Player player;
  std::string played;
  for (const std::string_view line : split_lines(script)) {
    if (line.starts_with("  ")) continue;
    played += line;
    if (line.starts_with('#') || trim(line).empty()) continue;
    played += player.play(std::string(trim(line)));
    // A restart winds the steady clocks back, so it would change what follows a wait.
    if (restart_after_each_input && !player.time_has_passed()) player.restart();
  }
  return played;
}

class Scenarios : public testing::TestWithParam<std::string> {};

TEST_P(Scenarios, PlayAsWrittenWithAndWithoutRestarts) {
  const std::string path = BERTH_SCENARIOS "/" + GetParam() + ".txt";
  const std::string script = io::read_file(path, kMiB).value();
  const std::string played = run(script, false);
  if (std::getenv("BERTH_REWRITE") != nullptr) {
    ASSERT_TRUE(io::write_file(path, played));
  }
  EXPECT_EQ(script, played);
  EXPECT_EQ(played, run(script, true));
}

std::vector<std::string> scenario_files() {
  std::vector<std::string> names;
  for (const std::filesystem::path name : io::list_folder(BERTH_SCENARIOS)) {
    if (name.extension() == ".txt") names.push_back(name.stem());
  }
  return names;
}

INSTANTIATE_TEST_SUITE_P(Core, Scenarios, testing::ValuesIn(scenario_files()),
                         [](const auto& file) { return file.param; });

}  // namespace
}  // namespace berth::core
