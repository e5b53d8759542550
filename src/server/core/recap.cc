#include "core/recap.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <deque>

#include "base/limits.h"
#include "base/text.h"

namespace berth::core {
namespace {

constexpr std::size_t kMaxRecapBytes = 64 * kKiB;
constexpr std::size_t kMaxProseBytes = 8 * kKiB;
constexpr std::size_t kMaxOutputBytes = 512;

// Empty for what is not worth the room.
std::string retell(const PastEntry& entry) {
  if (!entry.kind) return "User: " + cut(entry.text, kMaxProseBytes);
  if (!entry.subagent.empty()) return "";
  if (entry.kind == ItemKind::text) return "Assistant: " + cut(entry.text, kMaxProseBytes);
  if (entry.kind != ItemKind::tool && entry.kind != ItemKind::file_change) return "";
  const Json* command = entry.fields.if_contains("command");
  const Json* what = command != nullptr ? command : entry.fields.if_contains("title");
  return fmt::format("Tool ({}): {}\n{}", name_of(entry.status),
                     what != nullptr ? cut(View(*what).text(), kMaxOutputBytes) : "",
                     cut(entry.text, kMaxOutputBytes));
}

}  // namespace

Recap recap_of(const std::vector<PastTurn>& turns) {
  std::string first;
  std::deque<std::string> rest;
  std::size_t bytes = 0;
  std::size_t left_out = 0;
  std::size_t shortened = 0;
  for (const PastTurn& turn : turns) {
    for (const PastEntry& entry : turn.entries) {
      std::string told = retell(entry);
      if (told.empty()) continue;
      if (entry.text.size() > (entry.kind.value_or(ItemKind::text) == ItemKind::text
                                   ? kMaxProseBytes
                                   : kMaxOutputBytes))
        ++shortened;
      bytes += told.size();
      (first.empty() ? first : rest.emplace_back()) = std::move(told);
      for (; bytes > kMaxRecapBytes; rest.pop_front(), ++left_out) bytes -= rest.front().size();
    }
  }
  if (first.empty()) return {};
  std::string lacks = "It leaves out reasoning, diffs, attachments and sub-agents' work";
  if (shortened > 0)
    lacks += fmt::format(", the end of {} long {}", shortened,
                         shortened == 1 ? "text or output" : "texts or outputs");
  if (left_out > 0)
    lacks += fmt::format(", and the {} entries after the first request, to fit {} KiB", left_out,
                         kMaxRecapBytes / kKiB);
  if (left_out > 0) rest.push_front(fmt::format("[{} entries are left out here.]", left_out));
  rest.push_front(std::move(first));
  return {
      fmt::format(
          "This conversation continues an earlier one. Its log follows, and then the user's next "
          "message.\n\n<log>\n{}\n</log>\n\n",
          fmt::join(rest, "\n\n")),
      lacks + "."};
}

}  // namespace berth::core
