#include <cstdio>
#include <string>
#include <vector>

#include "keeper.h"

int main(int argc, char** argv) {
  const std::vector<std::string> arguments(argv, argv + argc);
  if (arguments.size() == 2 && arguments[1] == "--version") {
    std::puts("berth-keeper " BERTH_VERSION);
    return 0;
  }
  if (arguments.size() != 4 || arguments[1] != "--state") {
    std::fputs("usage: berth-keeper --state DIR NAME\nberthd starts one for each agent.\n", stderr);
    return 2;
  }
  const auto kept =
      berth::keeper::inherit(arguments[2], arguments[3]).and_then(berth::keeper::keep);
  if (!kept) std::fprintf(stderr, "berth-keeper: %s\n", kept.error().message.c_str());
  return kept ? 0 : 1;
}
