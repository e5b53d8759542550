#include "tui/chat.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"

namespace berth::tui {
namespace {

constexpr std::size_t kMaxQueueRows = 4;

}  // namespace

Chat::Chat(Calls& calls)
    : calls_(calls), pager_(calls, scrollback_, [this](const Error& error) {
        notice_ = {error.message, Ink::red};
      }) {}

void Chat::update(Snapshot session) {
  session_ = std::move(session);
  if (panel_ && !panel_->is_open_in(session_)) drop_panel();
  if (panel_ || session_.asks.empty()) return;
  panel_.emplace(session_);
  panel_has_keys_ = editor_.text().empty();
}

void Chat::drop_panel() {
  if (panel_ && !panel_->typed().empty()) editor_.put_back(panel_->typed());
  panel_.reset();
  panel_has_keys_ = false;
}

void Chat::leave() {
  drop_panel();
  review_.reset();
  scrollback_ = {};
  pager_.allow_retry();
  top_.reset();
  problem_.clear();
  notice_ = {};
}

std::string Chat::unsent() const { return (panel_ ? panel_->typed() : "") + editor_.text(); }

void Chat::press(const Key& key, Millis steady) {
  const std::string& name = key.name;
  if (review_) return review_->press(name);
  notice_ = {};
  pager_.allow_retry();
  if (panel_has_keys_ && panel_->press(key, steady)) {
    if (auto answer = panel_->take_answer()) {
      make(std::move(*answer));
      panel_->unsettle();
    } else if (panel_->has_prose()) {
      editor_.press({"paste", panel_->take_typed()});
      panel_has_keys_ = false;
    }
    return;
  }
  if (!key.text.empty()) panel_has_keys_ = false;
  if ((!panel_has_keys_ && editor_.press(key)) || scroll(name)) return;
  if (name == "tab" && panel_) {
    panel_has_keys_ = !panel_has_keys_;
    panel_->unsettle();
  } else if (name == "enter" || name == "ctrl-s") {
    if (!panel_has_keys_) send(name == "ctrl-s");
  } else if (name == "escape" && session_["turn"]) {
    make(session_.bind("turn/stop", {{"turn", session_["turn"].text()}}));
  } else if (name == "escape" && session_["chore"]) {
    make(session_.bind("turn/stop", {{"chore", true}}));
  } else if (name == "ctrl-r" && session_.is("closed")) {
    make(session_.bind("session/restore"));
  } else if (name == "ctrl-r" && session_.count("held") > 0) {
    make(session_.bind("queue/resume"));
  } else if (name == "ctrl-x" && !session_.messages.empty()) {
    const View message = View(session_.messages.back())["message"];
    make(session_.bind("message/withdraw", {{"message", message.text()}}), {"Withdrawn."});
  } else if (name == "ctrl-o") {
    scrollback_.toggle_folding();
    if (top_) top_->row = 0;
  } else if (name == "ctrl-t") {
    review_.emplace(calls_, session_, scrollback_.last_turn());
  } else if (name == "ctrl-g") {
    go_to_end();
  } else if (name == "ctrl-c") {
    notice_ = {"Esc stops the turn. Ctrl-Q leaves, and the work goes on."};
  }
}

void Chat::send(bool steers) {
  if (trim(editor_.text()).empty()) return;
  Call call = session_.bind("message/send", {{"text", editor_.text()}});
  if (steers && session_["turn"]) call.params["delivery"] = "steer";
  call.typed = editor_.take();
  go_to_end();
  make(std::move(call));
}

void Chat::make(Call call, Notice done) {
  call.on_reply = [this, typed = call.typed, steers = call.params.contains("delivery"),
                   done = std::move(done)](const Result<Json>& reply) {
    if (!reply) {
      notice_ = {reply.error().message, Ink::red};
      if (!typed.empty()) editor_.put_back(typed);
    } else if (steers && View(*reply)["delivery"].text() != "steer") {
      notice_ = {"It could not join the turn, so it goes first in the queue.", Ink::yellow};
    } else if (!done.text.empty()) {
      notice_ = done;
    }
  };
  calls_.push_back(std::move(call));
}

void Chat::go_to_end() {
  top_.reset();
  scrollback_.go_to_end();
}

bool Chat::scroll(const std::string& key) {
  if (!is_one_of(key, {"up", "down", "page-up", "page-down"})) return false;
  const std::size_t step = key.starts_with("page-") ? std::max<std::size_t>(page_rows_, 2) - 1 : 1;
  const std::size_t top = top_ ? scrollback_.row_of(*top_) : last_top_;
  top_ = scrollback_.place_of(key.ends_with("up") ? top - std::min(top, step)
                                                  : std::min(top + step, last_top_));
  return true;
}

std::string Chat::render_header(const Style& style) const {
  std::string about = "  " + session_["agent"].string();
  for (const std::string& part :
       {session_["account"].string(), session_["model"].string(),
        session_["changes"]["branch"].string(), session_.changes(), session_["cwd"].string()}) {
    if (!part.empty()) about += " · " + part;
  }
  const std::string title = clip(style, session_.number() + " " + session_.title(), Ink::plain);
  const std::size_t room = style.columns - width_of(title);
  return style.paint(Ink::bold, title) +
         (room < 8 ? "" : style.paint(Ink::dim, fit(flatten(about), room)));
}

Hints Chat::hints() const {
  const bool is_working = static_cast<bool>(session_["turn"]);
  Hints keys;
  if (top_) keys.push_back({"^G", "latest"});
  if (panel_) keys.push_back({"Tab", "answer"});
  if (session_.is("closed")) keys.push_back({"^R", "restore"});
  if (!session_.is("closed")) keys.push_back({"Enter", is_working ? "queue" : "send"});
  if (session_.count("held") > 0) keys.push_back({"^R", "resume"});
  if (is_working) keys.insert(keys.end(), {{"^S", "steer"}, {"Esc", "stop"}});
  if (!is_working && session_["chore"]) keys.push_back({"Esc", "stop"});
  if (!session_.messages.empty()) keys.push_back({"^X", "withdraw"});
  keys.insert(keys.end(), {{"^T", "diff"},
                           {"^J", "new line"},
                           {"^O", scrollback_.is_folded() ? "unfold" : "fold"},
                           {"PgUp", "scroll"},
                           {"^Q", "leave"}});
  return keys;
}

Frame Chat::draw_foot(const Style& style, std::size_t rows, Millis steady) {
  Frame foot;
  append(foot.lines, wrap(style, problem_, Ink::red, style.paint(Ink::red, "✗ ")));
  append(foot.lines, wrap(style, notice_.text, notice_.ink));
  foot.lines.resize(std::min(foot.lines.size(), rows / 4));
  if (panel_has_keys_) {
    foot.lines.emplace_back();
    const Frame panel = panel_->draw(style, rows - foot.lines.size() - 1,
                                     {{"Tab", "write"}, {"Esc", "stop"}, {"^Q", "leave"}}, steady);
    set_foot(foot, panel, foot.lines.size() + panel.lines.size());
    return foot;
  }
  if (rows >= 16) {
    foot.lines.emplace_back();
    if (panel_) append(foot.lines, panel_->preview(style, rows / 4));
    append(foot.lines, session_.render_queue(style, kMaxQueueRows));
  }
  std::string status = views::state_of(session_.session);
  if (top_) status += " · more below";
  foot.lines.push_back(rule(style, status, session_.is_unread() ? Ink::plain : session_.ink()));
  editor_.draw(style, rows / 3, foot);
  foot.lines.push_back(rule(style));
  append(foot.lines, render_hints(style, hints(), 1));
  return foot;
}

Frame Chat::draw(const Style& style, std::size_t rows, Time now) {
  const std::string title = fmt::format("{}{} {} - berth", session_.is("asking") ? "? " : "",
                                        session_.number(), session_.title());
  if (review_ && review_->is_over()) {
    review_.reset();
    if (panel_) panel_->unsettle();
  }
  if (review_) {
    Frame frame{.lines = {render_header(style)}, .title = title};
    append(frame.lines, review_->draw(style, rows - 1).lines);
    return frame;
  }
  const std::size_t total = scrollback_.lay_out(style);
  Frame foot = draw_foot(style, rows, now.steady);
  page_rows_ = rows - std::min(rows, foot.lines.size() + 2);
  last_top_ = total - std::min(total, page_rows_);
  if (top_ && scrollback_.row_of(*top_) >= last_top_ && !scrollback_.has_newer()) {
    top_.reset();
    foot = draw_foot(style, rows, now.steady);
  }
  const std::size_t top = top_ ? std::min(scrollback_.row_of(*top_), last_top_) : last_top_;
  if (top + page_rows_ >= last_top_) pager_.read_newer(session_);
  // A window that is full of entries with no rows would slide away from its end.
  if (top < page_rows_ && (top_ || !scrollback_.is_full())) pager_.read_older(session_);
  const std::string earlier = top == 0 && scrollback_.has_older() ? "more above" : "";
  Frame frame{.lines = {render_header(style), rule(style, earlier, Ink::dim)}, .title = title};
  append(frame.lines, scrollback_.rows(top, page_rows_));
  set_foot(frame, foot, rows);
  if (!top_ && total > 0 && session_["unread"].is_true()) {
    session_.session.as_object()["unread"] = false;
    make({session_.host, "session/seen", {{"session", session_["id"].text()}}});
  }
  return frame;
}

}  // namespace berth::tui
