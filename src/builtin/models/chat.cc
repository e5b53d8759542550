// OpenAI's chat completions, as OpenAI sends them and as compatible servers bend them.

#include <fmt/format.h>

#include "base/text.h"
#include "models/protocols.h"

namespace berth::models {
namespace {

Object text_part(std::string_view text) { return {{"type", "text"}, {"text", text}}; }

void add_images(const Message& message, Array& parts) {
  for (const Block& block : message.blocks) {
    if (block.kind != BlockKind::image) continue;
    if (message.role == Role::tool) {
      parts.push_back(text_part("An image from the tool call " + safe_id(message.call)));
    }
    const std::string url = fmt::format("data:{};base64,{}", block.media_type, block.text);
    parts.push_back(Object{{"type", "image_url"}, {"image_url", Object{{"url", url}}}});
  }
}

void add_user(const Message& message, Array& messages) {
  const std::string text = text_of(message);
  Array parts;
  add_images(message, parts);
  if (!parts.empty()) {
    if (!text.empty()) parts.insert(parts.begin(), text_part(text));
    messages.push_back(Object{{"role", "user"}, {"content", std::move(parts)}});
  } else if (!text.empty()) {
    // A plain string, since not every server takes parts.
    messages.push_back(Object{{"role", "user"}, {"content", text}});
  }
}

void add_assistant(const Message& message, bool own, Array& messages) {
  const std::string text = text_of(message);
  Object entry{{"role", "assistant"}, {"content", text}};
  Array calls;
  std::string reasoning;
  for (const Block& block : message.blocks) {
    if (block.kind == BlockKind::call) {
      const Object function{{"name", safe_name(block.name)},
                            {"arguments", print_json(arguments_of(block))}};
      Object call = own ? block.opaque : Object();
      merge(call, {{"id", safe_id(block.id)}, {"type", "function"}, {"function", function}});
      calls.push_back(std::move(call));
    } else if (block.kind == BlockKind::thinking && own) {
      // DeepSeek refuses a history without the first, and OpenRouter needs the second.
      if (block.opaque.contains("reasoning_content")) reasoning += block.text;
      if (const Json* details = block.opaque.if_contains("reasoning_details")) {
        entry["reasoning_details"] = *details;
      }
    }
  }
  if (text.empty() && calls.empty()) return;
  put(entry, "reasoning_content", std::string_view(reasoning));
  if (!calls.empty()) entry["tool_calls"] = std::move(calls);
  messages.push_back(std::move(entry));
}

Array messages_of(const Request& request, const Provider& provider, const Extras& extras) {
  Array messages;
  if (!request.system.empty()) {
    messages.push_back(Object{{"role", "system"}, {"content", request.system}});
  }
  // A tool message cannot hold images, so they follow the last result in the user's name.
  Array images;
  const auto flush_images = [&] {
    if (images.empty()) return;
    messages.push_back(Object{{"role", "user"}, {"content", std::exchange(images, {})}});
  };
  for (const Message& message : request.messages) {
    if (message.role == Role::tool) {
      const std::string text = text_of(message);
      messages.push_back(Object{{"role", "tool"},
                                {"tool_call_id", safe_id(message.call)},
                                {"content", text.empty() ? "(no text)" : text}});
      add_images(message, images);
      continue;
    }
    flush_images();
    if (message.role == Role::user) {
      add_user(message, messages);
    } else {
      add_assistant(message, message.model == provider.name, messages);
    }
  }
  flush_images();
  if (!extras.contains("reasoning_content")) {
    for (Json& message : messages) message.get_object().erase("reasoning_content");
  }
  return messages;
}

class ChatDecoder final : public Decoder {
 public:
  using Decoder::Decoder;

 private:
  struct Call {
    std::optional<std::int64_t> index;
    std::size_t block = 0;
  };

  void take(View chunk) override {
    take_usage(chunk["usage"] ? chunk["usage"] : chunk["x_groq"]["usage"]);
    const View choice = chunk["choices"].at(0);
    if (choice["error"]) return abort(End::error, print_json(choice.json()));
    const bool whole = !choice["delta"] && choice["message"];
    const View delta = choice[whole ? "message" : "delta"];
    take_reasoning(delta);
    take_content(delta["content"]);
    if (!delta["refusal"].text().empty()) {
      append(BlockKind::text, delta["refusal"].text());
      refused_ = true;
    }
    for (const View call : delta["tool_calls"].items()) take_call(call, whole);
    if (draft_.end == End::oversize) return;

    const std::string reason = to_lower(choice["finish_reason"].text());
    if (is_one_of(reason, {"error", "abort", "insufficient_system_resource"}) ||
        contains(reason, "malformed_function_call")) {
      abort(End::error, "its finish reason was " + reason);
    } else if (is_one_of(reason, {"length", "max_tokens", "model_length"})) {
      draft_.end = End::length;
    } else if (refused_ || reason.starts_with("content_filter")) {
      draft_.end = End::refused;
    } else if ((whole || !reason.empty()) && draft_.end == End::cut) {
      // Whether there are calls is not read from the reason, which is often "stop" with them.
      draft_.end = End::done;
    }
  }

  // Some servers send a running total with every chunk.
  void take_usage(View usage) {
    if (!usage["prompt_tokens"] && !usage["completion_tokens"]) return;
    const auto cached = tokens(usage["prompt_tokens_details"]["cached_tokens"]);
    draft_.usage = {
        .input_tokens = tokens(usage["prompt_tokens"]),
        .cached_input_tokens = cached ? cached : tokens(usage["prompt_cache_hit_tokens"]),
        .output_tokens = tokens(usage["completion_tokens"]),
        .reasoning_tokens = tokens(usage["completion_tokens_details"]["reasoning_tokens"]),
        .cost_usd = usage["cost"].number()};
  }

  // The protocol has one text and one reasoning, however their pieces interleave.
  Block* block_of(BlockKind kind) {
    for (Block& block : draft_.blocks) {
      if (block.kind == kind) return &block;
    }
    return add_block(kind);
  }

  Block* append(BlockKind kind, std::string_view text) {
    Block* block = text.empty() ? nullptr : block_of(kind);
    if (block != nullptr) extend(*block, text);
    return block;
  }

  void take_content(View content) {
    append(BlockKind::text, content.text());
    // Mistral sends parts.
    for (const View part : content.items()) {
      append(BlockKind::text, part["text"].text());
      for (const View thought : part["thinking"].items()) {
        append(BlockKind::thinking, thought["text"].text());
      }
    }
  }

  void take_reasoning(View delta) {
    // A server that sends both names sends the same text in them.
    if (Block* block = append(BlockKind::thinking, delta["reasoning_content"].text())) {
      block->opaque["reasoning_content"] = true;
    } else {
      append(BlockKind::thinking, delta["reasoning"].text());
    }
    for (const View piece : delta["reasoning_details"].items()) {
      Block* block = block_of(BlockKind::thinking);
      if (block == nullptr) return;
      Json& details = block->opaque["reasoning_details"];
      join_detail(details.is_array() ? details.get_array() : details.emplace_array(), piece);
    }
  }

  static void join_detail(Array& details, View piece) {
    const View last = details.empty() ? View() : View(details.back());
    const bool continues = last["type"].text() == piece["type"].text() &&
                           last["index"].json() == piece["index"].json() &&
                           is_one_of(last["type"].text(), {"reasoning.text", "reasoning.summary"});
    if (!continues) return void(details.push_back(piece.json()));
    for (const auto& member : piece.object()) {
      const View value = member.value();
      Json& into = details.back().get_object()[member.key()];
      if (is_one_of(member.key(), {"text", "summary"}) && into.is_string()) {
        into.get_string().append(value.text());
      } else if (value && (!value.is_string() || !value.text().empty())) {
        into = value.json();
      }
    }
  }

  // The call that a piece continues. Indexes may be missing or all 0, and ids missing, repeated or
  // new in every piece. So a piece begins a call if it has a new index, or a name and either a new
  // id or a predecessor whose arguments are complete.
  Block* continued_by(View piece) {
    const auto index = piece["index"].integer();
    const std::string_view id = piece["id"].text();
    const std::string_view name = piece["function"]["name"].text();
    const auto newest = [&](const auto& fits) -> Block* {
      const auto call = std::find_if(calls_.rbegin(), calls_.rend(), fits);
      return call == calls_.rend() ? nullptr : &draft_.blocks[call->block];
    };
    const auto at_index = [&](const Call& call) { return !index || call.index == index; };
    Block* block = newest([&](const Call& call) {
      return at_index(call) && !id.empty() && draft_.blocks[call.block].id == id;
    });
    if (block == nullptr) block = newest(at_index);
    if (block == nullptr || name.empty() || block->name.empty()) return block;
    if (name != block->name || (!id.empty() && !block->id.empty() && id != block->id))
      return nullptr;
    const View arguments = piece["function"]["arguments"];
    const bool opens = arguments.is_object() || trim(arguments.text()).starts_with('{');
    return opens && trim(block->text).ends_with('}') && parse_json(block->text) ? nullptr : block;
  }

  void take_call(View piece, bool whole) {
    Block* block = whole ? nullptr : continued_by(piece);
    if (block == nullptr) {
      block = add_block(BlockKind::call);
      if (block == nullptr) return;
      calls_.push_back({piece["index"].integer(), draft_.blocks.size() - 1});
    }
    if (block->id.empty()) block->id = piece["id"].text();
    if (block->name.empty()) block->name = piece["function"]["name"].text();
    const View arguments = piece["function"]["arguments"];
    if (arguments.is_object()) {
      block->text = print_json(arguments.json());
    } else {
      // Some servers open a call with empty arguments, and then stream the real ones.
      if (block->text == "{}" && arguments.text().starts_with('{')) block->text.clear();
      extend(*block, arguments.text());
    }
    // Gemini's signature, without which it refuses the next request.
    put(block->opaque, "extra_content", piece["extra_content"]);
  }

  std::vector<Call> calls_;
  bool refused_ = false;
};

}  // namespace

Extras chat_extras() { return {"stream_options", "reasoning_content", "max_completion_tokens"}; }

Object chat_body(const Request& request, const Provider& provider, const Extras& extras) {
  Object body{{"model", provider.sent_model}, {"stream", true}};
  body["messages"] = messages_of(request, provider, extras);
  if (extras.contains("stream_options")) body["stream_options"] = Object{{"include_usage", true}};
  put(body, "reasoning_effort", std::string_view(request.effort));
  if (provider.output_tokens) {
    const bool current = extras.contains("max_completion_tokens");
    body[current ? "max_completion_tokens" : "max_tokens"] = *provider.output_tokens;
  }
  Array tools;
  for (const ToolSpec& tool : request.tools) {
    const Object function{
        {"name", tool.name}, {"description", tool.description}, {"parameters", tool.schema}};
    tools.push_back(Object{{"type", "function"}, {"function", function}});
  }
  if (!tools.empty()) body["tools"] = std::move(tools);
  return body;
}

std::unique_ptr<Decoder> chat_decoder(Decoder::OnDelta on_delta) {
  return std::make_unique<ChatDecoder>(std::move(on_delta));
}

}  // namespace berth::models
