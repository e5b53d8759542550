#include "rpc/message.h"

#include "base/codec.h"

namespace berth::rpc {
namespace {

Object envelope(std::string_view key, Json value) {
  Object message;
  message["jsonrpc"] = "2.0";
  message[key] = std::move(value);
  return message;
}

int code_of(ErrorKind kind) {
  if (kind == ErrorKind::invalid) return kInvalidParams;
  return kind == ErrorKind::internal ? kInternalError : kRefused;
}

}  // namespace

Shape shape_of(View message) {
  if (message["method"].is_string()) {
    if (!message.has("id")) return Shape::notification;
    return message["id"].json().is_structured() || message["id"].json().is_bool() ? Shape::malformed
                                                                                  : Shape::request;
  }
  const bool answers = message.has("result") || message.has("error");
  return answers && !message.has("method") ? Shape::response : Shape::malformed;
}

Object request(Json id, std::string_view method, Json params) {
  Object message = envelope("id", std::move(id));
  message["method"] = method;
  message["params"] = std::move(params);
  return message;
}

Object notification(std::string_view method, Json params) {
  Object message = envelope("method", Json(method));
  if (!params.is_null()) message["params"] = std::move(params);
  return message;
}

Object response(Json id, Json result) {
  Object message = envelope("id", std::move(id));
  message["result"] = std::move(result);
  return message;
}

Object error_response(Json id, const Error& error, int code) {
  Object data{{"kind", name_of(error.kind)}};
  put(data, "what", error.what);
  Object message = envelope("id", std::move(id));
  message["error"] = Object{
      {"code", code != 0 ? code : code_of(error.kind)}, {"message", error.message}, {"data", data}};
  return message;
}

Error error_from(View error, ErrorKind fallback) {
  return {enum_named<ErrorKind>(error["data"]["kind"].text()).value_or(fallback),
          error["message"].string(), error["data"]["what"].string()};
}

}  // namespace berth::rpc
