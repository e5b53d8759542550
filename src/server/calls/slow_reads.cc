// The methods that change no session, and take long enough to be chores.
#include <fmt/format.h>

#include "base/text.h"
#include "calls/api.h"
#include "calls/history.h"
#include "calls/params.h"
#include "jobs/git.h"

namespace berth::daemon {
namespace {

constexpr std::int64_t kMaxHits = 1000;
constexpr std::int64_t kMaxUtcOffset = std::int64_t{24} * 60;

struct SearchIn : history::Search {
  Json session;
};
BOOST_DESCRIBE_STRUCT(SearchIn, (history::Search), (session))

struct BackUp {
  std::string path;
};
BOOST_DESCRIBE_STRUCT(BackUp, (), (path))

}  // namespace

Result<> Api::read_slowly(const std::string& op, SlowRead read) {
  if (chores_.is_full())
    return fail(ErrorKind::busy, "too many slow reads are under way; retry in a moment");
  chores_.start(op,
                [path = context_.paths.journal(),
                 read = std::move(read)](const std::stop_token& stop) -> Result<Object> {
                  auto journal = journal::Journal::open_to_read(path);
                  BERTH_TRY(journal);
                  return read(*journal, stop);
                });
  return {};
}

std::vector<core::Reply> Api::poll() {
  std::vector<core::Reply> replies;
  for (auto& [op, result] : chores_.take_ended()) replies.push_back({op, std::move(result)});
  return replies;
}

Result<> Api::search(const std::string& op, Object params) {
  const auto given = read_params<SearchIn>(std::move(params));
  BERTH_TRY(given);
  if (given->limit < 1 || given->limit > kMaxHits)
    return fail(ErrorKind::invalid, fmt::format("limit must be from 1 to {}", kMaxHits));
  const auto number = number_of(given->session);
  BERTH_TRY(number);
  return read_slowly(
      op, [number = *number, search = history::Search(*given)](auto& journal, auto& stop) {
        return history::search(journal, number, search, stop);
      });
}

Result<> Api::list_usage(const std::string& op, Object params) {
  const auto given = read_params<history::Usage>(std::move(params));
  BERTH_TRY(given);
  if (given->utc_offset < -kMaxUtcOffset || given->utc_offset > kMaxUtcOffset) {
    return fail(ErrorKind::invalid, "utcOffset is in minutes, and at most a day");
  }
  return read_slowly(op, [wanted = *given](auto& journal, auto& stop) {
    return history::usage(journal, wanted, stop);
  });
}

Result<> Api::diff(const std::string& op, Object params) {
  const auto hosted = session_in(std::move(params));
  BERTH_TRY(hosted);
  const auto setup = (*hosted)->setup();
  BERTH_TRY(setup);
  return read_slowly(
      op,
      [state = (*hosted)->state(), env = setup->env](auto& journal, auto& stop) -> Result<Object> {
        auto text = git::diff({state.settings.cwd, env, stop}, state.worktree, state.created);
        const bool has_git = text || text.error().kind != ErrorKind::unsupported;
        if (!has_git) text = history::edits(journal, state.number, stop);
        BERTH_TRY(text);
        return Object{{"diff", repair_utf8(*text)}, {"source", has_git ? "git" : "edits"}};
      });
}

Result<> Api::back_up(const std::string& op, Object params) {
  const auto given = read_params<BackUp>(std::move(params));
  BERTH_TRY(given);
  if (!given->path.starts_with('/') || given->path.find('\0') != std::string::npos) {
    return fail(ErrorKind::invalid, "path must be the absolute path of a new file");
  }
  return read_slowly(
      op, [path = given->path](auto& journal, auto&) { return history::back_up(journal, path); });
}

Result<> Api::check_journal(const std::string& op, Object params) {
  if (!params.empty()) return fail(ErrorKind::invalid, "journal/check takes no parameters");
  return read_slowly(
      op, [](auto& journal, auto&) { return journal.check().map([] { return Object{}; }); });
}

}  // namespace berth::daemon
