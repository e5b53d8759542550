#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "base/limits.h"
#include "io/fd.h"
#include "io/socket.h"

namespace berth::tui {

// Past it, whoever posts waits.
inline constexpr std::size_t kMaxLetters = 64;

// Hands work to the screen's thread.
class Mailbox {
 public:
  using Letter = std::function<void()>;

  explicit Mailbox(io::Pipe bell) : bell_(std::move(bell)) {
    io::set_non_blocking(bell_.read.get());
  }

  int bell() const { return bell_.read.get(); }

  void post(Letter letter, const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    if (!has_room_.wait(lock, stop, [&] { return letters_.size() < kMaxLetters; })) return;
    if (letters_.empty()) static_cast<void>(io::write_all(bell_.write.get(), "!"));
    letters_.push_back(std::move(letter));
  }

  void deliver() {
    std::unique_lock lock(mutex_);
    std::string rings;
    io::read_some(bell(), rings, kKiB);
    const std::vector<Letter> letters = std::exchange(letters_, {});
    lock.unlock();
    has_room_.notify_all();
    for (const Letter& letter : letters) letter();
  }

 private:
  io::Pipe bell_;
  std::mutex mutex_;
  std::condition_variable_any has_room_;
  std::vector<Letter> letters_;
};

}  // namespace berth::tui
