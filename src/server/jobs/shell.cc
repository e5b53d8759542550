#include "jobs/shell.h"

#include "io/run.h"
#include "io/sandbox.h"

namespace berth::daemon {

core::Script read_script(std::string_view line, const std::stop_token& stop) {
  constexpr Millis kMaxParsingMillis = 10'000;
  const auto shfmt = io::find_system_program("shfmt");
  if (!shfmt)
    return core::not_understood("berth reads commands with shfmt, which is not installed");
  return core::script_of(line, [&](std::string_view text) -> Result<Json> {
    const auto ran = io::run({.argv = {*shfmt, "--language-dialect=bash", "--to-json"},
                              .input = std::string(text),
                              .timeout = kMaxParsingMillis},
                             stop);
    BERTH_TRY(ran);
    return ran->code == 0 ? parse_json(ran->output) : fail(ErrorKind::invalid, ran->errors);
  });
}

}  // namespace berth::daemon
