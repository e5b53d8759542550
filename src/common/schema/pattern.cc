#include "schema/pattern.h"

#include <fmt/format.h>

#include <boost/regex.hpp>

#include "base/limits.h"

namespace berth {

constexpr std::size_t kMaxPatternBytes = 8 * kKiB;

struct Pattern::Compiled {
  boost::regex regex;
};

Result<Pattern> Pattern::parse(std::string_view source) {
  if (source.size() > kMaxPatternBytes) {
    return fail(ErrorKind::invalid,
                fmt::format("a pattern is at most {} bytes; shorten it", kMaxPatternBytes));
  }
  try {
    Pattern pattern;
    pattern.compiled_ = std::make_shared<Compiled>(
        Compiled{boost::regex(source.data(), source.data() + source.size(),
                              boost::regex::perl | boost::regex::no_mod_m)});
    return pattern;
  } catch (const std::runtime_error& error) {
    return fail(ErrorKind::invalid,
                fmt::format("the pattern is no regular expression: {}", error.what()));
  }
}

std::optional<bool> Pattern::is_in(std::string_view text) const {
  try {
    return boost::regex_search(text.data(), text.data() + text.size(), compiled_->regex);
  } catch (const std::runtime_error&) {
    return std::nullopt;
  }
}

}  // namespace berth
