#include "views/rewind.h"

#include <fmt/format.h>

#include <algorithm>

namespace berth::views {
namespace {

std::string render_path(const Style& style, const api::RestoredPath& one) {
  if (one.action == api::PathAction::none) {
    return style.paint(Ink::yellow, fmt::format("  not restored: {}: {}", one_line(one.path),
                                                one_line(one.reason))) +
           "\n";
  }
  return fmt::format("  {:6} {}{}\n", name_of(one.action), one_line(one.path),
                     one.disputed ? style.paint(Ink::red, "  (somebody else has changed it)") : "");
}

}  // namespace

bool needs_force(const api::Rewound& preview) {
  return std::ranges::any_of(preview.paths, &api::RestoredPath::disputed);
}

std::string render_rewind(const Style& style, const api::Rewound& rewind, bool is_done) {
  std::string text = style.paint(Ink::bold, api::tell_of(rewind, rewind.turns, is_done)) + "\n";
  for (const api::RestoredPath& one : rewind.paths) text += render_path(style, one);
  if (rewind.more > 0) text += fmt::format("  and {} more\n", rewind.more);
  return rewind.files && rewind.paths.empty() ? text + "  No file changes.\n" : text;
}

}  // namespace berth::views
