// Regular expressions that are safe on a stranger's pattern and text. std::regex recurses once per
// character and has no bound on backtracking. This is the library berth_pattern.
#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "base/result.h"

namespace berth {

// Perl's syntax, on bytes. `^` and `$` match only at the ends of the text.
class Pattern {
 public:
  static Result<Pattern> parse(std::string_view source);

  // Whether it matches anywhere in `text`. Nothing if finding out takes too many steps.
  std::optional<bool> is_in(std::string_view text) const;

 private:
  struct Compiled;
  std::shared_ptr<const Compiled> compiled_;
};

}  // namespace berth
