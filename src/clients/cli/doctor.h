#pragma once

#include <cstdint>
#include <string>

#include "base/json.h"
#include "connection/login.h"

namespace berth::cli {

struct Finding {
  std::string check;
  std::string status;  // ok, warning or problem.
  std::string detail;
  std::string remedy;
};

// `kind` is as io::file_system_of gives it.
Finding check_file_system(const std::string& folder, std::uint32_t kind);

// Whether logging out would end the keepers of a daemon in that control group.
Finding check_logout(const client::Login& login, std::string_view cgroup);

}  // namespace berth::cli
