// What the adapters of JSON-RPC protocols share: sorting frames, and matching replies to requests.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "adapters/adapter.h"
#include "rpc/message.h"
#include "rpc/pending.h"

namespace berth::adapters {

// `Derived` has on_reply, on_request, on_notification and an `on` for each command that its
// capabilities can lead to. `State` is described, and has `rpc::Pending pending`.
template <class Derived, class State>
class RpcAdapter : public Adapter {
 public:
  static Result<std::unique_ptr<Adapter>> load(View saved) {
    auto state = berth::decode<State>(saved);
    BERTH_TRY(state);
    auto adapter = std::make_unique<Derived>();
    adapter->state_ = std::move(*state);
    return adapter;
  }

  void decode(View frame, Output& out) final {
    const std::string_view method = frame["method"].text();
    switch (rpc::shape_of(frame)) {
      case rpc::Shape::notification: self().on_notification(method, frame["params"], out); break;
      case rpc::Shape::request:
        if (!self().on_request(frame["id"].json(), method, frame["params"], out)) {
          out.send(rpc::error_response(frame["id"].json(),
                                       {ErrorKind::unsupported, "berth does not serve this method"},
                                       rpc::kMethodNotFound));
        }
        break;
      case rpc::Shape::response:
        if (const auto request = state_.pending.settle(frame)) {
          self().on_reply(*request, frame["result"], frame["error"], out);
        }
        break;
      case rpc::Shape::malformed: break;
    }
  }

  void encode(const core::Command& command, Output& out) final {
    std::visit(
        [&](const auto& order) {
          if constexpr (requires { self().on(order, out); }) self().on(order, out);
        },
        command);
  }

  Json save() const final { return berth::encode(state_); }
  void append_imprint(std::string& out) const final { berth::append_imprint(out, state_); }

 private:
  friend Derived;
  RpcAdapter() = default;

  Derived& self() { return static_cast<Derived&>(*this); }

  // The core's deadlines cover every request that matters, so these carry none.
  void request(Output& out, std::string method, Object params, std::string about = {}) {
    auto frame = state_.pending.send({std::move(method), std::move(about)}, std::move(params));
    if (frame) {
      out.send(std::move(*frame));
    } else {
      out.report(core::LaunchFailed{{core::Cause::internal, frame.error().message}});
    }
  }

  State state_;
};

}  // namespace berth::adapters
