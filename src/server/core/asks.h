// The open asks of a session's turn. Each is resolved exactly once, and only a client's answer, a
// rule, the session's policy or sandbox, or an earlier allow-always can make that a yes.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/calls.h"
#include "core/items.h"
#include "core/rules.h"
#include "core/step.h"

namespace berth::core {

inline constexpr std::size_t kMaxOpenAsks = 256;
inline constexpr std::size_t kMaxGrants = 1000;  // Past it the oldest is asked about again.

struct Ask {
  std::string id;
  std::string key;
  AskKind kind = AskKind::approval;
  std::string turn;
  std::string subagent;
  std::string rule;  // A fingerprint of what allow-always would cover.
  bool always_only = false;
  bool by_message = false;
  Millis time = 0;
  std::optional<Millis> expires;
  bool may_pass = false;  // It needs no person: the policy may allow it.

  Object data;  // Of its ask.opened event, so not stored.
};
BOOST_DESCRIBE_STRUCT(Ask, (),
                      (id, key, kind, turn, subagent, rule, always_only, time, expires, by_message,
                       may_pass))

// An ask that is not shown yet, since the rules wait for the script of its command.
struct Unjudged : Ask {
  Object opening;
  Matter matter;
  bool is_confined = false;
  bool needs_person = false;  // No grant covers it either.
};
BOOST_DESCRIBE_STRUCT(Unjudged, (Ask), (opening, matter, is_confined, needs_person))

class Asks {
 public:
  struct State {
    std::int64_t count = 0;
    std::vector<Ask> open;
    std::vector<Unjudged> unjudged;             // The oldest first.
    std::vector<std::string> allowed;           // The grants' fingerprints, the oldest first.
    std::map<std::string, std::string> grants;  // The ask whose answer made each of them.
    std::map<std::string, std::string> covers;  // Each of them in words.
  };

  struct Context {
    std::string turn;
    std::string cwd;
    Millis now = 0;
    Approvals approvals = Approvals::ask;
    std::optional<double> timeout_seconds;
    bool stopping = false;
    const Item* item = nullptr;
    const std::vector<Rule>& rules;
    bool is_sandboxed = false;
  };

  Asks(State& state, Items& items, Step& step) : state_(state), items_(items), step_(step) {}

  // Takes the events of the open turn, in order, after the state was loaded.
  void recall(const Event& event);

  void raise(const AskRaised& raised, const Context& context);
  // Does nothing unless that ask still waits for it.
  void judge(const std::string& id, const Script& script, const Context& context);
  // The session's policy has changed, also for the approvals that are open.
  void apply(Approvals approvals);
  Result<> remove_grant(const std::string& grant);
  void remove_grants();
  void withdraw(const std::string& key);
  void withdraw_those_by_message();

  // The ask, if it is open and the answer suits it.
  Result<const Ask*> check(const Answer& answer) const;
  // Returns the decision. The answer must have passed `check`.
  Decision answer(const Answer& answer);

  // No ask that is open now waits past that time.
  void limit(Millis latest);
  // The wall clock has jumped by so much.
  void shift(Millis step);
  void expire(Millis now);
  void deny_all(By by);

  std::optional<Millis> next_expiry() const;

 private:
  void decide(Unjudged ask, const Script& script, const Context& context);
  // `basis` has the grant or the rule that decided.
  void resolve(const Ask& ask, Resolve resolution, By by, const Object& basis = {});
  void resolve_at_once(const Unjudged& ask, Resolve resolution, By by, const Object& basis = {});
  void forget(const std::string& fingerprint);
  template <class Predicate>
  void deny_if(By by, Predicate matches);

  State& state_;
  Items& items_;
  Step& step_;
};
BOOST_DESCRIBE_STRUCT(Asks::State, (), (count, open, allowed, grants, unjudged, covers))

std::vector<Grant> grants_in(const Asks::State& state);

}  // namespace berth::core
