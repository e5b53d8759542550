// The picker's form for a new session: a task, an agent and a folder. No I/O.
#pragma once

#include <array>
#include <set>

#include "tui/screen.h"

namespace berth::tui {

class Creation {
 public:
  // What the other sessions suggest.
  struct Known {
    std::string agent;
    std::set<std::string> names;
    std::set<std::string> folders;
  };
  // `id` is the new session's, once there is one.
  using Tell = std::function<void(Notice notice, std::size_t host, const std::string& id)>;

  Creation(Calls& calls, std::vector<std::string> hosts, Tell tell)
      : calls_(calls), hosts_(std::move(hosts)), tell_(std::move(tell)) {}
  Creation(const Creation&) = delete;
  Creation& operator=(const Creation&) = delete;

  // With what was typed before, unless that has made a session.
  void open(Known known);
  bool is_open() const { return is_open_; }
  void press(const Key& key);
  void draw(const Style& style, std::size_t max_rows, Frame& foot) const;
  Hints hints() const;
  const std::string& unsent() const { return editors_[kTask].text(); }

 private:
  enum Step : std::uint8_t { kTask, kAgent, kFolder };

  std::string text(Step step) const { return std::string(trim(editors_.at(step).text())); }
  std::string name() const;
  // Names the agent, on its host.
  Call call_for(std::string method) const;
  void offer_next(const std::set<std::string>& choices);
  void go_on();
  void create(bool has_worktree);
  void refuse(const std::string& why) const { tell_({why, Ink::red}, 0, ""); }

  Calls& calls_;
  std::vector<std::string> hosts_;
  Tell tell_;
  Known known_;
  std::set<std::string> agents_;  // Those that this machine has.
  std::array<Editor, kFolder + 1> editors_;
  Step step_ = kTask;
  bool is_open_ = false;
  bool is_checking_ = false;
  bool works_in_place_ = false;
};

}  // namespace berth::tui
