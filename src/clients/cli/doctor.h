#pragma once

#include <cstdint>
#include <string>

#include "base/json.h"

namespace berth::cli {

struct Finding {
  std::string check;
  std::string status;  // ok, warning or problem.
  std::string detail;
  std::string remedy;
};

struct Login {
  bool has_logind = false;
  bool kills_processes = false;
  bool lingers = false;
  std::string cgroup;  // The daemon's.
};

// `kind` is as io::file_system_of gives it.
Finding check_file_system(const std::string& folder, std::uint32_t kind);

// Whether logging out would end the keepers.
Finding check_logout(const Login& login);

}  // namespace berth::cli
