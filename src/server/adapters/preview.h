// Some agents ask for a change without saying what is there now: a "new" file may replace one, and
// an edit may come with no place. This holds an approval against the files, so that it shows both.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "core/agent.h"

namespace berth::adapters {

struct FileFacts {
  std::string real_path;  // With its links resolved.
  bool exists = false;
  std::optional<std::string> content;  // Unless it is too large, unreadable or no regular file.
};

// The daemon's, since adapters do no I/O.
using LookAtFile = std::function<FileFacts(const std::string& path, std::size_t max_bytes)>;

// `changes` are those that the ask would show. An entry with `replacements`, each `{old, new,
// all}`, gets the diff that they lead to.
void preview(core::AskRaised& ask, View changes, const std::string& cwd, const LookAtFile& look);

}  // namespace berth::adapters
