// Joins a session to the adapter of its current process, and so makes one pure machine of them:
// calls, the agent's bytes and time go in; a Step and bytes for the agent come out.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "adapters/adapter.h"
#include "adapters/preview.h"
#include "core/session.h"
#include "rpc/framer.h"

namespace berth::adapters {

// A driver's own stored state. It dies with its generation.
struct Channel {
  std::optional<Protocol> protocol;
  Json adapter;
  std::string sign_in;                            // The command that signs the agent in.
  std::uint64_t writes = 0;                       // How many it has numbered.
  std::map<std::string, std::uint64_t> carriers;  // The write of each message that is `sent`.
};
BOOST_DESCRIBE_STRUCT(Channel, (), (protocol, adapter, sign_in, writes, carriers))

struct Write {
  std::uint64_t number = 0;
  std::string bytes;
};

class Driver {
 public:
  Driver(core::State state, std::vector<core::Message> messages, Time now)
      : session_(std::move(state), std::move(messages), now) {}

  // Takes up the process that an earlier daemon, or an earlier pass, left.
  Result<> load(const Channel& channel, rpc::Position position);

  // Without it, an approval shows only what the agent says.
  void preview_with(LookAtFile look) { look_ = std::move(look); }

  // Answers the effect `launch`. Returns the arguments to append to the agent's command.
  std::vector<std::string> start(Protocol protocol, const Launch& launch, std::string sign_in,
                                 Time now);

  // Runs `input` on the session, then has the adapter carry out what the session decided.
  void apply(const std::function<void(core::Session&)>& input, Time now);

  // The agent's output, from `position` on. `before_frame` hears of each frame's end offset.
  void receive(std::string_view bytes, Time now,
               const std::function<void(std::uint64_t)>& before_frame = {});
  // `written` is the last write that the keeper passed on.
  void gone(core::Gone gone, std::uint64_t written, Time now);

  core::Session& session() { return session_; }
  const core::Session& session() const { return session_; }
  Channel channel() const;
  // Changes whenever the channel or the session's state does.
  std::string imprint() const;
  rpc::Position position() const { return framer_.position(); }
  bool has_writes() const { return !writes_.empty(); }
  std::vector<Write> take_writes() { return std::exchange(writes_, {}); }

 private:
  // The text that follows an item's delta in the next frames. The first delta may open the item or
  // a turn, so the session gets it at once. The rest only add text, and it gets them joined.
  using Run = std::optional<core::ItemDelta>;

  Channel own_channel() const;
  void decode(const rpc::Frame& frame, Run& run, Time now);
  void end_run(Run& run, Time now);
  void preview_asks(std::vector<core::Report>& reports) const;
  void pass_on(Output& out, Time now);
  template <class Work>
  void guard(Time now, Work work);

  core::Session session_;
  std::optional<Protocol> protocol_;
  std::unique_ptr<Adapter> adapter_;
  std::string sign_in_;
  LookAtFile look_;
  rpc::Framer framer_;
  std::uint64_t numbered_ = 0;
  std::map<std::string, std::uint64_t> carriers_;
  std::vector<Write> writes_;
};

}  // namespace berth::adapters
