#include "core/asks.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "core/subject.h"

namespace berth::core {
namespace {

// Spelt out in full, since clients should not have to know the defaults.
Array describe(const std::vector<Question>& questions) {
  Array described;
  for (const Question& question : questions) {
    Object entry{{"text", ""}, {"choices", Array{}}, {"multiple", false}};
    merge(entry, encode_object(question));
    described.push_back(std::move(entry));
  }
  return described;
}

Object opening_of(const Ask& ask, const AskRaised& raised, const Subject& subject) {
  Object data{{"ask", ask.id}, {"kind", name_of(ask.kind)}, {"title", subject.title()}};
  if (ask.kind == AskKind::approval) {
    data["detail"] = subject.detail();
    put(data, "tool", subject["name"].text());
    put(data, "call", subject["call"].text());
    if (raised.markdown) data["markdown"] = true;
  } else {
    data["questions"] = describe(raised.questions);
  }
  return fit_fields(std::move(data));
}

Array without_secrets(const std::vector<std::string>& answers, View questions) {
  Array shown;
  for (const std::string& answer : answers) {
    shown.emplace_back(questions.at(shown.size())["secret"].is_true() ? "[secret]" : answer);
  }
  return shown;
}

}  // namespace

void Asks::recall(const Event& event) {
  if (!event.is<events::AskOpened>()) return;
  const auto ask = std::ranges::find(state_.open, View(event.data.at("ask")).text(), &Ask::id);
  if (ask != state_.open.end()) ask->data = event.data;
}

void Asks::raise(const AskRaised& raised, const Context& context) {
  const Subject subject(raised, context.item, context.cwd);
  const bool is_approval = raised.kind == AskKind::approval;
  Ask ask{.key = raised.key,
          .kind = raised.kind,
          .turn = context.turn,
          .subagent = raised.subagent,
          .rule = is_approval ? subject.rule() : "",
          .always_only = raised.always_only,
          .by_message = raised.by_message,
          .time = context.now};
  ask.id = fmt::format("a{}", ++state_.count);
  ask.data = opening_of(ask, raised, subject);
  if (context.item != nullptr) ask.data["item"] = context.item->id;
  const auto resolve_at_once = [&](bool allow, By by, std::string_view grant = {}) {
    ask.data["automatic"] = true;
    step_.emit_as<events::AskOpened>(ask.data, ask.turn, ask.subagent);
    resolve(ask, {.decision = allow ? Decision::allow : Decision::deny}, by, grant);
  };
  const bool may_pass = is_approval && !raised.needs_person;
  if (context.stopping) {
    resolve_at_once(false, By::stop);
  } else if (may_pass && std::ranges::count(state_.allowed, ask.rule) > 0) {
    resolve_at_once(true, By::policy, state_.grants[ask.rule]);
  } else if (may_pass && context.approvals == Approvals::allow) {
    resolve_at_once(true, By::policy);
  } else if (is_approval && context.approvals == Approvals::deny) {
    resolve_at_once(false, By::policy);
  } else if (state_.open.size() == kMaxOpenAsks) {
    resolve_at_once(false, By::system);
  } else {
    if (context.timeout_seconds) {
      ask.expires = context.now + std::llround(*context.timeout_seconds * 1000);
      ask.data["expires"] = *ask.expires;
    }
    step_.emit_as<events::AskOpened>(ask.data, ask.turn, ask.subagent);
    state_.open.push_back(std::move(ask));
  }
}

void Asks::withdraw(const std::string& key) {
  deny_if(By::agent, [&](const Ask& ask) { return ask.key == key; });
}

void Asks::withdraw_those_by_message() {
  deny_if(By::system, [](const Ask& ask) { return ask.by_message; });
}

Result<const Ask*> Asks::check(const Answer& answer) const {
  const auto ask = std::ranges::find(state_.open, answer.ask, &Ask::id);
  if (ask == state_.open.end()) {
    if (was_issued(answer.ask, 'a', state_.count)) {
      return fail(ErrorKind::conflict,
                  fmt::format("ask {} is already resolved; the log shows how", answer.ask));
    }
    return not_found("ask", fmt::format("there is no ask {}; `berth asks` lists the open ones",
                                        fit_note(answer.ask)));
  }
  const Decision decision = answer.decision.value_or(Decision::answered);
  if (decision != Decision::answered && !answer.answers.empty()) {
    return fail(ErrorKind::invalid, "give either a decision or answers, not both");
  }
  if (decision == Decision::deny) return &*ask;
  if (decision == Decision::allow && ask->always_only) {
    return fail(ErrorKind::unsupported,
                fmt::format("the agent cannot allow ask {} just once; allow it always, or deny it",
                            ask->id));
  }
  if (ask->kind == AskKind::approval) {
    if (decision != Decision::answered) return &*ask;
    return fail(ErrorKind::invalid,
                fmt::format("ask {} is an approval; approve or deny it", ask->id));
  }
  const std::size_t questions = View(ask->data.at("questions")).items().size();
  if (answer.answers.size() == questions) return &*ask;
  return fail(ErrorKind::invalid,
              fmt::format("ask {} has {} question{}; give one answer for each, or deny it", ask->id,
                          questions, questions == 1 ? "" : "s"));
}

Decision Asks::answer(const Answer& answer) {
  const Decision decision = answer.decision.value_or(Decision::answered);
  const auto found = std::ranges::find(state_.open, answer.ask, &Ask::id);
  const Ask ask = std::move(*found);
  state_.open.erase(found);
  resolve(ask, {.decision = decision, .reason = answer.reason, .answers = answer.answers},
          By::client);
  if (decision == Decision::allow_always && state_.grants.emplace(ask.rule, ask.id).second) {
    if (state_.allowed.size() == kMaxAllowedRules) {
      state_.grants.erase(state_.allowed.front());
      state_.allowed.erase(state_.allowed.begin());
    }
    state_.allowed.push_back(ask.rule);
  }
  return decision;
}

void Asks::limit(Millis latest) {
  for (Ask& ask : state_.open) ask.expires = earliest(ask.expires, latest);
}

void Asks::shift(Millis step) {
  for (Ask& ask : state_.open) {
    ask.time += step;
    if (ask.expires) *ask.expires += step;
  }
}

void Asks::expire(Millis now) {
  deny_if(By::timeout, [now](const Ask& ask) { return ask.expires && *ask.expires <= now; });
}

void Asks::deny_all(By by) {
  deny_if(by, [](const Ask&) { return true; });
}

std::optional<Millis> Asks::next_expiry() const {
  std::optional<Millis> next;
  for (const Ask& ask : state_.open) next = earliest(next, ask.expires);
  return next;
}

template <class Predicate>
void Asks::deny_if(By by, Predicate matches) {
  for (const Ask& ask : state_.open) {
    if (matches(ask)) resolve(ask, {.decision = Decision::deny}, by);
  }
  std::erase_if(state_.open, matches);
}

void Asks::resolve(const Ask& ask, Resolve resolution, By by, std::string_view grant) {
  Object data{{"ask", ask.id}, {"decision", name_of(resolution.decision)}, {"by", name_of(by)}};
  put(data, "reason", resolution.reason);
  put(data, "grant", grant);
  if (resolution.decision == Decision::answered) {
    data["answers"] = without_secrets(resolution.answers, ask.data.at("questions"));
  }
  step_.emit_as<events::AskResolved>(fit_fields(std::move(data)), ask.turn, ask.subagent);
  if (by == By::agent || ask.by_message) return;
  resolution.key = ask.key;
  resolution.cancelled = by == By::stop || by == By::system;
  if (ask.kind == AskKind::approval && resolution.decision == Decision::deny &&
      !resolution.cancelled)
    items_.deny(View(ask.data)["item"].text());
  step_.commands.emplace_back(std::move(resolution));
}

}  // namespace berth::core
