// How one agent keeps conversations in its home. homes.h has the contracts.
#pragma once

#include <string>
#include <vector>

#include "homes/homes.h"

namespace berth::homes {

// A file that holds a conversation's newest records.
struct Stored {
  std::string conversation;
  std::string path;
};

// The functions get only ids that are safe as a file's name.
struct Layout {
  const char* variable;  // Names the home.
  const char* folder;    // The home otherwise, in HOME.
  std::vector<Stored> (*all)(const std::string& home);
  // Empty if there is none.
  std::string (*find)(const std::string& home, const std::string& conversation);
  // Its folder and first message, if it is one to list.
  Listed (*peek)(const Stored& stored);
  // One for each, and empty where there is none.
  std::vector<std::string> (*titles)(const std::string& home, const std::vector<Stored>& stored);
  Result<Conversation> (*read)(const std::string& home, const Stored& stored);
  bool (*is_in_use)(const std::string& home, const std::string& conversation);
  Result<> (*carry)(const Stored& stored, const std::string& from, const std::string& to);
  std::vector<std::string> (*open_arguments)(const Opening& opening);
};

extern const Layout kClaude;
extern const Layout kCodex;
extern const Layout kCopilot;

}  // namespace berth::homes
