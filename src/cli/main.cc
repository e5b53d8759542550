#include <fmt/format.h>

#include <algorithm>
#include <exception>
#include <string>
#include <vector>

#include "cli/context.h"
#include "cli/help.h"
#include "cli/parse.h"
#include "rpc/message.h"

namespace berth::cli {
namespace {

using Words = std::vector<std::string>;

// Also for a command line that cannot be parsed.
bool has_flag(const Words& words, std::string_view flag) {
  const auto end = std::ranges::find(words, "--");
  return std::find(words.begin(), end, flag) != end;
}

// Removes the first word that is no option.
std::string take_command_name(Words& words) {
  const auto found = std::ranges::find_if(words, [](auto& word) { return !word.starts_with('-'); });
  if (found == words.end()) return "";
  std::string name = std::move(*found);
  words.erase(found);
  return name;
}

Result<Exit> run_without_command(const Words& words, Console& console) {
  for (const std::string& word : words) {
    if (word == "--help" || word == "-h" || word == "--version" || word == "--json") continue;
    return usage_error(fmt::format("there is no option {}; see `berth --help`", word));
  }
  if (!has_flag(words, "--version")) {
    console.print(render_overview(console.out_style()));
  } else if (has_flag(words, "--json")) {
    console.print_line_of(Json(Object{{"version", BERTH_VERSION}}));
  } else {
    console.print("berth " BERTH_VERSION "\n");
  }
  return Exit::done;
}

Result<Exit> dispatch(Words words, Console& console) {
  std::string name = take_command_name(words);
  if (name == "help") {
    name = take_command_name(words);
    words = {"--help"};
  }
  if (name.empty()) return run_without_command(words, console);
  const Command* command = find_command(name);
  if (command == nullptr) {
    return usage_error(fmt::format("there is no command \"{}\"; see `berth --help`", name));
  }
  auto outcome =
      parse(*command, std::move(words)).and_then([&](Arguments arguments) -> Result<Exit> {
        if (arguments.has("--help")) {
          console.print(render_help(console.out_style(), *command));
          return Exit::done;
        }
        Context context(std::move(arguments), console);
        return command->run(context);
      });
  if (!outcome && exit_for_error(outcome.error()) == Exit::usage) {
    outcome.error().message += fmt::format("; see `berth {} --help`", name);
  }
  return outcome;
}

std::string render_error(const Style& style, const Error& error) {
  // It can hold an agent's words, so its further lines are quoted.
  const std::string_view message = error.message;
  const std::size_t end = std::min(message.find('\n'), message.size());
  return style.paint(Ink::red, "berth: ") + one_line(message.substr(0, end)) + "\n" +
         style.quote(message.substr(std::min(end + 1, message.size())));
}

Exit run(const Words& words) {
  Console console;
  Result<Exit> outcome;
  try {
    outcome = dispatch(words, console);
  } catch (const std::exception& exception) {
    outcome = fail(ErrorKind::internal, fmt::format("internal error: {}", exception.what()));
  }
  if (const auto flushed = console.flush(); outcome && !flushed) outcome = fail(flushed.error());
  if (outcome) return *outcome;
  if (has_flag(words, "--json")) {
    const Object response = rpc::error_response(nullptr, outcome.error());
    console.tell(print_json(Object{{"error", response.at("error")}}) + "\n");
  } else {
    console.tell(render_error(console.err_style(), outcome.error()));
  }
  return exit_for_error(outcome.error());
}

}  // namespace
}  // namespace berth::cli

int main(int argc, char** argv) {
  return static_cast<int>(berth::cli::run({argv + std::min(argc, 1), argv + argc}));
}
