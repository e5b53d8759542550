// What a process hands down to its children, besides its environment and folder.
#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace berth::io {

// By name: "umask", "nice", and the soft resource limits, such as "nofile", where -1 is none.
using Traits = std::map<std::string, std::int64_t>;

bool is_trait(const std::string& name, std::int64_t value);

// As far as they can be read.
Traits traits_of(int pid);

// Gives this process those that it is allowed to take. It does not allocate.
void take_traits(const Traits& traits);

// The names of those that a child of this process could not take, with commas between.
std::string traits_out_of_reach(const Traits& traits);

// Undoes what this process inherited, as far as it is allowed to.
void shed_traits();

}  // namespace berth::io
