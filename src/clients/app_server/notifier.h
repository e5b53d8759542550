// Turns one session's events into the protocol's notifications. No I/O.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <set>
#include <string>

#include "api/transcript.h"
#include "base/limits.h"

namespace berth::bridges::app_server {

using Notify = std::function<void(std::string_view method, Object params)>;

// It holds only what is open, which the daemon's own limits bound.
class Notifier {
 public:
  explicit Notifier(Json session) : session_(std::move(session)) {}

  // Takes the events in order, from the session's first.
  void take(const api::Event& event, const Notify& notify);

  // For a client that joins now: starts the open items, with their text so far.
  void show_open_items(const Notify& notify);
  void show_usage(const Notify& notify) const;

  // Starts the item that an ask is about unless it has been, and gives its fields.
  Json show_subject(View ask, const Notify& notify);

  // The client's own id for a message, which its item then carries.
  void label(const std::string& message, View client_id);

 private:
  Object about(std::string_view turn, Object params) const;
  void take_message(const api::Event& event, const api::Change& change, const Notify& notify);
  void take_item(const api::Event& event, const api::Change& change, const Notify& notify);
  // False if it has been started already.
  bool start(const api::ItemEntry& item, const Notify& notify);
  void stream(const api::ItemEntry& item, std::string_view text, const Notify& notify) const;
  void end_turn(const api::Event& event, const Notify& notify);
  void take_change(View data, const Notify& notify);

  Json session_;
  api::Transcript transcript_;
  std::map<std::string, std::string> client_ids_;  // By message.
  std::set<std::string> started_;                  // The open items that the client knows of.
  Object total_tokens_;
  Object usage_;  // As it was last told.
  Object status_;
  std::string title_;
};

inline constexpr std::size_t kMaxTurnsBytes = 12 * kMiB;

// The turns that a notifier's notifications describe. Past kMaxTurnsBytes the oldest items go.
class Turns {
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
