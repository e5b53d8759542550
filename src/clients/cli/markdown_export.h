// A session as a Markdown document. Control characters are spelt out, as on a terminal.
#pragma once

#include <map>
#include <string>

#include "base/json.h"

namespace berth::cli {

class MarkdownExport {
 public:
  static std::string heading(View session);

  // Takes the session's events in order.
  std::string render(View event);
  // What has been streamed of items that are still open.
  std::string finish();

 private:
  std::string speaker(std::string_view name);
  std::string render_item(View event);

  std::string speaker_;
  std::map<std::string, std::string> messages_;  // That have not reached the agent.
  std::map<std::string, std::string> open_;      // The text of each text item.
};

}  // namespace berth::cli
