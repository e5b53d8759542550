// A reviewer's comments on lines of a session's files, until they are sent.
#pragma once

#include "core/machine.h"

namespace berth::core {

inline constexpr std::size_t kMaxComments = 500;
inline constexpr std::size_t kMaxCommentsBytes = 512 * kKiB;

// Holds on to those lines of `file`, which is its whole text.
Result<Anchored> anchor(const AddComment& add, std::string_view file);
// Where its lines are in `file` now.
Comment locate(const Anchored& comment, std::string_view file);

Verdict on(Machine& self, const Anchored& comment, const std::string&);
Verdict on(Machine& self, const RemoveComment& remove, const std::string&);
Verdict on(Machine& self, const Located& located, const std::string& op);

}  // namespace berth::core
