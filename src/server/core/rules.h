// What the user's rules make of an approval. Deny beats ask, which beats allow.
#pragma once

#include "core/script.h"
#include "core/types.h"

namespace berth::core {

// An approval, as far as rules look at it. Its paths are absolute.
struct Matter {
  std::string command;
  std::string cwd;
  std::string tool;
  std::vector<std::string> paths;
  bool is_only_paths = false;  // It reads or changes those, and does nothing else.
  std::string excess;          // What it allows that no rule can name.
};
BOOST_DESCRIBE_STRUCT(Matter, (), (command, cwd, tool, paths, is_only_paths, excess))

// Whether `judge` needs the script of its command.
bool needs_script(const std::vector<Rule>& rules, const Matter& matter);

// Its decision is `ask` with a `rule` where a person must answer, and with none where the rules
// leave it to the session's policy.
Ruling judge(const std::vector<Rule>& rules, const Matter& matter, const Script& script);

// A pattern of .gitignore's kind. For a rule that allows, no wildcard matches a leading dot.
bool covers_path(const Rule& rule, const std::string& path);

}  // namespace berth::core
