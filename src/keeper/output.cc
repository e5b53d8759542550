#include "output.h"

#include <algorithm>
#include <cassert>
#include <utility>

namespace berth::keeper {

void Output::append(std::string_view bytes) {
  end_ += bytes.size();
  while (!bytes.empty()) {
    if (blocks_.empty() || blocks_.back().size() == kBlockBytes) {
      blocks_.emplace_back(std::exchange(spare_, {})).reserve(kBlockBytes);
    }
    const std::string_view part = bytes.substr(0, kBlockBytes - blocks_.back().size());
    blocks_.back().append(part);
    bytes.remove_prefix(part.size());
  }
}

std::string_view Output::from(std::uint64_t offset) const {
  assert(begin_ <= offset && offset < end_);
  const std::uint64_t index = offset - first_block_;
  return std::string_view(blocks_[index / kBlockBytes]).substr(index % kBlockBytes);
}

void Output::drop_before(std::uint64_t offset) {
  begin_ = std::clamp(offset, begin_, end_);
  while (!blocks_.empty() && first_block_ + blocks_.front().size() <= begin_) {
    first_block_ += blocks_.front().size();
    spare_ = std::move(blocks_.front());
    spare_.clear();
    blocks_.pop_front();
  }
  if (blocks_.empty()) spare_.shrink_to_fit();
}

}  // namespace berth::keeper
