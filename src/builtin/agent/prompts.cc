#include "agent/prompts.h"

#include <fmt/format.h>

#include <filesystem>

#include "agent/context.h"
#include "base/limits.h"
#include "base/text.h"
#include "io/file.h"

namespace berth::builtin {
namespace {

namespace fs = std::filesystem;
using models::BlockKind;
using models::Role;

constexpr std::size_t kMaxGuideBytes = 64 * kKiB;
constexpr std::size_t kMaxGuideFileBytes = 4 * kMiB;
constexpr std::size_t kMaxQuotedToolBytes = 2000;

constexpr std::string_view kRole =
    "You are a coding agent. You work in the user's folder with the tools that you are given.\n"
    "Read code before you change it, keep to its conventions, and change only what the task needs. "
    "Check your work by running it. Say plainly what you did, and what you did not do or verify.\n"
    "Some calls wait for the user's approval. If one is denied, do not try to get round that.\n";
constexpr std::string_view kPlanning =
    "\nYou are in plan mode: you can read and search, and change nothing. Reply with a plan.\n";
constexpr std::string_view kAutopilot =
    "\nYou are on autopilot: work on until the task is done, then call task_finish.\n";
constexpr std::string_view kErrand =
    "\nAnother agent gave you this task, and sees only your last message. Make that your report.\n";

std::string guide_at(const fs::path& path) {
  if (!io::is_file(path)) return "";
  const auto text = io::read_file(path, kMaxGuideFileBytes);
  return fmt::format(
      "\n# Instructions from {}\n{}\n", path.string(),
      text ? cut(repair_utf8(*text), kMaxGuideBytes) : "It is unreadable: " + text.error().message);
}

std::string project_guides(const std::string& cwd) {
  std::error_code ignored;
  std::vector<fs::path> folders{fs::weakly_canonical(cwd, ignored)};
  while (!io::exists(folders.back() / ".git") && folders.back().has_relative_path()) {
    folders.push_back(folders.back().parent_path());
  }
  if (!io::exists(folders.back() / ".git")) folders.resize(1);
  const std::string root = (folders.back() / "").string();
  std::string guides;
  for (const fs::path& folder : folders) {
    // Nobody has approved of reading what a link out of the project leads to.
    const fs::path path = fs::canonical(folder / "AGENTS.md", ignored);
    if (path.string().starts_with(root)) guides.insert(0, guide_at(path));
  }
  return guides;
}

}  // namespace

std::string system_prompt(const Briefing& briefing) {
  std::string prompt = fmt::format("{}The folder is {}.\n", kRole, briefing.cwd);
  prompt += guide_at(briefing.home + "/AGENTS.md") + project_guides(briefing.cwd);
  if (!briefing.instructions.empty()) prompt += fmt::format("\n{}\n", briefing.instructions);
  if (briefing.mode == Mode::plan) prompt += kPlanning;
  if (briefing.mode == Mode::autopilot && !briefing.is_subagent) prompt += kAutopilot;
  if (briefing.is_subagent) prompt += kErrand;
  return prompt;
}

std::string transcript(std::span<const models::Message> messages, std::size_t max_bytes) {
  std::string text;
  for (const models::Message& message : messages) {
    text += fmt::format("\n[{}]\n", name_of(message.role));
    for (const models::Block& block : message.blocks) {
      if (block.kind == BlockKind::image) text += "(an image)\n";
      if (block.kind == BlockKind::call) {
        text += fmt::format("(calls {} {})\n", block.name, cut(block.text, kMaxQuotedToolBytes));
      }
      if (block.kind != BlockKind::text) continue;
      text +=
          (message.role == Role::tool ? cut(block.text, kMaxQuotedToolBytes) : block.text) + '\n';
    }
  }
  if (text.size() <= max_bytes) return text;
  const std::size_t head = max_bytes / 4;
  const std::size_t tail = prefix_within(text, text.size() - (max_bytes - head)).size();
  return fmt::format("{}\n(a part is left out)\n{}", prefix_within(text, head), text.substr(tail));
}

models::Message after_compaction(std::string_view summary, std::span<const models::Block> request) {
  models::Message message = text_message(
      Role::user, fmt::format("The conversation so far, in summary:\n\n{}\n\nGo on from there.{}",
                              summary, request.empty() ? "" : " The user's latest request was:"));
  message.blocks.insert(message.blocks.end(), request.begin(), request.end());
  return message;
}

}  // namespace berth::builtin
