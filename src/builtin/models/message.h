// A conversation with a model, in no service's dialect. The built-in agent stores these as they are
// named here (see base/codec.h), so they only ever gain members.
#pragma once

#include <string>
#include <vector>

#include "base/codec.h"

namespace berth::models {

BOOST_DEFINE_ENUM_CLASS(Role, user, assistant, tool)
BOOST_DEFINE_ENUM_CLASS(BlockKind, text, thinking, image, call)

struct Block {
  BlockKind kind = BlockKind::text;
  // An image's bytes in base64, or a call's arguments as the model wrote them: perhaps no JSON.
  std::string text;
  std::string media_type;  // Of an image.
  std::string id;          // Of a call. Never empty, and unique in the conversation.
  std::string name;        // Of a call's tool.
  Object opaque;           // What the service wants back with it, such as a signature.
};
BOOST_DESCRIBE_STRUCT(Block, (), (kind, text, media_type, id, name, opaque))

// An assistant's message with calls is followed at once by one tool message for each, in order.
// Otherwise roles come in any order, and a message may be empty.
struct Message {
  Role role = Role::user;
  std::vector<Block> blocks;
  std::string model;    // That wrote an assistant's message. Only it gets `opaque` back.
  std::string call;     // That a tool message answers.
  bool failed = false;  // Of a tool message.
};
BOOST_DESCRIBE_STRUCT(Message, (), (role, blocks, model, call, failed))

// What a model is told of a tool.
struct ToolSpec {
  std::string name;  // 1 to 64 of A-Z a-z 0-9 _ -
  std::string description;
  Object schema;
};

}  // namespace berth::models
