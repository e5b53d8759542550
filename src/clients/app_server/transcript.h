// Turns one session's events into the protocol's notifications. No I/O.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <string>

#include "base/json.h"
#include "base/limits.h"

namespace berth::bridges::app_server {

using Notify = std::function<void(std::string_view method, Object params)>;

// It holds only what is open, which the daemon's own limits bound.
class Transcript {
 public:
  explicit Transcript(Json session) : session_(std::move(session)) {}

  // Takes the events in order, from the session's first.
  void take(View event, const Notify& notify);

  // For a client that joins now: starts the open items, with their text so far.
  void show_open_items(const Notify& notify);

  // Starts the item that an ask is about unless it has been, and gives its fields.
  View show_subject(View ask, const Notify& notify);

  // The client's own id for a message, which its item then carries.
  void label(const std::string& message, View client_id);

 private:
  struct Item {
    Json fields = Object{};
    std::string turn;
    std::int64_t time = 0;
    bool is_started = false;
  };

  Object about(std::string_view turn, Object params) const;
  void take_message(View event, const Notify& notify);
  void show_message(const std::string& id, View event, const Notify& notify);
  void take_item(View event, const Notify& notify);
  void start(Item& item, const Notify& notify) const;
  void stream(const Item& item, std::string_view text, const Notify& notify) const;
  void end_turn(View event, const Notify& notify);
  void take_change(View data, const Notify& notify);

  Json session_;
  std::map<std::string, Json> messages_;  // That no turn has shown yet.
  std::map<std::string, Item> items_;
  Object total_tokens_;
  Object status_;
  std::string title_;
};

inline constexpr std::size_t kMaxHistoryBytes = 12 * kMiB;

// The turns that a transcript's notifications describe. Past kMaxHistoryBytes the oldest items go.
class History {
 public:
  void take(std::string_view method, Object params);

  Array turns(bool with_items) const;
  // Each is `{turnId, item}`. An empty `turn` means all.
  Array items(std::string_view turn) const;

 private:
  struct Entry {
    std::string turn;
    Json item;
    std::size_t bytes = 0;
  };

  Array turns_;
  std::deque<Entry> entries_;
  std::size_t bytes_ = 0;
};

}  // namespace berth::bridges::app_server
