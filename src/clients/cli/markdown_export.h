// A session as a Markdown document. Control characters are spelt out, as on a terminal.
#pragma once

#include <string>

#include "api/transcript.h"

namespace berth::cli {

class MarkdownExport {
 public:
  explicit MarkdownExport(View session) : session_(session) {}

  static std::string heading(View session);

  // Takes the session's events in order.
  std::string render(const api::Event& event);
  // What has been streamed of items that are still open.
  std::string finish();

 private:
  std::string speaker(std::string_view name);
  std::string render_item(const api::ItemEntry& item);

  View session_;
  api::Transcript transcript_;
  std::string speaker_;
};

}  // namespace berth::cli
