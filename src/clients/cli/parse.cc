// The only file that includes CLI11, which is slow to compile.
#include "cli/parse.h"

#include <fmt/format.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <charconv>

#include "base/text.h"

namespace berth::cli {
namespace {

// About 30 years, so that no deadline overflows.
constexpr double kMaxSeconds = 1e9;

// CLI11 reads "[a,b]" as a list and "++" as a separator. A NUL, which no real argument has, hides
// them from it.
std::string shield(const std::string& word) {
  return word.starts_with('[') || word == "++" ? '\0' + word : word;
}

std::vector<std::string> unshield(std::vector<std::string> words) {
  for (std::string& word : words) std::erase(word, '\0');
  return words;
}

bool is_seconds(std::string_view text) {
  double seconds = -1;
  const char* end = std::from_chars(text.begin(), text.end(), seconds).ptr;
  return end == text.end() && seconds >= 0 && seconds <= kMaxSeconds;
}

Result<> check(const Arguments& arguments, std::string_view name,
               const std::vector<std::string_view>& choices, ValueKind kind = ValueKind::text) {
  if (!arguments.has(name)) return {};
  const std::string value = arguments.text(name);
  std::string expected;
  if (!choices.empty() && std::ranges::find(choices, value) == choices.end()) {
    expected = fmt::format("one of {}", fmt::join(choices, ", "));
  } else if (kind == ValueKind::count && to_integer(value).value_or(-1) < 0) {
    expected = "a whole number";
  } else if (kind == ValueKind::seconds && !is_seconds(value)) {
    expected = "a number of seconds";
  }
  if (expected.empty()) return {};
  return usage_error(fmt::format("{} must be {}, not \"{}\"", name, expected, value));
}

using Declared = std::map<std::string_view, const CLI::Option*>;

Declared declare(CLI::App& app, const Command& command) {
  Declared declared;
  app.set_help_flag("-h,--help");
  for (const Operand& operand : command.operands) {
    CLI::Option* added = app.add_option(std::string(operand.name));
    added->required(operand.arity == Arity::one || operand.arity == Arity::some);
    if (operand.arity == Arity::some || operand.arity == Arity::any) {
      added->expected(1, -1)->allow_extra_args();
    }
    declared[operand.name] = added;
  }
  for (const Option& option : command.options + common_options()) {
    const std::string name = option.letter.empty()
                                 ? std::string(option.name)
                                 : fmt::format("{},{}", option.letter, option.name);
    if (name == "--help") continue;
    CLI::Option* added =
        option.value.empty() ? app.add_flag(name)->disable_flag_override() : app.add_option(name);
    declared[option.name] = option.repeats ? added->take_all() : added;
  }
  return declared;
}

// Gives an option that may be bare an empty value: where none follows, or else `always`.
std::vector<std::string> with_bare_options(const Command& command, std::vector<std::string> words,
                                           bool always) {
  for (std::size_t at = 0; at < words.size() && words[at] != "--"; ++at) {
    const auto option = std::ranges::find(command.options, words[at], &Option::name);
    if (option == command.options.end() || !option->may_be_bare) continue;
    if (always || at + 1 == words.size() || words[at + 1].starts_with('-'))
      words[at].append({'=', '\0'});
  }
  return words;
}

Result<Arguments> parse_words(const Command& command, std::vector<std::string> words) {
  CLI::App app;
  const Declared declared = declare(app, command);
  std::ranges::transform(words, words.begin(), shield);
  for (std::string& word : words) {
    const bool is_option = declared.contains(std::string_view(word).substr(0, word.find('='))) ||
                           is_one_of(word, {"--", "-h", "--help"});
    if (command.takes_any_text && word.starts_with('-') && !is_option) word.insert(0, 1, '\0');
  }
  std::ranges::reverse(words);  // As CLI11 wants them.
  Arguments arguments;
  try {
    app.parse(words);
  } catch (const CLI::CallForHelp&) {
    arguments.values["--help"] = {};
    return arguments;
  } catch (const CLI::ParseError& error) {
    if (const auto extra = unshield(app.remaining()); !extra.empty()) {
      std::vector<std::string> options;
      for (const Option& option : command.options) options.emplace_back(option.name);
      return usage_error(fmt::format("{} does not take \"{}\"{}", command.name, extra.front(),
                                     did_you_mean(extra.front(), options)));
    }
    return usage_error(error.what());
  }
  for (const auto& [name, option] : declared) {
    if (option->count() > 0) arguments.values[name] = unshield(option->results());
  }
  for (const Operand& operand : command.operands) {
    BERTH_TRY(check(arguments, operand.name, operand.choices));
  }
  for (const Option& option : command.options) {
    if (!option.value.empty() && !option.repeats && arguments.all(option.name).size() > 1) {
      return usage_error(fmt::format("{} is given more than once", option.name));
    }
    BERTH_TRY(check(arguments, option.name, option.choices, option.kind));
  }
  return arguments;
}

}  // namespace

Result<Arguments> parse(const Command& command, const std::vector<std::string>& words) {
  auto arguments = parse_words(command, with_bare_options(command, words, false));
  if (arguments) return arguments;
  // The word after such an option may be an operand that is missing otherwise.
  auto other = parse_words(command, with_bare_options(command, words, true));
  return other ? other : arguments;
}

}  // namespace berth::cli
