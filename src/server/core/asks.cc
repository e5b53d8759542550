#include "core/asks.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "core/subject.h"

namespace berth::core {
namespace {

constexpr std::size_t kMaxUnjudgedAsks = 32;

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
    data["always"] = subject.repeats();
  } else {
    data["questions"] = describe(raised.questions);
  }
  return fit_fields(std::move(data));
}

// A command that the agent says so of, or a change that one could make as well.
bool stays_in_sandbox(const AskRaised& raised, const Matter& matter, const std::string& cwd) {
  const Rule inside{.decision = Approvals::allow,
                    .path = "**",
                    .folder = raised.real_folder.empty() ? cwd : raised.real_folder};
  if (raised.exceeds) return false;
  return raised.is_confined ||
         (matter.is_only_paths && matter.excess.empty() && !matter.paths.empty() &&
          std::ranges::all_of(matter.paths,
                              [&](const std::string& path) { return covers_path(inside, path); }));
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

std::vector<Grant> grants_in(const Asks::State& state) {
  const auto entry = [](const auto& map, const std::string& key, const std::string& otherwise) {
    return map.contains(key) ? map.at(key) : otherwise;
  };
  std::vector<Grant> grants;
  grants.reserve(state.allowed.size());
  for (const std::string& one : state.allowed)
    grants.push_back(
        {entry(state.grants, one, one), entry(state.covers, one, "repeats of an earlier ask")});
  return grants;
}

void Asks::raise(const AskRaised& raised, const Context& context) {
  const Subject subject(raised, context.item, context.cwd);
  const bool is_approval = raised.kind == AskKind::approval;
  Unjudged ask{{.id = fmt::format("a{}", ++state_.count),
                .key = raised.key,
                .kind = raised.kind,
                .turn = context.turn,
                .subagent = raised.subagent,
                .rule = is_approval ? subject.grant() : "",
                .always_only = raised.always_only,
                .by_message = raised.by_message}};
  ask.opening = opening_of(ask, raised, subject);
  if (context.item != nullptr) ask.opening["item"] = context.item->id;
  ask.needs_person = raised.needs_person || !is_approval;
  ask.may_pass = !ask.needs_person;
  if (is_approval) ask.matter = subject.matter();
  if (is_approval && context.is_sandboxed) {
    ask.is_confined = !raised.needs_person && stays_in_sandbox(raised, ask.matter, context.cwd);
    // A sandbox that the policy let an agent leave would hold nothing.
    const bool is_beside_it =
        ask.matter.tool.starts_with("mcp/") || subject["call"] || raised.markdown;
    if (!ask.is_confined && !is_beside_it) {
      ask.may_pass = false;
      ask.matter.excess = "it leaves the sandbox";
    }
  }
  if (context.stopping || !needs_script(context.rules, ask.matter))
    return decide(std::move(ask), {}, context);
  if (ask.matter.command.size() > kMaxScriptBytes || state_.unjudged.size() == kMaxUnjudgedAsks)
    return decide(std::move(ask), not_understood("it is too much to be understood"), context);
  state_.unjudged.push_back(std::move(ask));
}

void Asks::judge(const std::string& id, const Script& script, const Context& context) {
  const auto found = std::ranges::find(state_.unjudged, id, &Ask::id);
  if (found == state_.unjudged.end()) return;
  Unjudged ask = std::move(*found);
  state_.unjudged.erase(found);
  decide(std::move(ask), script, context);
}

void Asks::decide(Unjudged ask, const Script& script, const Context& context) {
  const bool is_approval = ask.kind == AskKind::approval;
  const Ruling ruling = is_approval ? core::judge(context.rules, ask.matter, script) : Ruling{};
  const bool rule_asks = ruling.decision == Approvals::ask && !ruling.rule.empty();
  // A person who has seen this very command has settled what a rule only suspects.
  if (rule_asks && ruling.why.empty()) ask.needs_person = true;
  if (ask.needs_person) ask.opening.erase("always");
  if (rule_asks) {
    ask.may_pass = false;
    ask.opening["rule"] = ruling.rule;
    ask.opening["title"] = fmt::format("Asked by the rule {}{}{}. {}", ruling.rule,
                                       ruling.why.empty() ? "" : ", since ", ruling.why,
                                       View(ask.opening["title"]).text());
  }
  const Resolve yes{.decision = Decision::allow};
  const Resolve no{.decision = Decision::deny};
  if (context.stopping) return resolve_at_once(ask, no, By::stop);
  if (ruling.decision == Approvals::deny) {
    return resolve_at_once(
        ask, {.decision = Decision::deny, .reason = "The user has a rule: " + ruling.rule},
        By::policy, {{"rule", ruling.rule}});
  }
  if (ask.is_confined && !rule_asks) {
    step_.commands.emplace_back(Resolve{ask.key, Decision::allow});
    return;
  }
  if (!ask.needs_person && std::ranges::count(state_.allowed, ask.rule) > 0)
    return resolve_at_once(ask, yes, By::policy,
                           {{"grant", state_.grants.emplace(ask.rule, ask.rule).first->second}});
  if (ask.may_pass && !ask.always_only && ruling.decision == Approvals::allow)
    return resolve_at_once(ask, yes, By::policy, {{"rule", ruling.rule}});
  if (ask.may_pass && context.approvals == Approvals::allow)
    return resolve_at_once(ask, yes, By::policy);
  if (is_approval && context.approvals == Approvals::deny)
    return resolve_at_once(ask, no, By::policy);
  if (state_.open.size() == kMaxOpenAsks) return resolve_at_once(ask, no, By::system);
  ask.time = context.now;
  ask.data = std::move(ask.opening);
  if (context.timeout_seconds) {
    ask.expires = context.now + std::llround(*context.timeout_seconds * 1000);
    ask.data["expires"] = *ask.expires;
  }
  step_.emit_as<events::AskOpened>(ask.data, ask.turn, ask.subagent);
  state_.open.push_back(std::move(static_cast<Ask&>(ask)));
}

void Asks::resolve_at_once(const Unjudged& ask, Resolve resolution, By by, const Object& basis) {
  Ask shown = static_cast<const Ask&>(ask);
  shown.data = ask.opening;
  shown.data["automatic"] = true;
  shown.data.erase("always");
  step_.emit_as<events::AskOpened>(shown.data, ask.turn, ask.subagent);
  resolve(shown, std::move(resolution), by, basis);
}

void Asks::apply(Approvals approvals) {
  if (approvals == Approvals::deny)
    deny_if(By::policy, [](const Ask& ask) { return ask.kind == AskKind::approval; });
  if (approvals != Approvals::allow) return;
  for (const Ask& ask : state_.open) {
    if (ask.may_pass) resolve(ask, {.decision = Decision::allow}, By::policy);
  }
  std::erase_if(state_.open, [](const Ask& ask) { return ask.may_pass; });
}

void Asks::forget(const std::string& fingerprint) {
  state_.grants.erase(fingerprint);
  state_.covers.erase(fingerprint);
  state_.allowed.erase(std::ranges::find(state_.allowed, fingerprint));
}

Result<> Asks::remove_grant(const std::string& grant) {
  const std::vector<Grant> all = grants_in(state_);
  const auto found = std::ranges::find(all, grant, &Grant::grant);
  if (found == all.end())
    return not_found("grant", fmt::format("there is no grant {}; `berth rules SESSION` lists them",
                                          fit_note(grant)));
  forget(state_.allowed.at(static_cast<std::size_t>(found - all.begin())));
  return {};
}

void Asks::remove_grants() {
  while (!state_.allowed.empty()) forget(state_.allowed.back());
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
  const Json* covers = ask.data.if_contains("always");
  if (decision == Decision::allow_always && covers != nullptr &&
      std::ranges::count(state_.allowed, ask.rule) == 0) {
    if (state_.allowed.size() == kMaxGrants) forget(state_.allowed.front());
    state_.allowed.push_back(ask.rule);
    state_.grants[ask.rule] = ask.id;
    state_.covers[ask.rule] = View(*covers).text();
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
  // The policy has its turn once the rules have had theirs.
  if (by == By::policy) return;
  for (const Unjudged& ask : state_.unjudged) {
    if (matches(ask)) resolve_at_once(ask, {.decision = Decision::deny}, by);
  }
  std::erase_if(state_.unjudged, matches);
}

void Asks::resolve(const Ask& ask, Resolve resolution, By by, const Object& basis) {
  Object data{{"ask", ask.id}, {"decision", name_of(resolution.decision)}, {"by", name_of(by)}};
  if (by == By::client) put(data, "reason", resolution.reason);
  merge(data, basis);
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
