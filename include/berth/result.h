// Failures are values.
#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>

// Marks what the shared library exports.
#define BERTH_API __attribute__((visibility("default")))

namespace berth::sdk {

enum class ErrorKind {
  internal,
  invalid,
  not_found,
  conflict,
  stale,
  busy,
  unsupported,  // The agent cannot do it.
  too_large,
  not_stored,
  agent,        // The agent did not start, or refused.
  turn_failed,  // The turn failed or was lost.
  timeout,
  cancelled,  // By the caller's stop token.
  detached,   // The Session was detached or closed.
};

struct Error {
  ErrorKind kind = ErrorKind::internal;
  std::string message{};  // Names the cause and the remedy.
  // With not_found, what is missing, such as "session". With turn_failed, the cause, such as
  // "quota", "sign_in" or "lost".
  std::string detail{};
};

// Thrown on taking the value of a Result that has none.
class BERTH_API BadResult : public std::runtime_error {
 public:
  explicit BadResult(Error error) : std::runtime_error(error.message), error_(std::move(error)) {}
  const Error& error() const { return error_; }

 private:
  Error error_;
};

template <class T = void>
class Result;

template <>
class [[nodiscard]] Result<void> {
 public:
  Result() = default;
  Result(Error error) : error_(std::move(error)) {}

  explicit operator bool() const { return !error_; }
  // Only for a failure.
  const Error& error() const { return error_.value(); }
  void value() const {
    if (error_) throw BadResult(*error_);
  }

 private:
  std::optional<Error> error_;
};

// A value or an Error. `value`, `*` and `->` all throw BadResult if it is an Error.
template <class T>
class [[nodiscard]] Result {
 public:
  template <class U = T>
    requires(!std::is_same_v<std::remove_cvref_t<U>, Result> && std::is_convertible_v<U, T>)
  Result(U&& value) : value_(std::forward<U>(value)) {}
  Result(Error error) : status_(std::move(error)) {}

  explicit operator bool() const { return value_.has_value(); }
  // Only for a failure.
  const Error& error() const { return status_.error(); }

  T& value() & {
    status_.value();
    return *value_;
  }
  const T& value() const& {
    status_.value();
    return *value_;
  }
  T value() && { return std::move(value()); }

  T& operator*() & { return value(); }
  const T& operator*() const& { return value(); }
  T operator*() && { return std::move(value()); }
  T* operator->() { return &value(); }
  const T* operator->() const { return &value(); }

 private:
  Result<> status_;
  std::optional<T> value_;
};

}  // namespace berth::sdk
