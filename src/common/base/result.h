// Expected failures are values. Exceptions are for our own bugs and for exhausted memory.
#pragma once

#include <cstdint>
#include <string>
#include <tl/expected.hpp>
#include <utility>

namespace berth {

// The API's `data.kind`.
enum class ErrorKind : std::uint8_t {
  invalid,
  not_found,
  conflict,
  stale,
  busy,
  unsupported,
  too_large,
  not_stored,
  agent,
  internal,
};

struct Error {
  ErrorKind kind = ErrorKind::internal;
  std::string message;  // Names the object, the cause and the remedy.
  std::string what;     // With not_found: the kind of thing that is missing, such as "session".
};

template <class T = void>
using Result = tl::expected<T, Error>;

using Failure = tl::unexpected<Error>;

inline Failure fail(Error error) { return Failure(std::move(error)); }

inline Failure fail(ErrorKind kind, std::string message) {
  return fail(Error{kind, std::move(message), {}});
}

inline Failure not_found(std::string what, std::string message) {
  return fail(Error{ErrorKind::not_found, std::move(message), std::move(what)});
}

}  // namespace berth

// Returns the error of a failed Result from the enclosing function.
#define BERTH_TRY(...)                          \
  do {                                          \
    if (auto&& tried = (__VA_ARGS__); !tried) { \
      return ::berth::fail(tried.error());      \
    }                                           \
  } while (false)
