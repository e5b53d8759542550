// A command line as rules see it: each command that it would run. No I/O.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/codec.h"
#include "base/limits.h"

namespace berth::core {

// A longer line is not understood.
inline constexpr std::size_t kMaxScriptBytes = 128 * kKiB;

struct Word {
  std::string text;
  bool is_open = false;  // The shell makes something else of it: any words, or none.
};
BOOST_DESCRIBE_STRUCT(Word, (), (text, is_open))

struct Invocation {
  std::vector<Word> words;
  bool is_guess = false;  // Another command may run it, or may not. No rule needs to allow it.
};
BOOST_DESCRIBE_STRUCT(Invocation, (), (words, is_guess))

struct Script {
  std::vector<Invocation> commands;
  std::vector<std::string> files;  // That it redirects to or from.
  std::string doubt;               // What it does beyond running those commands.
};
BOOST_DESCRIBE_STRUCT(Script, (), (commands, files, doubt))

// It may run anything.
Script not_understood(std::string why);

// `parse` gives the syntax tree of a line, as `shfmt --to-json` prints it.
using Parse = std::function<Result<Json>(std::string_view line)>;
Script script_of(std::string_view line, const Parse& parse);

}  // namespace berth::core
