#include "input.h"

namespace berth::keeper {

bool Input::take(std::uint64_t number, std::string_view bytes) {
  if (number <= taken_) return true;
  if (bytes_ + bytes.size() > kMaxBytes) return false;
  taken_ = number;
  writes_.emplace_back(bytes);
  bytes_ += bytes.size();
  return true;
}

void Input::fed(std::size_t size) {
  fed_bytes_ += size;
  if (fed_bytes_ < writes_.front().size()) return;
  bytes_ -= writes_.front().size();
  fed_bytes_ = 0;
  writes_.pop_front();
}

}  // namespace berth::keeper
