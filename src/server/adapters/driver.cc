#include "adapters/driver.h"

#include <fmt/format.h>

#include "adapters/faults.h"

namespace berth::adapters {
namespace {

constexpr std::size_t kUsualImprintBytes = 4 * kKiB;

// If a frame brought some text and nothing else.
const core::ItemDelta* lone_delta(const Output& out) {
  if (out.reports.size() != 1 || !out.frames.empty()) return nullptr;
  const auto* delta = std::get_if<core::ItemDelta>(out.reports.data());
  return delta != nullptr && !delta->text.empty() ? delta : nullptr;
}

bool continues(const core::ItemDelta& earlier, const core::ItemDelta& later) {
  return earlier.key == later.key && earlier.kind == later.kind &&
         earlier.subagent == later.subagent;
}

}  // namespace

// An exception is a bug of ours that this agent's output ran into. It costs this process alone.
template <class Work>
void Driver::guard(Time now, Work work) {
  try {
    work();
  } catch (const std::exception& exception) {
    session_.give_up({{core::Cause::internal,
                       fmt::format("berth could not handle this agent's output ({}); the next "
                                   "message resumes the conversation",
                                   exception.what())},
                      ErrorKind::internal},
                     now);
    session_.step().commands.clear();
  }
}

Result<> Driver::load(const Channel& channel, rpc::Position position) {
  numbered_ = channel.writes;
  carriers_ = channel.carriers;
  if (!channel.protocol) return {};
  framer_ = rpc::Framer(framing_of(*channel.protocol), position);
  sign_in_ = channel.sign_in;
  auto adapter = make_adapter(*channel.protocol, channel.adapter);
  BERTH_TRY(adapter);
  protocol_ = channel.protocol;
  adapter_ = std::move(*adapter);
  return {};
}

std::vector<std::string> Driver::start(Protocol protocol, const Launch& launch, std::string sign_in,
                                       Time now) {
  framer_ = rpc::Framer(framing_of(protocol));
  sign_in_ = std::move(sign_in);
  std::vector<std::string> arguments;
  guard(now, [&] {
    protocol_ = protocol;
    adapter_ = make_adapter(protocol).value();
    Output out;
    if (!launch.notice.empty()) out.report(core::Notice{launch.notice});
    arguments = adapter_->start(launch, out);
    pass_on(out, now);
  });
  return arguments;
}

void Driver::apply(const std::function<void(core::Session&)>& input, Time now) {
  input(session_);
  guard(now, [&] {
    Output out;
    pass_on(out, now);
  });
}

void Driver::receive(std::string_view bytes, Time now,
                     const std::function<void(std::uint64_t)>& before_frame) {
  const bool is_first = framer_.position().offset == 0 && framer_.unfinished() == 0;
  if (is_first && protocol_ && !rpc::may_begin_frame(framing_of(*protocol_), bytes))
    session_.note_stray(bytes);
  framer_.append(bytes);
  Run run;
  while (const auto frame = framer_.next()) {
    if (!adapter_ || session_.state().process.failure) continue;
    if (before_frame) before_frame(framer_.position().offset);
    guard(now, [&] { decode(*frame, run, now); });
  }
  guard(now, [&] { end_run(run, now); });
}

void Driver::gone(core::Gone gone, std::uint64_t written, Time now) {
  framer_.finish();
  receive({}, now);
  for (const auto& [message, write] : std::exchange(carriers_, {})) {
    if (write > written && !gone.lost) gone.unwritten.push_back(message);
  }
  protocol_.reset();
  adapter_.reset();
  framer_ = rpc::Framer();
  numbered_ = 0;
  writes_.clear();
  session_.gone(gone, now);
}

Channel Driver::channel() const {
  Channel channel = own_channel();
  if (adapter_) channel.adapter = adapter_->save();
  return channel;
}

Channel Driver::own_channel() const {
  return {.protocol = protocol_, .sign_in = sign_in_, .writes = numbered_, .carriers = carriers_};
}

std::string Driver::imprint() const {
  std::string out;
  out.reserve(kUsualImprintBytes);
  append_imprint(out, session_.state());
  append_imprint(out, own_channel());
  if (adapter_) adapter_->append_imprint(out);
  return out;
}

void Driver::decode(const rpc::Frame& frame, Run& run, Time now) {
  Output out;
  auto json = rpc::check_size(frame).and_then([&] { return parse_json(frame.text); });
  // A wrapper's banner or a terminal's escape may lack its end of line.
  if (const std::size_t start = frame.text.find("{\"");
      !json && json.error().kind != ErrorKind::too_large && start != std::string_view::npos &&
      !session_.state().process.was_ready)
    json = parse_json(frame.text.substr(start));
  if (json) adapter_->decode(*json, out);
  if (look_) preview_asks(out.reports);
  const core::ItemDelta* delta = lone_delta(out);
  if (delta != nullptr && run && continues(*run, *delta)) {
    run->text += delta->text;
    return;
  }
  end_run(run, now);
  if (delta != nullptr) run = core::ItemDelta{delta->key, delta->kind, "", delta->subagent};
  if (!json && json.error().kind == ErrorKind::too_large) session_.frame_too_large(now);
  pass_on(out, now);
}

void Driver::end_run(Run& run, Time now) {
  Run ended = std::exchange(run, std::nullopt);
  if (!ended || ended->text.empty()) return;
  Output out;
  out.report(std::move(*ended));
  pass_on(out, now);
}

void Driver::preview_asks(std::vector<core::Report>& reports) const {
  for (auto report = reports.begin(); report != reports.end(); ++report) {
    auto* ask = std::get_if<core::AskRaised>(&*report);
    if (ask == nullptr || ask->kind != core::AskKind::approval) continue;
    // As the session will: the item's, then those of this frame, then the ask's own.
    View changes;
    const auto take = [&](const Object& fields) {
      if (const Json* found = fields.if_contains("changes")) changes = *found;
    };
    for (const core::Item& item : session_.state().items.open) {
      if (item.key == ask->item) take(item.fields);
    }
    for (const core::Report& other : reports) {
      const auto* item = std::get_if<core::ItemChanged>(&other);
      if (item != nullptr && item->key == ask->item) take(item->fields);
    }
    take(ask->fields);
    preview(*ask, changes, session_.state().settings.cwd, look_);
    if (!ask->fields.contains("changes") || ask->item.empty()) continue;
    // Editors show the item's diff beside the ask.
    core::ItemChanged item{
        .key = ask->item, .fields = {{"changes", ask->fields.at("changes")}}, .only_if_open = true};
    report = std::next(reports.insert(report, std::move(item)));
  }
}

void Driver::pass_on(Output& out, Time now) {
  std::vector<core::Command>& commands = session_.step().commands;
  while (!out.reports.empty() || !commands.empty()) {
    for (core::Report& report : out.reports) {
      auto* ended = std::get_if<core::TurnEnded>(&report);
      if (ended != nullptr && ended->fault) add_sign_in(*ended->fault, sign_in_);
      if (auto* failed = std::get_if<core::LaunchFailed>(&report))
        add_sign_in(failed->fault, sign_in_);
    }
    if (!out.reports.empty()) session_.report(std::exchange(out.reports, {}), now);
    for (const core::Command& command : std::exchange(commands, {})) {
      if (adapter_) adapter_->encode(command, out);
      const std::uint64_t write = numbered_ + out.frames.size();
      if (const auto* prompt = std::get_if<core::Prompt>(&command))
        carriers_[prompt->message] = write;
      if (const auto* steer = std::get_if<core::Steer>(&command)) carriers_[steer->message] = write;
    }
  }
  std::erase_if(carriers_, [this](const auto& entry) {
    const core::Message* message = session_.queue().find(entry.first);
    return message == nullptr || message->state != core::MessageState::sent;
  });
  for (const Object& frame : out.frames) {
    writes_.push_back({++numbered_, rpc::frame(framing_of(protocol_.value()), print_json(frame))});
  }
}

}  // namespace berth::adapters
