#include "models/decoder.h"

#include "base/text.h"

namespace berth::models {

Decoder::Decoder(OnDelta on_delta)
    : on_delta_(std::move(on_delta)), events_([this](std::string_view type, std::string_view data) {
        streaming_ = true;
        take_text(type, data);
      }) {}

Flow Decoder::feed(std::string_view bytes) {
  if (flow_ != Flow::more) return flow_;
  body_bytes_ += bytes.size();
  const bool fits = body_bytes_ <= kMaxBodyBytes && events_.feed(bytes);
  // Content-Type is no guide: servers send streams as JSON, and JSON as streams.
  if (!streaming_) whole_ += bytes;
  if (!fits || whole_.size() > kMaxEventBytes) abort(End::oversize, "");
  return flow_;
}

Draft Decoder::finish() {
  if (flow_ == Flow::more) {
    const End before = draft_.end;
    events_.finish();
    // A last event that does not parse was cut short.
    if (draft_.end == End::malformed) draft_.end = before;
  }
  if (!streaming_ && !trim(whole_).starts_with(':')) take_text("", whole_);
  return std::move(draft_);
}

void Decoder::take_text(std::string_view type, std::string_view text) {
  text = trim(text);
  if (flow_ != Flow::more || text.empty() || type == "ping") return;
  if (text == "[DONE]") return close();
  if (type == "error") return abort(End::error, text);
  if (const auto value = parse_json(text)) return take_value(type, *value);
  // Some servers leave out the blank line between events.
  const auto lines = split_lines(text);
  if (lines.size() == 1 || !parse_json(lines.front())) return abort(End::malformed, text);
  for (const std::string_view line : lines) take_text(type, line);
}

void Decoder::take_value(std::string_view type, View value) {
  const View error = value.at(0) ? value.at(0)["error"] : value["error"];
  if (!error.text().empty() || !error.object().empty() || value["object"].text() == "error") {
    return abort(End::error, print_json(value.json()));
  }
  if (value["type"] || type.empty() || !value.is_object()) return take(value);
  // Gateways may name an event only in its `event` field.
  Json named = value.json();
  named.get_object()["type"] = type;
  take(named);
}

Block* Decoder::add_block(BlockKind kind) {
  if (draft_.blocks.size() < kMaxBlocks) return &draft_.blocks.emplace_back(Block{.kind = kind});
  abort(End::oversize, "");
  return nullptr;
}

void Decoder::extend(Block& block, std::string_view text) {
  block.text += text;
  if (on_delta_ && !text.empty() && block.kind != BlockKind::call) on_delta_(block.kind, text);
}

void Decoder::close() {
  if (draft_.end == End::cut) draft_.end = End::done;
  if (flow_ == Flow::more) flow_ = Flow::enough;
}

void Decoder::abort(End end, std::string_view detail) {
  if (flow_ != Flow::more) return;
  draft_.end = end;
  draft_.detail = detail;
  flow_ = Flow::abort;
}

std::optional<std::int64_t> Decoder::tokens(View value) {
  constexpr std::int64_t kMaxTokens = 1'000'000'000'000;
  const auto count = value.integer();
  return count >= 0 && count <= kMaxTokens ? count : std::nullopt;
}

}  // namespace berth::models
