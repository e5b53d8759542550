#include "core/rules.h"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <filesystem>

#include "base/text.h"

namespace berth::core {
namespace {

enum class Match : std::uint8_t { no, maybe, yes };

std::vector<std::string> split(std::string_view text, std::string_view separators) {
  std::vector<std::string> parts;
  while (!text.empty()) {
    const std::string_view part = text.substr(0, text.find_first_of(separators));
    if (!part.empty()) parts.emplace_back(part);
    text.remove_prefix(std::min(text.size(), part.size() + 1));
  }
  return parts;
}

std::string absolute(const Matter& matter, const std::string& path) {
  return (std::filesystem::path(matter.cwd) / path).lexically_normal();
}

Match match_words(const Rule& rule, const std::vector<Word>& words) {
  const std::vector<std::string> wanted = split(rule.command, " \t");
  const bool allows = rule.decision == Approvals::allow;
  const auto name = [&](const std::string& path) {
    return allows ? path : path.substr(path.rfind('/') + 1);
  };
  if (wanted.empty() || (!words[0].is_open && name(words[0].text) != name(wanted[0])))
    return Match::no;
  // Options may stand between its words, as in `git -C sub push`.
  bool is_start = true;
  std::size_t found = 0;
  for (const Word& word : words) {
    if (word.is_open) return Match::maybe;
    if (found > 0 && word.text != wanted[found]) {
      is_start = false;
    } else if (++found == wanted.size()) {
      return is_start ? Match::yes : Match::maybe;
    }
  }
  return Match::no;
}

// The strongest of the rules that fit. One that only may fit, and would not allow, asks.
template <class Matches>
Finding find(const std::vector<Rule>& rules, std::string subject, Matches matches) {
  Finding finding{std::move(subject), Approvals::ask, "", "no rule allows it"};
  int strongest = 0;
  for (const Rule& rule : rules) {
    const Match match = matches(rule);
    const bool allows = rule.decision == Approvals::allow;
    if (match == Match::no || (match == Match::maybe && allows)) continue;
    const int strength = allows                            ? 1
                         : match == Match::maybe           ? 2
                         : rule.decision == Approvals::ask ? 3
                                                           : 4;
    if (strength <= strongest) continue;
    strongest = strength;
    finding.decision = match == Match::yes ? rule.decision : Approvals::ask;
    finding.rule = api::label_of(rule);
    finding.why = match == Match::yes ? "" : "it may be what the rule names";
  }
  return finding;
}

Finding find_command(const std::vector<Rule>& rules, const Matter& matter,
                     const std::vector<Word>& words) {
  std::string subject;
  for (const Word& word : words) subject += (subject.empty() ? "" : " ") + word.text;
  return find(rules, headline(subject, kMaxQuotedBytes), [&](const Rule& rule) {
    if (rule.path.empty()) return match_words(rule, words);
    const auto names_it = [&](const Word& word) {
      const bool is_home =
          word.is_open && word.text.starts_with("~/") && rule.path.starts_with("~/");
      return covers_path(rule,
                         is_home ? rule.folder + word.text.substr(1) : absolute(matter, word.text));
    };
    return std::any_of(words.begin() + 1, words.end(), names_it) ? Match::maybe : Match::no;
  });
}

Finding find_path(const std::vector<Rule>& rules, const std::string& path) {
  return find(rules, path,
              [&](const Rule& rule) { return covers_path(rule, path) ? Match::yes : Match::no; });
}

bool objects(const Finding& finding) {
  return finding.decision != Approvals::allow && !finding.rule.empty();
}

}  // namespace

bool covers_path(const Rule& rule, const std::string& path) {
  std::string_view pattern = rule.path;
  const std::string start =
      pattern.starts_with('/') || rule.folder == "/" ? "/" : rule.folder + "/";
  if (pattern.empty() || !path.starts_with(start)) return false;
  const bool is_anchored = pattern.find('/') < pattern.size() - 1;
  if (pattern.starts_with("~/") || pattern.starts_with("./")) pattern.remove_prefix(2);
  std::vector<std::string> parts = split(pattern, "/");
  if (!is_anchored) parts.insert(parts.begin(), "**");
  parts.emplace_back("**");  // A folder stands for all in it.
  const int flags = rule.decision == Approvals::allow ? FNM_PERIOD : 0;
  const std::vector<std::string> names = split(std::string_view(path).substr(start.size()), "/");
  // Whether the parts so far match that many names.
  std::vector<bool> reached(names.size() + 1);
  reached[0] = true;
  for (const std::string& part : parts) {
    std::vector<bool> next = part == "**" ? reached : std::vector<bool>(reached.size());
    for (std::size_t at = 0; at < names.size(); ++at) {
      if ((part == "**" ? next : reached)[at] &&
          ::fnmatch(part.c_str(), names[at].c_str(), flags) == 0)
        next[at + 1] = true;
    }
    reached = std::move(next);
  }
  return reached.back();
}

bool needs_script(const std::vector<Rule>& rules, const Matter& matter) {
  return !matter.command.empty() &&
         std::ranges::any_of(rules, [](const Rule& rule) { return rule.tool.empty(); });
}

Ruling judge(const std::vector<Rule>& rules, const Matter& matter, const Script& script) {
  Ruling ruling{{headline(matter.command, kMaxQuotedBytes)}};
  std::vector<Finding>& parts = ruling.parts;
  // What may count against it, and never for it.
  const auto add_objection = [&](Finding finding) {
    if (objects(finding)) parts.push_back(std::move(finding));
  };
  for (const Invocation& command : script.commands) {
    Finding finding = find_command(rules, matter, command.words);
    command.is_guess ? add_objection(std::move(finding)) : parts.push_back(std::move(finding));
  }
  for (const std::string& file : script.files)
    add_objection(find_path(rules, absolute(matter, file)));
  for (const std::string& path : matter.paths)
    matter.is_only_paths ? parts.push_back(find_path(rules, path))
                         : add_objection(find_path(rules, path));
  const Finding tool = find(rules, matter.tool, [&](const Rule& rule) {
    return !rule.tool.empty() && !matter.tool.empty() &&
                   ::fnmatch(rule.tool.c_str(), matter.tool.c_str(), 0) == 0
               ? Match::yes
               : Match::no;
  });
  parts.empty() && matter.command.empty() && !matter.tool.empty() ? parts.push_back(tool)
                                                                  : add_objection(tool);

  const auto strength = [](const Finding& part) {
    return part.decision == Approvals::deny  ? 3
           : objects(part)                   ? 2
           : part.decision == Approvals::ask ? 1
                                             : 0;
  };
  const auto strongest = std::ranges::max_element(parts, {}, strength);
  const std::string& doubt = script.doubt.empty() ? matter.excess : script.doubt;
  if (strongest != parts.end() && objects(*strongest)) {
    ruling.decision = strongest->decision;
    ruling.rule = strongest->rule;
    ruling.why = strongest->why.empty() || doubt.empty() ? strongest->why : doubt;
  } else if (parts.empty() || strength(*strongest) > 0 || !doubt.empty()) {
    ruling.why = !doubt.empty()  ? doubt
                 : parts.empty() ? "no rule allows it"
                                 : "no rule allows " + strongest->subject;
  } else {
    ruling.decision = Approvals::allow;
    std::vector<std::string> labels;
    for (const Finding& part : parts) {
      if (std::ranges::count(labels, part.rule) == 0) labels.push_back(part.rule);
    }
    ruling.rule = some_of(labels);
  }
  return ruling;
}

}  // namespace berth::core
