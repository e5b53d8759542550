#include "sessions/backup.h"

#include <fmt/format.h>

#include <filesystem>
#include <map>

#include "api/events.h"
#include "schedules/store.h"
#include "sessions/setups.h"

namespace berth::daemon {
namespace {

using journal::Database;

std::string without_secrets(std::string_view stored) {
  const Setups whole = parse_as<Setups>(stored).value_or(Setups{});
  Setups kept{{.instructions = whole.instructions,
               .mcp_servers = whole.mcp_servers,
               .traits = whole.traits}};
  bool has_more =
      whole.left_out == LeftOut::env_and_options || !whole.options.empty() || whole.startup;
  for (api::McpServer& server : kept.mcp_servers) {
    has_more = has_more || !server.env.empty() || !server.headers.empty();
    server.env = server.headers = {};
  }
  kept.left_out = has_more ? LeftOut::env_and_options : LeftOut::env;
  return print_json(encode(kept));
}

Result<> copy_setups(Database& backup) {
  Result<> copied;
  BERTH_TRY(backup.each("SELECT session, setup FROM live.setups", {}, [&](journal::Row row) {
    copied = backup.run("INSERT INTO main.setups VALUES (?, ?)",
                        {row.integer(0), without_secrets(row.text(1))});
    return copied.has_value();
  }));
  return copied;
}

Result<> copy_table(Database& backup, const std::string& table) {
  // The outbox and the channel are about a process, and none outlives a restore.
  if (table == "outbox") return {};
  if (table == "setups") return copy_setups(backup);
  if (table == "meta")
    return backup.run("INSERT INTO main.meta SELECT * FROM live.meta WHERE instr(key, ?) != 1",
                      {kCreationKey});
  static const std::map<std::string, std::string> kColumns{
      {"sessions", "number, id, name, conversation, closed, json_remove(state, '$.channel')"},
      {"contents", "session, id, json_remove(content, '$.headers')"}};
  const auto columns = kColumns.find(table);
  return backup.run_script(fmt::format("INSERT INTO main.{0} SELECT {1} FROM live.{0}", table,
                                       columns != kColumns.end() ? columns->second : "*"));
}

// One by one, with a notice for each stretch that cannot be read. It takes a connection of its own,
// since SQLite lets no transaction write once it has met damage.
Result<> copy_events_around_damage(Database& backup, const std::string& path,
                                   std::set<std::int64_t>& damaged) {
  auto live = journal::Journal::open_to_read(path);
  BERTH_TRY(live);
  const auto head = backup.integer("SELECT max(seq) FROM live.events");
  BERTH_TRY(head);
  const auto last = backup.integer("SELECT max(number) FROM main.sessions");
  BERTH_TRY(last);
  const std::string notice = print_json(encode(api::damage_notice()));
  Result<> copied;
  for (std::int64_t number = 1; copied && number <= *last; ++number) {
    BERTH_TRY(live->read({.number = number, .before = *head + 1}, [&](const auto& event) {
      if (event.type.empty()) damaged.insert(number);
      // A gap's seq may turn out to be that of another session's event.
      copied = event.type.empty()
                   ? backup.run(
                         "INSERT OR IGNORE INTO main.events (seq, time, session, type, data) "
                         "VALUES (?, ?, ?, ?, ?)",
                         {event.seq, event.time, number, api::events::Notice::kType, notice})
                   : backup.run(
                         "REPLACE INTO main.events (seq, time, session, turn, subagent, "
                         "type, data) VALUES (?, ?, ?, ?, ?, ?, ?)",
                         {event.seq, event.time, number, event.turn, event.subagent, event.type,
                          event.data});
      return copied.has_value();
    }));
  }
  BERTH_TRY(copied);
  return backup.run_script(
      "INSERT INTO main.event_index SELECT session, seq FROM main.events ORDER BY 1, 2; "
      "REPLACE INTO main.meta SELECT 'indexed', coalesce(max(seq), 0) FROM main.events");
}

// With `damaged`, it goes around damage among the events.
Result<> copy_journal(const std::string& journal, const std::string& path,
                      std::set<std::int64_t>* damaged) {
  auto backup = Database::open(path);
  BERTH_TRY(backup);
  BERTH_TRY(backup->run("ATTACH ? AS live", {journal}));
  for (const auto& [name, query] : {std::pair("page_size", "PRAGMA live.page_size"),
                                    std::pair("auto_vacuum", "PRAGMA live.auto_vacuum"),
                                    std::pair("application_id", "PRAGMA live.application_id"),
                                    std::pair("user_version", "PRAGMA live.user_version")}) {
    const auto value = backup->integer(query);
    BERTH_TRY(value);
    BERTH_TRY(backup->run_script(fmt::format("PRAGMA main.{} = {}", name, *value)));
  }
  BERTH_TRY(backup->run_script("PRAGMA main.journal_mode = OFF; BEGIN"));
  std::string schema;
  std::vector<std::string> tables;
  BERTH_TRY(backup->each("SELECT sql, type, name FROM live.sqlite_schema WHERE sql IS NOT NULL", {},
                         [&](journal::Row row) {
                           schema += row.string(0) + ";\n";
                           if (row.text(1) == "table") tables.push_back(row.string(2));
                           return true;
                         }));
  BERTH_TRY(backup->run_script(schema));
  for (const std::string& table : tables) {
    if (damaged == nullptr || !table.starts_with("event")) BERTH_TRY(copy_table(*backup, table));
  }
  if (damaged != nullptr) BERTH_TRY(copy_events_around_damage(*backup, journal, *damaged));
  return backup->run("COMMIT");
}

}  // namespace

Result<std::set<std::int64_t>> copy_without_secrets(const std::string& journal,
                                                    const std::string& path) {
  std::set<std::int64_t> damaged;
  Result<> copied = copy_journal(journal, path, nullptr);
  if (!copied && copied.error().what == journal::kDamage) {
    std::error_code seen_by_the_next_copy;
    std::filesystem::resize_file(path, 0, seen_by_the_next_copy);
    copied = copy_journal(journal, path, &damaged);
  }
  if (copied) return damaged;
  if (copied.error().what != journal::kDamage) return fail(copied.error());
  return fail(
      ErrorKind::not_stored,
      fmt::format("the journal {} is too damaged to copy; restore an earlier backup", journal));
}

Result<> complete_setups(journal::Journal& backup, journal::Journal* present,
                         const io::Environment& env) {
  for (const bool closed : {false, true}) {
    const auto numbers = backup.numbers(closed);
    BERTH_TRY(numbers);
    for (const std::int64_t number : *numbers) {
      auto setups = backup.setup(number).and_then(parse_as<Setups>);
      if (!setups || setups->left_out == LeftOut::nothing) continue;
      setups->env = env;
      if (setups->left_out == LeftOut::env) setups->left_out = LeftOut::nothing;
      const auto rows = backup.glance(number);
      BERTH_TRY(rows);
      if (present != nullptr && present->find(journal::Key::id, rows->row.id) == number)
        setups = present->setup(number).and_then(parse_as<Setups>).value_or(*setups);
      backup.put_setup(number, print_json(encode(*setups)));
    }
  }
  const auto schedules = load_schedules(backup);
  BERTH_TRY(schedules);
  for (const StoredSchedule& schedule : *schedules) {
    if (present == nullptr || schedule.agent.empty()) continue;
    const auto create = load_creation(*present, schedule.name);
    if (create && create->agent == schedule.agent) put_creation(backup, schedule.name, *create);
  }
  return {};
}

}  // namespace berth::daemon
