#pragma once

#include <stop_token>

#include "core/script.h"

namespace berth::daemon {

// Has shfmt parse a command line. It blocks.
core::Script read_script(std::string_view line, const std::stop_token& stop);

}  // namespace berth::daemon
