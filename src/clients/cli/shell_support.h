// What is derived from the command table for the shell: completions and the manual page.
#pragma once

#include <string>
#include <vector>

namespace berth::cli {

// One to a line. `words` follow "berth", and the last is being typed. It starts no daemon.
std::string complete(std::vector<std::string> words);

std::string render_manual();

}  // namespace berth::cli
