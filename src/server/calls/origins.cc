// The methods by which a session comes to be: new, adopted or forked.
#include <fmt/format.h>

#include <algorithm>

#include "agents/launch.h"
#include "base/ids.h"
#include "base/text.h"
#include "calls/handlers.h"
#include "calls/inherit.h"
#include "calls/params.h"
#include "homes/homes.h"
#include "io/file.h"
#include "io/system.h"

namespace berth::daemon {
namespace {

using core::History;
using journal::Key;

constexpr std::size_t kMaxListedConversations = 200;
constexpr std::size_t kMaxListedTitleBytes = 200;

// What the agent's home has of a conversation. Where it has nothing, the agent has the last word
// on whether the conversation exists.
Result<homes::Conversation> look_up(const Program& program, const std::string& conversation) {
  auto found = home_of(program).and_then(
      [&](const std::string& home) { return homes::read(program.protocol, home, conversation); });
  const ErrorKind kind = found ? ErrorKind::internal : found.error().kind;
  return kind == ErrorKind::not_found || kind == ErrorKind::unsupported ? homes::Conversation{}
                                                                        : found;
}

// Nothing if the parent has no turn that its agent would know.
Result<std::optional<core::Origin>> origin_for(const core::State& parent, const api::Fork& fork,
                                               const Inheritance& inheritance) {
  if (parent.history == History::none && !parent.origin) return std::nullopt;
  const std::string& agent = parent.settings.agent;
  const bool is_at_end = inheritance.is_all && !parent.turn;
  if (!parent.capabilities.fork) {
    return fail(ErrorKind::unsupported, fmt::format("{} cannot fork a conversation", agent));
  }
  if (!is_at_end && !parent.capabilities.fork_at) {
    if (fork.at.empty()) {
      return fail(ErrorKind::busy,
                  fmt::format("{} forks only between turns; wait for this one", agent));
    }
    return fail(ErrorKind::unsupported,
                fmt::format("{} can fork only at the conversation's end", agent));
  }
  if (!is_at_end && inheritance.mark.empty()) {
    if (inheritance.turns.empty()) return std::nullopt;
    return fail(ErrorKind::conflict,
                fmt::format("{} has no record of that turn to fork at; choose a later one", agent));
  }
  // A fork with no turn of its own may not be on the agent's record yet.
  if (parent.history == History::none)
    return core::Origin{parent.origin.value().conversation, inheritance.mark};
  // A mark is better than the end, which moves if the parent goes on while the fork is launching.
  const bool is_marked = parent.capabilities.fork_at && !inheritance.turns.empty() &&
                         !inheritance.turns.back().mark.empty();
  return core::Origin{parent.conversation, inheritance.mark, !is_marked && is_at_end};
}

Result<> check_unused(const Call& call, Key key, const std::string& value,
                      std::string_view remedy) {
  if (value.empty()) return {};
  const auto holder = call.sessions.holder_of(key, value);
  BERTH_TRY(holder);
  if (*holder == 0) return {};
  return fail(ErrorKind::conflict, fmt::format("session {} already has the {} \"{}\"; {}", *holder,
                                               name_of(key), value, remedy));
}

Result<> begin(const Call& call, core::State state, api::Setup setup, core::Start start) {
  BERTH_TRY(check_unused(call, Key::id, state.id, "use another id"));
  BERTH_TRY(check_unused(call, Key::name, state.settings.name,
                         "use another name, or remove that session"));
  // The launch would find this too, but only after the session had been seen.
  BERTH_TRY(find_agent(call.context.paths, state.settings, setup.env));
  if (state.id.empty()) state.id = io::random_uuid();
  state.launch_key = Receipts::op_id_of(call.op);
  call.sessions.call(call.sessions.create(std::move(state), std::move(setup)),
                     {call.op, std::move(start)});
  return {};
}

}  // namespace

Result<> handle(const Call& call, api::Create create) {
  // Two writers would each drop the other's turns from the conversation.
  BERTH_TRY(check_unused(call, Key::conversation, create.resume, "use that session"));
  core::State state{.id = create.id,
                    .settings = static_cast<const core::Settings&>(create),
                    .conversation = create.resume};
  core::Settings& settings = state.settings;
  state.host = {.client = create.client, .tools = create.tools};
  if (create.worktree) state.worktree = {*create.worktree, settings.cwd};
  core::Start start;
  if (!create.resume.empty()) {
    const auto program =
        find_agent(call.context.paths,
                   {.agent = settings.agent, .cwd = "/", .account = settings.account}, create.env);
    // Claude Code would take a title or a path too, and so slip past the check above.
    if (program && program->protocol == adapters::Protocol::claude &&
        (!is_uuid(create.resume) || create.resume != to_lower(create.resume))) {
      return not_found("conversation",
                       fmt::format("\"{}\" is no conversation's id; `berth import {}` lists them",
                                   create.resume, settings.agent));
    }
    if (program) BERTH_TRY(check_free(*program, create.resume));
    auto found = program ? look_up(*program, create.resume) : homes::Conversation{};
    BERTH_TRY(found);
    const auto here = create.env.find("PWD");
    if (settings.cwd.empty()) settings.cwd = found->cwd;
    if (settings.cwd.empty() && here != create.env.end()) settings.cwd = here->second;
    if (!settings.cwd.starts_with('/')) {
      return fail(ErrorKind::invalid,
                  fmt::format("berth cannot tell the folder of conversation {}; check the id, and "
                              "give a cwd",
                              create.resume));
    }
    state.history = History::some;
    start = {std::move(found->turns), found->title};
  }
  return begin(call, std::move(state), static_cast<api::Setup&&>(create), std::move(start));
}

Result<> handle(const Call& call, const api::Fork& fork) {
  const core::State& parent = call.hosted->state();
  BERTH_TRY(core::check_generation(parent, call.if_generation));
  if (parent.loan || parent.intent || parent.life == core::Life::creating) {
    return fail(ErrorKind::busy,
                fmt::format("{} is {}; fork it once it is idle", core::label_of(parent),
                            name_of(core::status_of(parent))));
  }
  auto inheritance = inherit(call.context.journal, parent.number, fork.at);
  BERTH_TRY(inheritance);
  const auto origin = origin_for(parent, fork, *inheritance);
  BERTH_TRY(origin);
  auto setup = call.hosted->setup();
  BERTH_TRY(setup);

  core::State state{.id = fork.id,
                    .settings = core::settings_to_launch(parent),
                    .parent = parent.id,
                    .origin = *origin};
  state.first_mode = parent.first_mode;
  state.host = {.client = parent.host.client, .tools = parent.host.tools};
  state.settings.name = fork.name;
  state.settings.title = fork.title;
  // The log shows only what the agent will know, and that ends at the mark.
  std::vector<core::PastTurn>& turns = inheritance->turns;
  while (!turns.empty() && (!*origin || (!(*origin)->whole && turns.back().mark.empty()))) {
    turns.pop_back();
  }
  return begin(call, std::move(state), std::move(*setup), {std::move(turns)});
}

Result<> handle(const Call& call, const api::ListConversations& whereabouts) {
  auto program = find_agent(call.context.paths, settings_of(whereabouts), whereabouts.env);
  BERTH_TRY(program);
  const auto those_not_held = [&sessions =
                                   call.sessions](std::vector<core::Adoptable> conversations) {
    std::erase_if(conversations, [&](const core::Adoptable& one) {
      return one.conversation.empty() ||
             sessions.holder_of(Key::conversation, one.conversation) != 0;
    });
    std::ranges::sort(conversations, std::greater(), &core::Adoptable::changed);
    conversations.resize(std::min(conversations.size(), kMaxListedConversations));
    for (core::Adoptable& one : conversations)
      one.title = headline(one.title, kMaxListedTitleBytes);
    return api::ConversationList{std::move(conversations)};
  };
  if (program->protocol == adapters::Protocol::acp) {
    return call.probes.start(call.op, std::move(*program), {.lists_conversations = true},
                             [those_not_held](const Findings& findings) -> Result<Object> {
                               if (findings.problem) return fail(*findings.problem);
                               return encode_object(those_not_held(findings.conversations));
                             });
  }
  const auto held = call.context.journal.last_number();
  BERTH_TRY(held);
  const auto listed = home_of(*program).and_then([&](const std::string& home) {
    return homes::list(program->protocol, home,
                       kMaxListedConversations + static_cast<std::size_t>(*held));
  });
  BERTH_TRY(listed);
  std::vector<core::Adoptable> conversations;
  for (const homes::Listed& one : *listed) {
    conversations.push_back({one.conversation, one.title.empty() ? one.first_message : one.title,
                             one.cwd, one.changed});
  }
  return call.reply(those_not_held(std::move(conversations)));
}

}  // namespace berth::daemon
