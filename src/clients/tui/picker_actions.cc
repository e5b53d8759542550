// The picker's keys that act on a session, and their forms.
#include <fmt/format.h>

#include "base/text.h"
#include "tui/picker.h"

namespace berth::tui {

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

}  // namespace berth::tui
