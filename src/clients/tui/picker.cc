#include "tui/picker.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "base/text.h"
#include "views/views.h"

namespace berth::tui {
namespace {

constexpr std::size_t kMaxPreviewRows = 9;
constexpr std::size_t kMaxFormRows = 5;
constexpr std::size_t kMaxNumberDigits = 9;
constexpr std::size_t kGapColumns = 2;

using api::Attention;

std::string latest_of(const Snapshot& session) {
  if (!session.asks.empty()) return subject_of(session.asks.front());
  const View error = session["lastError"]["message"];
  return headline((error && !session["turn"] ? error : session["latest"]).text(), kKiB);
}

std::string queue_of(const Snapshot& session) {
  const std::int64_t queued = session.count("queued");
  const std::int64_t held = session.count("held");
  if (held == 0) return queued == 0 ? "" : std::to_string(queued);
  return queued == 0 ? fmt::format("{} held", held) : fmt::format("{}+{} held", queued, held);
}

std::string label_of(const Snapshot& session) {
  return fmt::format("{} {}", session.number(), session.title());
}

Lines render_help(const Style& style) {
  const Hints keys{{"↑ ↓ j k", "Move; also PgUp, PgDn, Home and End"},
                   {"Enter 0-9", "Attach: to the selected one, or by number"},
                   {"Tab", "Go to the next that needs you"},
                   {"a d", "See what it asks, then allow, deny or answer"},
                   {"s x", "Send a message; stop the turn"},
                   {"h", "Resume held messages"},
                   {"n f", "Create a session; fork this one"},
                   {"r u", "Rename; use another account"},
                   {"c o", "Close; restore"},
                   {"z", "Show or hide closed sessions"},
                   {"/", "Filter; Esc clears it"},
                   {"q", "Quit. The sessions go on."}};
  Lines rows{""};
  for (const auto& [key, effect] : keys) {
    rows.push_back("  " + style.paint(Ink::bold, pad(key, 11)) + fit(effect, style.columns - 13));
  }
  return rows;
}

}  // namespace

Picker::Picker(Options options, Calls& calls)
    : options_(std::move(options)), calls_(calls), links_(options_.hosts.size()) {}

void Picker::update(Snapshot session) {
  const Id id{session.host, session["id"].string()};
  Row& row = rows_[id];
  row.cells = {session.number(),
               session.title(),
               session["agent"].string(),
               session["account"].string(),
               session["model"].string(),
               session.status(),
               "",
               queue_of(session),
               latest_of(session)};
  for (std::size_t i = 0; i < row.cells.size(); ++i) {
    row.cells[i] = flatten(row.cells[i]);
    row.widths[i] = width_of(row.cells[i]);
  }
  row.words = to_lower(fmt::format("{} {} {}", fmt::join(row.cells, " "), session["name"].text(),
                                   session["cwd"].text()));
  row.rank = {session.count("rank"), session.host, session.count("number")};
  row.session = std::move(session);
  if (id == previewed_ && preview_ && !preview_->is_open_in(row.session)) preview_.reset();
  if (panel_ && id == order_[index_] && !panel_->is_open_in(row.session)) {
    if (!panel_->typed().empty()) keep('s', id, {panel_->typed()});
    panel_.reset();
    notice_ = {"That ask was settled elsewhere.", Ink::yellow};
  }
}

void Picker::remove(std::size_t host, const std::string& id) {
  if (panel_ && order_[index_] == Id{host, id}) panel_.reset();
  rows_.erase({host, id});
}

void Picker::set_link(std::size_t host, std::string problem) { links_[host] = std::move(problem); }

std::vector<std::string> Picker::unsent() const {
  Texts texts;
  if (form_ && form_->key == 's') texts.push_back(form_->editor.text());
  if (panel_) texts.push_back(panel_->typed());
  for (const auto& [form, kept] : kept_) {
    if (form.first == 's') texts.push_back(kept[0]);
  }
  return texts;
}

const Picker::Row* Picker::selected() const {
  const auto found = order_.empty() ? rows_.end() : rows_.find(order_[index_]);
  return found == rows_.end() ? nullptr : &found->second;
}

void Picker::press(const Key& key, Millis steady) {
  const std::string& name = key.name;
  notice_ = {};
  has_moved_ = true;
  wanted_.reset();
  if (std::exchange(shows_help_, false)) return;
  if (panel_) return answer(key, steady);
  if (form_) return fill_form(key);
  if (is_filtering_) return type_filter(key);
  if (!number_.empty() || to_integer(name)) return type_number(key);
  if (move(name)) return;
  if (is_one_of(name, {"q", "ctrl-c"})) return options_.leave();
  if (name == "tab") return jump();
  if (name == "n") return open_creation();
  if (name == "escape") filter_.take();
  if (name == "z") shows_closed_ = !shows_closed_;
  is_filtering_ = name == "/";
  shows_help_ = name == "?";
  const Row* row = selected();
  if (row != nullptr && (name == "enter" || (name.size() == 1 && contains("adsxhfruco", name)))) {
    act(key, row->session);
  }
}

bool Picker::move(const std::string& key) {
  const std::size_t step = key.starts_with("page-")          ? page_rows_
                           : is_one_of(key, {"home", "end"}) ? order_.size()
                                                             : 1;
  if (is_one_of(key, {"up", "k", "page-up", "home"})) {
    index_ -= std::min(index_, step);
  } else if (is_one_of(key, {"down", "j", "page-down", "end"})) {
    index_ = std::min(index_ + step, std::max<std::size_t>(order_.size(), 1) - 1);
  } else {
    return false;
  }
  return true;
}

void Picker::jump() {
  for (std::size_t step = 1; step <= order_.size(); ++step) {
    const std::size_t index = (index_ + step) % order_.size();
    const auto row = rows_.find(order_[index]);
    if (row == rows_.end() || row->second.session.attention() > Attention::unread) continue;
    index_ = index;
    return;
  }
  notice_ = {"Nothing here needs you."};
}

void Picker::act(const Key& key, const Snapshot& session) {
  if (const auto& problem = links_[session.host]; problem && !problem->empty()) {
    notice_ = {fmt::format("{} is out of reach until its link is back.", session.number()),
               Ink::red};
    return;
  }
  if (key.name == "enter") return attach(session);
  const char letter = key.name[0];
  const std::string label = label_of(session);
  const auto refuse = [&](const char* why) { notice_ = {label + " " + why, Ink::yellow}; };
  const auto confirm = [&](std::string question, const char* done, const Call& call) {
    open_form(
        {letter, std::move(question), {}, {}, [call](const Texts&) { return call; }, done + label});
  };
  const auto prompt = [&](const char* heading, const char* done, const char* method,
                          std::string field, std::string text) {
    const auto make_call = [call = session.bind(method), field](const Texts& texts) {
      Call filled = call;
      put(filled.params, field, trim(texts[0]));
      return filled;
    };
    const char* wanted = letter == 's' ? "" : letter == 'f' ? "Title, if any" : "Title";
    open_form({letter, heading + label, {wanted}, {std::move(text)}, make_call, done + label});
  };
  switch (letter) {
    case 's': return prompt("Send to ", "Sent to ", "message/send", "text", "");
    case 'f': return prompt("Fork ", "Forked ", "session/fork", "title", "");
    case 'r':
      return prompt("Rename ", "Renamed ", "session/update", "title", session["title"].string());
    case 'u': return open_accounts(session);
    case 'x':
      if (!session["turn"]) return refuse("has no turn to stop.");
      return confirm(fmt::format("Stop {}?", label), "Stopped ",
                     session.bind("turn/stop", {{"turn", session["turn"].text()}}));
    case 'h':
      if (session.count("held") == 0) return refuse("has no held messages.");
      return confirm(fmt::format("Resume the held messages of {}?", label), "Resumed ",
                     session.bind("queue/resume"));
    case 'c':
      if (session.is("closed")) return refuse("is closed already; o restores it.");
      return confirm(fmt::format("Close {}?", label), "Closed ", session.bind("session/close"));
    case 'o':
      if (!session.is("closed")) return refuse("is open; z shows the closed ones.");
      return submit({.make_call = [&](const Texts&) { return session.bind("session/restore"); },
                     .done = "Restored " + label});
    default:
      if (session.asks.empty()) return refuse("asks nothing; Tab goes to one that needs you.");
      panel_.emplace(session);
  }
}

void Picker::attach(const Snapshot& session) {
  wanted_ = {session.host, session["id"].string()};
  options_.attach(session);
}

// It attaches as soon as no further digit could mean another session.
void Picker::type_number(const Key& key) {
  const bool is_digit = to_integer(key.name).has_value();
  if (is_digit && number_.size() < kMaxNumberDigits) number_ += key.name;
  if (key.name == "backspace") return number_.pop_back();
  if (!is_digit && key.name != "enter") return number_.clear();
  const Snapshot* exact = nullptr;
  for (const auto& [id, row] : rows_) {
    const std::string number = std::to_string(row.session.count("number"));
    if (id.first != 0 || !number.starts_with(number_)) continue;
    if (number == number_) {
      exact = &row.session;
    } else if (is_digit && (shows_closed_ || !row.session.is("closed"))) {
      return;
    }
  }
  if (exact == nullptr) notice_ = {fmt::format("There is no session {}.", number_), Ink::yellow};
  number_.clear();
  if (exact != nullptr) attach(*exact);
}

void Picker::type_filter(const Key& key) {
  if (key.name == "escape") filter_.take();
  if (is_one_of(key.name, {"escape", "enter"})) {
    is_filtering_ = false;
  } else if (!filter_.press(key)) {
    move(key.name);
  }
  arrange();
}

void Picker::answer(const Key& key, Millis steady) {
  const Id id = order_[index_];
  if (!panel_->press(key, steady) && is_one_of(key.name, {"escape", "ctrl-c"})) {
    if (!panel_->typed().empty()) keep('s', id, {panel_->typed()});
    return panel_.reset();
  }
  auto call = panel_->take_answer();
  if (!call) return;
  panel_.reset();
  const View decision = call->params["decision"];
  const char* verb = !decision ? "Answered " : decision.text() == "deny" ? "Denied " : "Allowed ";
  if (!decision) call->params.erase("decision");
  Form form{.make_call = [&](const Texts&) { return *call; },
            .done = verb + label_of(selected()->session),
            .subject = id};
  // An answer that comes too late can still be sent as a message.
  if (!call->typed.empty()) {
    form.key = 's';
    form.texts = {call->typed};
  }
  submit(std::move(form));
}

void Picker::open_form(Form form) {
  if (form.key != 'n') form.subject = order_[index_];
  if (auto kept = kept_.extract({form.key, form.subject})) form.texts = std::move(kept.mapped());
  if (!form.texts.empty()) form.editor = Editor(form.texts[0]);
  form_ = std::move(form);
}

void Picker::open_creation() {
  const Row* like = selected();
  const auto make_call = [hosts = options_.hosts](const Texts& texts) {
    Call call{.method = "session/create"};
    std::string_view agent = trim(texts[0]);
    for (std::size_t host = 0; host < hosts.size(); ++host) {
      if (!agent.starts_with(hosts[host] + ":")) continue;
      call.host = host;
      agent.remove_prefix(hosts[host].size() + 1);
      break;
    }
    call.params = {{"agent", agent}, {"cwd", trim(texts[1])}};
    put(call.params, "title", trim(texts[2]));
    return call;
  };
  open_form(
      {'n',
       "New session",
       {"Agent, such as codex, claude or builtin", "Folder; leave it empty for the current one",
        "Title, if any"},
       {like != nullptr ? like->session.prefix + like->session["agent"].string() : "", "", ""},
       make_call,
       "Created a session"});
}

void Picker::open_accounts(const Snapshot& session) {
  const auto make_call =
      [call = session.bind("session/update", {{"whenIdle", true}})](const Texts& texts) {
        Call filled = call;
        filled.params["account"] = trim(texts[0]);
        return filled;
      };
  const std::string label = label_of(session);
  open_form(
      {'u', "Account for " + label, {""}, {""}, make_call, "Switched the account of " + label});
  const auto offer = [this, subject = form_->subject](const Result<Json>& reply) {
    if (!reply || !form_ || form_->key != 'u' || form_->subject != subject) return;
    form_->labels[0] = "default";
    for (const View account : View(*reply)["accounts"].items()) {
      const std::string name = account["account"].string();
      if (name != "default") form_->labels[0] += ", " + name;
    }
  };
  calls_.push_back({session.host, "account/list", {{"agent", session["agent"].text()}}, {}, offer});
}

void Picker::fill_form(const Key& key) {
  Form& form = *form_;
  if (form.labels.empty()) {
    if (key.name == "y") submit(form);
    return form_.reset();
  }
  if (form.editor.press(key)) return;
  form.texts[form.step] = form.editor.text();
  if (is_one_of(key.name, {"escape", "ctrl-c"})) {
    if (form.key == 's' && !form.texts[0].empty()) keep(form.key, form.subject, form.texts);
    return form_.reset();
  }
  const bool steers = form.key == 's' && key.name == "ctrl-s";
  if (key.name != "enter" && !steers) return;
  if (form.key != 'f' && trim(form.texts[0]).empty()) return;
  if (++form.step < form.texts.size()) {
    form.editor = Editor(form.texts[form.step]);
    return;
  }
  submit(form);
  if (steers) calls_.back().params["delivery"] = "steer";
  form_.reset();
}

void Picker::submit(Form form) {
  Call call = form.make_call(form.texts);
  form.make_call = nullptr;
  if (form.key == 's') call.typed = form.texts[0];
  notice_ = {form.key == 'u' ? "It switches once it is idle…" : "Waiting for the reply…"};
  call.on_reply = [this, host = call.host, form = std::move(form)](const Result<Json>& reply) {
    if (reply) {
      notice_ = {form.done, Ink::green};
      if (form.key == 'n' || form.key == 'f') wanted_ = {host, View(*reply)["id"].string()};
      return;
    }
    notice_ = {reply.error().message, Ink::red};
    if (form.texts.empty()) return;
    notice_.text += fmt::format("\nPress {} to get back what you typed.", form.key);
    keep(form.key, form.subject, form.texts);
  };
  calls_.push_back(std::move(call));
}

void Picker::keep(char key, const Id& subject, Texts texts) {
  Texts& kept = kept_[{key, subject}];
  if (key == 's' && !kept.empty()) texts[0] = kept[0] + "\n" + texts[0];
  kept = std::move(texts);
}

// The selection stays with its session. Until the first key it stays at the top.
void Picker::arrange() {
  if (form_ || panel_) return;
  const std::string filter = to_lower(trim(filter_.text()));
  std::vector<const std::pair<const Id, Row>*> listed;
  for (const auto& entry : rows_) {
    const bool is_hidden = entry.second.session.attention() == Attention::closed && !shows_closed_;
    if (!is_hidden && contains(entry.second.words, filter)) listed.push_back(&entry);
  }
  std::ranges::sort(listed, [](auto* a, auto* b) { return a->second.rank < b->second.rank; });
  Id chosen = order_.empty() || !has_moved_ ? Id{} : order_[index_];
  if (wanted_ && rows_.contains(*wanted_)) chosen = *std::exchange(wanted_, std::nullopt);
  order_.clear();
  for (const auto* entry : listed) {
    if (entry->first == chosen) index_ = order_.size();
    order_.push_back(entry->first);
  }
  index_ = std::min(index_, std::max<std::size_t>(order_.size(), 1) - 1);
}

// A column that is empty, or has no room, gets 0. The preview has what is left out.
Picker::Widths Picker::fit_columns(std::size_t columns) const {
  constexpr Widths kLeast{1, 5, 5, 7, 5, 9, 3, 5, 0};
  constexpr Widths kMost{16, 32, 10, 10, 18, 11, 4, 10, 0};
  Widths widths{};
  widths[kFor] = 1;
  for (const Id& id : order_) {
    const auto row = rows_.find(id);
    for (std::size_t i = 0; row != rows_.end() && i < kLatest; ++i) {
      widths[i] = std::max(widths[i], row->second.widths[i]);
    }
  }
  for (std::size_t i = 0; i < kLatest; ++i) {
    if (widths[i] > 0) widths[i] = std::clamp(widths[i], kLeast[i], kMost[i]);
  }
  widths[kTitle] = std::min(widths[kTitle], columns * 3 / 10);
  const auto used = [&] {
    return std::accumulate(widths.begin(), widths.end(), kMarginColumns,
                           [](auto sum, auto one) { return one ? sum + one + kGapColumns : sum; });
  };
  for (const Column column : {kModel, kAccount, kAgent}) {
    if (used() + std::max<std::size_t>(columns / 5, 16) > columns) widths[column] = 0;
  }
  for (const Column column : {kQueue, kFor, kStatus}) {
    if (used() > columns + kGapColumns) widths[column] = 0;
  }
  if (used() + 6 <= columns) widths[kLatest] = columns - used();
  return widths;
}

std::string Picker::render_header(const Style& style) const {
  std::array<std::size_t, static_cast<std::size_t>(Attention::closed) + 1> counts{};
  for (const auto& [id, row] : rows_)
    ++counts.at(static_cast<std::size_t>(row.session.attention()));
  constexpr std::array kWords{"asking", "unread", "working", "idle", "closed"};
  constexpr std::array kInks{Ink::yellow, Ink::green, Ink::cyan, Ink::dim, Ink::dim};
  std::string header = style.paint(Ink::bold, "  berth");
  std::size_t width = 7;
  for (std::size_t i = 0; i < counts.size(); ++i) {
    const std::string part = fmt::format("  {} {}", counts[i], kWords[i]);
    if (counts[i] == 0 || width + part.size() > style.columns) continue;
    header += style.paint(kInks[i], part);
    width += part.size();
  }
  return header;
}

std::string Picker::render_row(const Style& style, const Widths& widths, const Id& id,
                               Millis wall) const {
  const auto found = rows_.find(id);
  if (found == rows_.end()) return clip(style, "removed", Ink::dim);
  const Snapshot& session = found->second.session;
  const bool needs_you = session.attention() <= Attention::unread;
  const bool is_selected = id == order_[index_];
  const bool is_faint = session.is("closed") || !links_[id.first].value_or("").empty();
  const Ink strong = needs_you ? Ink::bold : Ink::plain;
  const Ink soft = needs_you ? Ink::plain : Ink::dim;
  const std::array inks{
      strong,   strong,        Ink::dim, Ink::dim,
      Ink::dim, session.ink(), soft,     session.count("held") > 0 ? Ink::yellow : Ink::plain,
      soft};
  Cells cells = found->second.cells;
  cells[kFor] = fmt::format("{:>3}", cli::span_of(wall - session.count("changed")));
  cells[kNumber].insert(0, widths[kNumber] - std::min(widths[kNumber], cells[kNumber].size()), ' ');
  std::string line;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (widths[i] == 0) continue;
    const std::string cell = pad(cells[i], widths[i]);
    line.append(i == 0 ? 0 : kGapColumns, ' ');
    line += is_selected ? cell : style.paint(is_faint ? Ink::dim : inks[i], cell);
  }
  if (!is_selected) return "  " + line;
  return style.paint(Ink::inverse, pad("▸ " + line, style.columns));
}

void Picker::draw_list(const Style& style, std::size_t rows, Millis wall, Frame& frame) {
  if (order_.empty()) {
    const char* why = !filter_.text().empty() ? "No session matches. Esc clears the filter."
                      : !links_[0]            ? "Connecting…"
                                              : "No open sessions. Press n to create one.";
    append(frame.lines, {"", clip(style, why, Ink::plain)});
    return;
  }
  const Widths widths = fit_columns(style.columns);
  const Cells heads{fmt::format("{:>{}}", "#", widths[kNumber]),
                    "TITLE",
                    "AGENT",
                    "ACCOUNT",
                    "MODEL",
                    "STATUS",
                    "FOR",
                    "QUEUE",
                    "LATEST"};
  std::string head;
  for (std::size_t i = 0; i < heads.size(); ++i) {
    if (widths[i] > 0) head += "  " + pad(heads[i], widths[i]);
  }
  frame.lines.push_back(style.paint(Ink::dim, head));
  const bool overflows = order_.size() + 1 > rows && rows > 2;
  page_rows_ = std::min(order_.size(), std::max<std::size_t>(rows, 2) - (overflows ? 2 : 1));
  top_ = std::clamp(top_, index_ + 1 - std::min(index_ + 1, page_rows_),
                    std::min(index_, order_.size() - page_rows_));
  for (std::size_t index = top_; index < top_ + page_rows_; ++index) {
    frame.lines.push_back(render_row(style, widths, order_[index], wall));
    const auto row = rows_.find(order_[index]);
    if (row == rows_.end()) continue;
    // On the clock's own second or minute, so that all rows age in one frame.
    const Millis unit = wall - row->second.session.count("changed") < 60'000 ? 1000 : 60'000;
    frame.stale_in = earliest(frame.stale_in, unit - wall % unit);
  }
  if (!overflows) return;
  frame.lines.push_back(clip(
      style, fmt::format("{}-{} of {}", top_ + 1, top_ + page_rows_, order_.size()), Ink::dim));
}

Lines Picker::render_preview(const Style& style, std::size_t rows) {
  const Row* row = selected();
  if (row == nullptr || rows < 3) return {};
  const Snapshot& session = row->session;
  std::string about = session["agent"].string();
  for (const char* field : {"account", "model", "name", "cwd"}) {
    if (session[field]) about += " · " + session[field].string();
  }
  Lines lines{rule(style, label_of(session)), clip(style, about, Ink::dim)};
  const Lines queue = session.render_queue(style, std::max<std::size_t>((rows - 2) / 2, 1));
  const std::size_t room = rows - 2 - queue.size();
  if (session.asks.empty()) {
    const bool has_failed = session["lastError"] && !session["turn"];
    append(lines, wrap(style, latest_of(session), has_failed ? Ink::red : Ink::plain));
  } else if (room > 0) {
    if (std::exchange(previewed_, order_[index_]) != order_[index_] || !preview_) {
      preview_.emplace(session);
    }
    append(lines, preview_->preview(style, room));
  }
  lines.resize(std::min(lines.size(), 2 + room));
  append(lines, queue);
  lines.resize(rows);
  return lines;
}

Hints Picker::hints() const {
  if (shows_help_) return {{"Any key", "back"}};
  if (is_filtering_) return {{"Enter", "keep the filter"}, {"Esc", "clear it"}};
  if (!number_.empty()) return {{"Enter", "attach to " + number_}, {"Esc", "cancel"}};
  if (form_ && form_->labels.empty()) return {{"y", "yes"}, {"n", "no"}};
  if (form_ && form_->key == 's') {
    return {{"Enter", "queue"}, {"^S", "steer"}, {"^J", "new line"}, {"Esc", "back"}};
  }
  if (form_) return {{"Enter", "go on"}, {"^U", "clear"}, {"Esc", "cancel"}};
  const Row* row = selected();
  if (row == nullptr) return {{"n", "new"}, {"z", "closed"}, {"q", "quit"}, {"?", "help"}};
  const Snapshot& session = row->session;
  Hints keys{{"Enter", "attach"}};
  if (!session.asks.empty()) keys.push_back({"a", "answer"});
  if (session.count("held") > 0) keys.push_back({"h", "resume"});
  keys.push_back(session.is("closed") ? Hint{"o", "restore"} : Hint{"s", "send"});
  if (session["turn"]) keys.push_back({"x", "stop"});
  keys.insert(keys.end(), {{"Tab", "next"},
                           {"n", "new"},
                           {"/", "filter"},
                           {"c", "close"},
                           {"q", "quit"},
                           {"r", "rename"},
                           {"f", "fork"},
                           {"u", "account"},
                           {"z", "closed"},
                           {"?", "help"}});
  return keys;
}

Frame Picker::draw_foot(const Style& style, std::size_t rows, Millis steady) {
  Frame foot;
  if (panel_) {
    const Frame panel = panel_->draw(style, rows - 2, {{"Esc", "back"}}, steady);
    foot.lines = {rule(style, label_of(selected()->session))};
    set_foot(foot, panel, panel.lines.size() + 1);
    return foot;
  }
  if (!shows_help_ && rows >= 16 && !(form_ && form_->key == 'n')) {
    foot.lines = render_preview(style, std::min(kMaxPreviewRows, rows / 3));
  }
  // A notice stands in the rule, or else on the preview's last rows, so the list keeps its height.
  const bool is_in_rule = !form_ && !is_filtering_ && !notice_.text.empty() &&
                          !contains(notice_.text, "\n") &&
                          width_of(flatten(notice_.text)) + 4 <= style.columns;
  Lines notice = wrap(style, is_in_rule ? "" : notice_.text, notice_.ink);
  notice.resize(std::min(notice.size(), rows / 3));
  foot.lines.resize(foot.lines.size() - std::min(foot.lines.size(), notice.size()));
  append(foot.lines, notice);
  if (form_) {
    const std::string label = form_->labels.empty() ? "" : form_->labels[form_->step];
    foot.lines.push_back(rule(style, form_->heading, Ink::yellow));
    if (!label.empty()) foot.lines.push_back(clip(style, label, Ink::plain));
    if (!form_->labels.empty()) form_->editor.draw(style, std::min(kMaxFormRows, rows / 4), foot);
  } else if (is_filtering_) {
    foot.lines.push_back(rule(style, "Filter", Ink::yellow));
    filter_.draw(style, 1, foot);
  } else if (is_in_rule) {
    foot.lines.push_back(rule(style, notice_.text, notice_.ink));
  } else {
    foot.lines.push_back(rule(style, filter_.text().empty() ? "" : "Filter: " + filter_.text()));
  }
  append(foot.lines, render_hints(style, hints(), 1));
  return foot;
}

Frame Picker::draw(const Style& style, std::size_t rows, Time now) {
  arrange();
  const Frame foot = draw_foot(style, rows, now.steady);
  const auto asking = std::ranges::count_if(rows_, [](const auto& entry) {
    return entry.second.session.attention() == Attention::asking;
  });
  Frame frame{.lines = {render_header(style)},
              .title = asking == 0 ? "berth" : fmt::format("berth: {} asking", asking)};
  for (std::size_t host = 0; host < links_.size(); ++host) {
    const std::string& name = options_.hosts[host];
    const auto& problem = links_[host];
    if (problem ? problem->empty() : name.empty()) continue;
    const std::string why = problem ? headline(*problem, kKiB) : "connecting…";
    frame.lines.push_back(clip(style, (name.empty() ? "this machine" : name) + ": " + why,
                               problem ? Ink::red : Ink::dim,
                               problem ? style.paint(Ink::red, "✗ ") : "  "));
  }
  if (rows >= 20 && !shows_help_ && !order_.empty()) frame.lines.emplace_back();
  const std::size_t taken = frame.lines.size() + foot.lines.size();
  if (shows_help_) {
    append(frame.lines, render_help(style));
  } else if (taken + 2 <= rows) {
    draw_list(style, rows - taken, now.wall, frame);
  }
  set_foot(frame, foot, rows);
  return frame;
}

}  // namespace berth::tui
