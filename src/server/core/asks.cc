#include "core/asks.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/ids.h"
#include "base/text.h"

namespace berth::core {
namespace {

constexpr std::size_t kMaxAskTitleBytes = 300;

// What a person is asked to approve: the command and the diff, or else the tool's input.
std::string detail_of(View subject) {
  std::string detail = subject["command"].string();
  for (const View change : subject["changes"].items()) {
    if (!detail.empty() && !detail.ends_with('\n')) detail += '\n';
    if (change["cut"]) detail += "… [more files cut]\n";
    if (!change["path"]) continue;
    detail += fmt::format("--- {0}\n+++ {0}\n{1}", change["path"].text(), change["diff"].text());
  }
  if (!detail.empty()) return detail;
  const View input = subject["input"];
  if (input.is_string()) return input.string();
  return input ? print_pretty_json(input.json()) : subject["title"].string();
}

// A repeat is the same command, a change to the same files, or the same tool with the same input.
std::string rule_of(View subject, const std::string& scope) {
  Array rule{scope, subject["cwd"].json(), subject["command"].json()};
  for (const View change : subject["changes"].items()) rule.push_back(change["path"].json());
  if (!subject["command"] && subject["changes"].items().empty()) {
    for (const char* field : {"name", "title", "input"}) rule.push_back(subject[field].json());
  }
  return fingerprint(print_canonical_json(rule));
}

Json subject_of(const AskRaised& raised, const Item* item) {
  Object subject = item != nullptr ? item->fields : Object{};
  for (const auto& field : raised.fields) subject[field.key()] = field.value();
  return subject;
}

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

Object opening_of(const Ask& ask, const AskRaised& raised, View subject) {
  std::string_view title = raised.title.empty() ? subject["title"].text() : raised.title;
  if (title.empty() && !raised.questions.empty()) title = raised.questions.front().text;
  Object data{
      {"ask", ask.id}, {"kind", name_of(ask.kind)}, {"title", headline(title, kMaxAskTitleBytes)}};
  if (ask.kind == AskKind::approval) {
    data["detail"] = detail_of(subject);
    put(data, "tool", subject["name"].text());
    put(data, "call", subject["call"].text());
  } else {
    data["questions"] = describe(raised.questions);
  }
  return fit_fields(std::move(data));
}

}  // namespace

void Asks::recall(const Event& event) {
  if (!event.is<events::AskOpened>()) return;
  const auto ask = std::ranges::find(state_.open, View(event.data.at("ask")).text(), &Ask::id);
  if (ask != state_.open.end()) ask->data = event.data;
}

void Asks::raise(const AskRaised& raised, const Context& context) {
  const Json subject = subject_of(raised, context.item);
  const bool is_approval = raised.kind == AskKind::approval;
  Ask ask{.key = raised.key,
          .kind = raised.kind,
          .turn = context.turn,
          .subagent = raised.subagent,
          .rule = is_approval ? rule_of(subject, raised.scope) : "",
          .always_only = raised.always_only,
          .time = context.now};
  if (is_approval && !context.stopping && std::ranges::count(state_.allowed, ask.rule) > 0) {
    step_.commands.emplace_back(Resolve{.key = ask.key, .decision = Decision::allow});
    return;
  }

  ask.id = fmt::format("a{}", ++state_.count);
  ask.data = opening_of(ask, raised, subject);
  if (context.item != nullptr) ask.data["item"] = context.item->id;
  if (const View cwd = View(subject)["cwd"]; cwd && cwd.text() != context.cwd) {
    ask.data["title"].as_string().append(fmt::format(" (in {})", cwd.text()));
  }
  const auto resolve_at_once = [&](bool allow, By by) {
    ask.data["automatic"] = true;
    step_.emit_as<events::AskOpened>(ask.data, ask.turn, ask.subagent);
    resolve(ask, {.decision = allow ? Decision::allow : Decision::deny}, by);
  };
  if (context.stopping) {
    resolve_at_once(false, By::stop);
  } else if (is_approval && context.approvals != Approvals::ask) {
    resolve_at_once(context.approvals == Approvals::allow, By::policy);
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
  if (decision == Decision::allow_always) {
    if (state_.allowed.size() == kMaxAllowedRules) state_.allowed.erase(state_.allowed.begin());
    state_.allowed.push_back(ask.rule);
  }
  return decision;
}

void Asks::limit(Millis latest) {
  for (Ask& ask : state_.open) ask.expires = earliest(ask.expires, latest);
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

void Asks::resolve(const Ask& ask, Resolve resolution, By by) {
  Object data{{"ask", ask.id}, {"decision", name_of(resolution.decision)}, {"by", name_of(by)}};
  put(data, "reason", resolution.reason);
  if (resolution.decision == Decision::answered) data["answers"] = encode(resolution.answers);
  step_.emit_as<events::AskResolved>(fit_fields(std::move(data)), ask.turn, ask.subagent);
  if (by == By::agent) return;
  resolution.key = ask.key;
  resolution.cancelled = by == By::stop || by == By::system;
  step_.commands.emplace_back(std::move(resolution));
}

}  // namespace berth::core
