// What an ask is about: how it is shown, and what counts as a repeat of it. Both come from the same
// fields, so that a grant covers what was shown. All that an approval allows is in its title and
// its detail, since every client shows those two.
#pragma once

#include <string>
#include <vector>

#include "core/agent.h"
#include "core/items.h"
#include "core/rules.h"

namespace berth::core {

class Subject {
 public:
  // `item` may be null. `folder` is the session's.
  Subject(const AskRaised& raised, const Item* item, std::string folder);

  View operator[](std::string_view field) const { return View(fields_)[field]; }

  // One line: the warnings, the agent's own title, and the folder unless it is the session's.
  std::string title() const;
  // The command and the diff, or else the tool's input and paths.
  std::string detail() const;
  // A fingerprint that a repeat shares: the same command, a change to the same files, or the same
  // tool with the same input.
  std::string grant() const;
  // That, in words.
  std::string repeats() const;
  Matter matter() const;

 private:
  // Relative inside the session's folder, and absolute elsewhere.
  std::string shown(std::string_view path) const;
  std::string real(std::string_view path) const;
  std::vector<std::string_view> paths() const;

  const AskRaised& raised_;
  Json fields_;
  std::string folder_;
};

}  // namespace berth::core
