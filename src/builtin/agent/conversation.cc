#include "agent/conversation.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "agent/context.h"
#include "base/ids.h"
#include "base/text.h"
#include "io/file.h"
#include "io/paths.h"
#include "io/system.h"
#include "records/files.h"

namespace berth::builtin {
namespace {

constexpr std::string_view kSuffix = ".jsonl";
constexpr std::size_t kMaxListedBytes = 200;

std::string folder_in(const std::string& home) { return home + "/conversations"; }

std::string path_of(const std::string& home, const std::string& id) {
  return fmt::format("{}/{}{}", folder_in(home), id, kSuffix);
}

std::string line_of(const Record& record) { return print_json(encode(record)) + '\n'; }

Result<> check_exists(const std::string& home, const std::string& id) {
  if (is_uuid(id) && io::is_file(path_of(home, id))) return {};
  return not_found("conversation", fmt::format("there is no conversation \"{}\" in {}",
                                               headline(id, kMaxListedBytes), home));
}

// Gives each record with its line, and returns how many bytes of the file they are.
Result<std::size_t> read_records(const std::string& path,
                                 const std::function<void(Record, std::string_view)>& on_record) {
  const auto text = io::read_file(path, records::kMaxConversationBytes);
  BERTH_TRY(text);
  const std::vector<std::string_view> lines = split_lines(*text);
  std::size_t whole = 0;
  for (std::size_t index = 0; index < lines.size(); ++index) {
    const std::string_view line = lines[index];
    auto record = parse_as<Record>(line);
    if (index > 0 && index + 1 == lines.size() && (!record || !line.ends_with('\n'))) break;
    if (!record || (index == 0 && record->format < 1)) {
      return fail(ErrorKind::invalid,
                  fmt::format("line {} of {} is damaged; repair it, or remove it to go on without",
                              index + 1, path));
    }
    if (record->format > kConversationFormat) {
      return fail(ErrorKind::unsupported,
                  fmt::format("{} is from a newer berth-agent; upgrade this one", path));
    }
    on_record(std::move(*record), line);
    whole += line.size();
  }
  if (whole > 0) return whole;
  return fail(ErrorKind::invalid, fmt::format("{} is empty; restore it from a backup", path));
}

}  // namespace

Result<std::string> agent_home(const io::Environment& environment) {
  const auto set = environment.find("BERTH_AGENT_HOME");
  if (set != environment.end() && !set->second.empty()) {
    BERTH_TRY(io::check_reachable(set->second));
    return io::absolute_path(set->second);
  }
  const auto paths = io::Paths::from(environment);
  if (paths) return paths->state + "/agent";
  return fail(ErrorKind::invalid,
              "there is no folder for conversations; set BERTH_AGENT_HOME or HOME");
}

std::vector<api::Adoptable> list_conversations(const std::string& home) {
  std::vector<api::Adoptable> all;
  for (const std::string& name : io::list_folder(folder_in(home))) {
    if (!name.ends_with(kSuffix)) continue;
    api::Adoptable one{.conversation = name.substr(0, name.size() - kSuffix.size())};
    const std::string path = path_of(home, one.conversation);
    const auto facts = records::facts_of(path);
    if (!facts || !is_uuid(one.conversation)) continue;
    one.changed = facts->changed;
    records::peek_at_start(path, [&](View line) {
      const Record record = decode<Record>(line).value_or(Record{});
      if (!record.cwd.empty()) one.cwd = record.cwd;
      if (record.message) one.title = headline(text_of(*record.message), kMaxListedBytes);
      return !record.message;
    });
    records::peek_at_end(path, records::kMaxPeekBytes, [&](View line) {
      if (line["title"]) one.title = line["title"].text();
      return true;
    });
    all.push_back(std::move(one));
  }
  std::ranges::sort(all, std::greater(), &api::Adoptable::changed);
  return all;
}

Conversation::Conversation(std::string home, std::string id)
    : home_(std::move(home)), id_(std::move(id)) {}

std::unique_ptr<Conversation> Conversation::create(const std::string& home,
                                                   const std::string& cwd) {
  auto conversation = std::make_unique<Conversation>(home, io::random_uuid());
  conversation->unwritten_ = line_of({.format = kConversationFormat, .cwd = cwd});
  return conversation;
}

Result<std::unique_ptr<Conversation>> Conversation::open(const std::string& home,
                                                         const std::string& id,
                                                         const std::string& from) {
  BERTH_TRY(check_exists(from.empty() ? home : from, id));
  auto conversation = std::make_unique<Conversation>(home, id);
  BERTH_TRY(conversation->lock());
  const std::string path = path_of(home, id);
  if (!from.empty() && !io::is_same_file(path_of(from, id), path)) {
    BERTH_TRY(records::copy_records(path_of(from, id), path));
  }
  const auto whole = read_records(path, [](const Record&, std::string_view) {});
  BERTH_TRY(whole);
  auto file = io::open_for_append(path);
  BERTH_TRY(file);
  conversation->file_ = std::move(*file);
  const auto size = static_cast<off_t>(*whole);
  const int fd = conversation->file_.get();
  if (::lseek(fd, 0, SEEK_END) > size && ::ftruncate(fd, size) != 0) {
    return io::errno_failure("repair " + path);
  }
  return conversation;
}

Result<std::unique_ptr<Conversation>> Conversation::fork(const std::string& home,
                                                         const std::string& from,
                                                         const std::string& id,
                                                         const std::string& mark) {
  BERTH_TRY(check_exists(from, id));
  std::string lines;
  bool is_found = false;
  bool is_past = false;
  BERTH_TRY(read_records(path_of(from, id), [&](const Record& record, std::string_view line) {
    if (!record.turn.empty()) is_past = std::exchange(is_found, is_found || record.turn == mark);
    if (!is_past && record.title.empty()) lines += line;
  }));
  if (!mark.empty() && !is_found) {
    return fail(ErrorKind::invalid,
                fmt::format("conversation {} has no such turn; fork it at another", id));
  }
  auto conversation = std::make_unique<Conversation>(home, io::random_uuid());
  BERTH_TRY(conversation->write(lines));
  return conversation;
}

std::string Conversation::path() const { return path_of(home_, id_); }

std::string Conversation::overflow_folder() const {
  return fmt::format("{}/output/{}", home_, id_);
}

Result<> Conversation::read(const std::function<void(Record)>& on_record) const {
  if (!file_) return {};
  return read_records(path_of(home_, id_),
                      [&](Record record, std::string_view) { on_record(std::move(record)); })
      .map([](std::size_t) {});
}

Result<> Conversation::append(const Record& record) {
  const std::scoped_lock guard(mutex_);
  if (!file_ && record.turn.empty()) {
    unwritten_ += line_of(record);
    return {};
  }
  BERTH_TRY(write(unwritten_ + line_of(record)));
  unwritten_.clear();
  if (record.end && ::fsync(file_.get()) != 0) return io::errno_failure("store the turn");
  return {};
}

Result<> Conversation::lock() {
  if (lock_) return {};
  BERTH_TRY(io::make_folder(folder_in(home_)));
  auto taken = io::try_lock(fmt::format("{}/{}.lock", folder_in(home_), id_));
  if (!taken && taken.error().kind == ErrorKind::busy) {
    return fail(ErrorKind::conflict,
                fmt::format("another program has conversation {} open; quit it first", id_));
  }
  BERTH_TRY(taken);
  lock_ = std::move(*taken);
  return {};
}

Result<> Conversation::write(std::string_view lines) {
  const std::string path = path_of(home_, id_);
  if (!file_) {
    // In one step, so that no file lacks its first record.
    BERTH_TRY(lock());
    BERTH_TRY(io::write_file(path, lines));
    return io::open_for_append(path).map([this](io::Fd file) { file_ = std::move(file); });
  }
  const off_t size = ::lseek(file_.get(), 0, SEEK_END);
  const Result<> written = io::write_all(file_.get(), lines);
  if (written) return {};
  [[maybe_unused]] const int undone = ::ftruncate(file_.get(), size);
  const bool has_remedy = written.error().kind == ErrorKind::not_stored;
  return fail(ErrorKind::not_stored, fmt::format("{}: {}{}", path, written.error().message,
                                                 has_remedy ? "" : "; make room on its disk"));
}

}  // namespace berth::builtin
