#include "calls/receipts.h"

#include <fmt/format.h>
#include <algorithm>
#include <array>

#include "io/system.h"

namespace berth::daemon {
namespace {

// An op is a client's id behind one prefix, or one of our own, which gets no receipt, behind
// another.
constexpr std::string_view kKeyed = "op:";
constexpr std::string_view kUnkeyed = "call:";

// The fields of replies that may hold what somebody wrote. A receipt outlives its session without
// them.
constexpr std::array<std::string_view, 13> kWords{
    "name",   "title", "latest", "reason", "lastError", "metadata", "text",
    "result", "error", "paths",  "quote",  "detail",    "changes"};

Result<std::string> print_result(Result<Object> result, std::optional<bool> replayed) {
  BERTH_TRY(result);
  if (replayed) (*result)["replayed"] = *replayed;
  return print_json(*result);
}

std::string without_words(std::string_view stored) {
  Object reply = parse_as<Object>(stored).value_or(Object{});
  for (const std::string_view key : kWords) {
    Json* value = reply.if_contains(key);
    // Some are never null.
    if (key == "detail" || key == "changes")
      reply.erase(key);
    else if (value != nullptr)
      *value = key == "text" || key == "quote" ? Json("") : key == "paths" ? Json(Array{}) : Json();
  }
  return print_json(reply);
}

Failure conflict(std::string_view op_id) {
  return fail(ErrorKind::conflict,
              fmt::format("the id \"{}\" was used for a call with other parameters; repeat that "
                          "call exactly, or use a new id",
                          op_id));
}

}  // namespace

std::optional<std::string> Receipts::begin(const std::string& op_id, std::string hash,
                                           Caller caller) {
  std::string op = op_id.empty() ? fmt::format("{}{}", kUnkeyed, io::random_uuid())
                                 : fmt::format("{}{}", kKeyed, op_id);
  const auto repeat = [&](Result<std::string> result) {
    due_.push_back({std::move(caller), std::move(result)});
    return std::nullopt;
  };
  auto flight = flights_.find(op);
  if (flight == flights_.end()) {
    const auto receipt = context_.journal.receipt(op, context_.now.wall);
    if (!receipt) return repeat(fail(receipt.error()));
    if (!*receipt) {
      flights_[op] = {.hash = std::move(hash), .callers = {{caller, false}}, .is_new = true};
      return op;
    }
    const journal::Receipt& found = **receipt;
    if (found.hash != hash) return repeat(conflict(op_id));
    if (!found.reply.empty()) return repeat(print_result(parse_as<Object>(found.reply), true));
    flight = flights_.emplace(op, Flight{found.hash}).first;
  }
  if (flight->second.hash != hash) return repeat(conflict(op_id));
  flight->second.callers.emplace_back(std::move(caller), true);
  return std::nullopt;
}

std::string Receipts::begin_slow_read(Caller caller) {
  std::string op = fmt::format("{}{}", kUnkeyed, io::random_uuid());
  flights_[op] = {.callers = {{std::move(caller), false}}, .is_read = true};
  return op;
}

std::string_view Receipts::op_id_of(std::string_view op) {
  return op.starts_with(kKeyed) ? op.substr(kKeyed.size()) : "";
}

void Receipts::annotate(const std::string& op, Object extra) {
  flights_.at(op).extra = std::move(extra);
}

void Receipts::answer(const std::string& op, Result<Object> result) {
  flights_.at(op).result = std::move(result);
}

bool Receipts::is_idle() const {
  return due_.empty() && std::ranges::none_of(flights_, [](const auto& entry) {
           return entry.second.is_new || entry.second.result;
         });
}

void Receipts::suspend(const std::string& op) {
  Flight& flight = flights_.at(op);
  flight.is_suspended = true;
  flight.is_new = false;
}

bool Receipts::resume(const std::string& op) {
  const auto flight = flights_.find(op);
  if (flight == flights_.end() || !std::exchange(flight->second.is_suspended, false)) return false;
  flight->second.is_new = true;
  return true;
}

void Receipts::store(std::vector<Replies> all) {
  journal::Journal& journal = context_.journal;
  const auto receipt_for = [](const Flight& flight) {
    if (!flight.result || !*flight.result) return journal::Receipt{flight.hash};
    const Object& reply = **flight.result;
    const bool has_words =
        std::ranges::any_of(kWords, [&](std::string_view key) { return reply.contains(key); });
    return journal::Receipt{flight.hash, print_json(reply), has_words ? flight.number : 0};
  };
  for (Replies& session : all) {
    for (core::Reply& reply : session.replies) {
      // The call may have begun under an earlier daemon.
      Flight& flight = flights_[reply.op];
      if (reply.result) merge(*reply.result, flight.extra);
      flight.result = std::move(reply.result);
      flight.number = session.number;
      if (reply.op.starts_with(kKeyed) && !flight.is_new)
        journal.settle_receipt(reply.op, receipt_for(flight));
    }
  }
  for (const auto& [op, flight] : flights_) {
    if (!flight.is_new || !op.starts_with(kKeyed) || (flight.result && !*flight.result)) continue;
    journal.put_receipt(op, receipt_for(flight), context_.now.wall);
  }
  for (const Replies& session : all) {
    if (session.is_deleted) journal.blank_receipts(session.number, without_words);
  }
}

std::vector<Answer> Receipts::finish(const Result<>& commit) {
  std::vector<Answer> answers = std::exchange(due_, {});
  for (auto entry = flights_.begin(); entry != flights_.end();) {
    Flight& flight = entry->second;
    const bool was_stored = !std::exchange(flight.is_new, false) && !flight.is_suspended;
    // Nobody is left waiting on a journal that cannot be written. A retry joins what was stored.
    if (!commit && !flight.is_read) {
      Error error = commit.error();
      if (was_stored)
        error.message += ". This call was stored before that, and will go on by itself";
      flight.result = fail(std::move(error));
    }
    if (!flight.result) {
      ++entry;
      continue;
    }
    for (auto& [caller, replayed] : flight.callers) {
      const auto flag = flight.is_read ? std::nullopt : std::optional(replayed);
      answers.push_back({std::move(caller), print_result(*flight.result, flag)});
    }
    entry = flights_.erase(entry);
  }
  return answers;
}

}  // namespace berth::daemon
