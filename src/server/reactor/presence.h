// Which clients are subscribed to which sessions, and so are there to answer a call.
#pragma once

#include <cstdint>
#include <memory>
#include <set>
#include <string>
#include <utility>

namespace berth::daemon {

class Presence {
 public:
  // A client is present for as long as this lasts.
  using Mark = std::shared_ptr<void>;

  // `number` 0 is every session.
  Mark enter(std::int64_t number, std::string client) {
    const auto place = present_.emplace(number, std::move(client));
    has_changed_ = true;
    return {nullptr, [this, place](void*) {
              present_.erase(place);
              has_changed_ = true;
            }};
  }

  // An empty `client` stands for any.
  bool has(std::int64_t number, const std::string& client) const {
    const auto has_on = [&](std::int64_t covered) {
      const auto found = present_.lower_bound({covered, client});
      return found != present_.end() && found->first == covered &&
             (client.empty() || found->second == client);
    };
    return has_on(number) || has_on(0);
  }

  bool has_changed() const { return has_changed_; }
  bool take_change() { return std::exchange(has_changed_, false); }

 private:
  std::multiset<std::pair<std::int64_t, std::string>> present_;
  bool has_changed_ = false;
};

}  // namespace berth::daemon
