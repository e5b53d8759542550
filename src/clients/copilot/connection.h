// One client of the Copilot runtime's protocol, version 3.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "copilot/runtime.h"

namespace berth::bridges::copilot {

class Connection {
 public:
  // The bridge and the descriptors must outlive it.
  Connection(Bridge& bridge, int input, int output);

  // Until the client has gone, or `stop`. Returns whether it asked the runtime to shut down.
  bool serve(const std::stop_token& stop);

 private:
  using Stop = const std::stop_token&;
  using Method = Result<Json> (Connection::*)(View params, Stop stop);

  // connection.cc
  void on_message(View message);
  bool admit(View request);
  Result<Json> dispatch(View request, Stop stop);
  void reply(View request, const Result<Json>& result);
  Result<Json> call_runtime(std::string_view method, View params, Stop stop);
  Result<Json> list_models(View params, Stop stop);

  // lifecycle.cc
  Result<Json> create(View params, Stop stop);
  Result<Json> resume(View params, Stop stop);
  Result<Json> detach(View params, Stop stop);
  Result<Json> remove(View params, Stop stop);
  Result<Json> list(View params, Stop stop);
  Result<Json> describe(View params, Stop stop);
  Result<Json> last_id(View params, Stop stop);
  // Those of this id, or with none all, newest first.
  Result<std::vector<Json>> find(std::string_view id, Stop stop);
  Result<Json> await_creation(const std::string& id, Object create,
                              std::future<Result<Json>>& created, Stop stop);
  Result<> set_up_again(Attachment& attachment, View session, Object setup, Stop stop);
  Result<Array> listed(const std::vector<Json>& sessions, View filter, Stop stop);
  Result<> reopen(Attachment& attachment, View session, Opening opening, Stop stop);
  void announce(std::string_view type, View session);
  std::shared_ptr<Attachment> attached(const std::string& id);
  void keep(const std::string& id, std::shared_ptr<Attachment> attachment);

  Bridge& bridge_;
  rpc::Peer peer_;
  Runtime runtime_{bridge_, peer_};
  bool is_admitted_;
  bool shuts_down_ = false;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Attachment>> attachments_;
  client::Workers workers_;
};

// The `what` of the error for a method that is not served.
inline constexpr const char* kNoMethod = "method";
Failure no_session(std::string_view id);

// methods.cc: the methods of a session that is attached. What it does not know, it relays.
Result<Json> call_session(Attachment& session, std::string_view method, View params,
                          const std::stop_token& stop);
bool is_session_method(std::string_view method);

}  // namespace berth::bridges::copilot
