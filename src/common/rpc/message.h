// The shapes of JSON-RPC 2.0.
#pragma once

#include <cstdint>
#include <string_view>

#include "base/json.h"
#include "base/result.h"

namespace berth::rpc {

inline constexpr int kParseError = -32700;
inline constexpr int kInvalidRequest = -32600;
inline constexpr int kMethodNotFound = -32601;
inline constexpr int kInvalidParams = -32602;
inline constexpr int kInternalError = -32603;
inline constexpr int kRefused = -32000;

enum class Shape : std::uint8_t { request, notification, response, malformed };

// Goes by `id`, `method`, `result` and `error` alone: some peers never send `jsonrpc`.
Shape shape_of(View message);

Object request(Json id, std::string_view method, Json params);
Object notification(std::string_view method, Json params);
Object response(Json id, Json result);

// The code follows from the error's kind unless one is given.
Object error_response(Json id, const Error& error, int code = 0);

// Reads the `error` member of a response. One that has no kind of ours gets `fallback`.
Error error_from(View error, ErrorKind fallback);

}  // namespace berth::rpc
