#include "models/remote.h"

#include <fmt/format.h>

#include <random>

#include "base/text.h"
#include "io/system.h"
#include "models/protocols.h"
#include "models/trouble.h"

namespace berth::models {
namespace {

using api::Cause;

constexpr Millis kFirstBackoffMs = 500;
constexpr Millis kMaxBackoffMs = 30'000;
constexpr Millis kListTimeoutMs = 3000;
constexpr std::size_t kMaxListBytes = 16 * kMiB;  // A longer list counts as none.
constexpr std::size_t kMaxListed = 1000;          // The rest are left out.
// A shorter id is a counter, like "call_0", which a compacted history may no longer show as used.
constexpr std::size_t kMinIdBytes = 9;

// Doubles, less up to a quarter, so that sessions that failed together do not return together.
Millis backoff_ms(std::int64_t retries) {
  const Millis full =
      std::min(kFirstBackoffMs << std::min<std::int64_t>(retries, 16), kMaxBackoffMs);
  return full - std::random_device()() % (full / 4);
}

bool has_answer(const Draft& draft) {
  return std::any_of(draft.blocks.begin(), draft.blocks.end(), [](const Block& block) {
    return block.kind == BlockKind::call ||
           (block.kind == BlockKind::text && !trim(block.text).empty());
  });
}

void complete_calls(std::vector<Block>& blocks, std::span<const Message> history) {
  std::set<std::string_view> used;
  for (const Message& message : history) {
    for (const Block& block : message.blocks) used.insert(block.id);
  }
  for (Block& block : blocks) {
    if (block.kind != BlockKind::call) continue;
    if (block.id.size() < kMinIdBytes || used.contains(block.id)) block.id = new_call_id();
    used.insert(block.id);
    if (is_one_of(trim(block.text), {"", "null"})) block.text = "{}";
  }
}

// The history without what a model may be unable to take: the images that have had their reply, and
// the reasoning of earlier turns. Nothing if it has none of those.
std::optional<std::vector<Message>> plain_history(std::span<const Message> history) {
  std::vector<Message> plain(history.begin(), history.end());
  bool is_changed = false;
  bool is_answered = false;
  bool is_earlier_turn = false;
  for (auto message = plain.rbegin(); message != plain.rend(); ++message) {
    is_answered = is_answered || message->role == Role::assistant;
    is_earlier_turn = is_earlier_turn || message->role == Role::user;
    for (Block& block : message->blocks) {
      if (block.kind == BlockKind::image && is_answered) {
        block = {.text = "(An image was here, which this model does not take.)"};
        is_changed = true;
      } else if (is_earlier_turn && !block.opaque.empty()) {
        block.opaque.clear();
        is_changed = true;
      }
    }
  }
  return is_changed ? std::optional(std::move(plain)) : std::nullopt;
}

// Servers word it in any way, and some answer an image with a 500.
bool may_blame_history(const Trouble& trouble) {
  return trouble.bad_request ||
         (trouble.cause == Cause::model && contains(to_lower(trouble.what), "image"));
}

std::optional<std::int64_t> listed_context(View entry) {
  // vLLM, OpenRouter, Groq, LM Studio, Anthropic and llama.cpp.
  for (const View size :
       {entry["max_model_len"], entry["context_length"], entry["context_window"],
        entry["loaded_context_length"], entry["max_input_tokens"], entry["meta"]["n_ctx"]}) {
    if (size.integer() > 0) return size.integer();
  }
  return std::nullopt;
}

class Remote final : public Model {
 public:
  Remote(Provider provider, std::unique_ptr<Http> http)
      : provider_(std::move(provider)),
        http_(std::move(http)),
        extras_(provider_.protocol == Protocol::chat ? chat_extras() : anthropic_extras()) {}

  Result<> take_first_listed() {
    if (const auto trouble = fetch_list()) {
      return fail(ErrorKind::invalid,
                  fmt::format("no model is named, and none could be listed: {}; {}, or name one "
                              "with --model or BERTH_AGENT_MODEL",
                              trouble->what, trouble->remedy));
    }
    provider_.sent_model = listed_.front().id;
    provider_.name = provider_.prefix + provider_.sent_model;
    return {};
  }

  std::string name() const override { return provider_.name; }

  std::int64_t context_tokens() const override {
    if (provider_.context_tokens) return *provider_.context_tokens;
    for (const Listed& entry : listed_) {
      if (entry.id == provider_.sent_model && entry.context_tokens) return *entry.context_tokens;
    }
    return usual_context_tokens(provider_.sent_model);
  }

  std::vector<api::Model> list() override {
    if (listed_.empty() && !provider_.list_url.empty()) fetch_list();
    std::vector<api::Model> models{{.id = name(), .name = name()}};
    for (const Listed& entry : listed_) {
      if (entry.id == provider_.sent_model) continue;
      models.push_back({.id = provider_.prefix + entry.id, .name = entry.name});
    }
    return models;
  }

  Reply call(const Request& request, const Listener& listener, std::stop_token stop) override {
    Reply reply{.message = {.role = Role::assistant, .model = name()}};
    Request sent = request;
    std::optional<std::vector<Message>> plain;
    const auto make_plain = [&] { return !plain && (plain = plain_history(request.messages)); };
    if (needs_plain_history_) make_plain();
    for (std::int64_t retries = 0;;) {
      if (plain) sent.messages = *plain;
      const auto trouble = try_once(sent, listener, stop, reply);
      if (!trouble) {
        if (plain && reply.finish != Finish::stopped) needs_plain_history_ = true;
        break;
      }
      std::string notice;
      Millis wait_ms = 0;
      if (const auto extra = drop_refused_extra(*trouble)) {
        notice = fmt::format("{}; trying again without {}", trouble->what, *extra);
      } else if (may_blame_history(*trouble) && make_plain()) {
        notice = trouble->what + "; trying again without the history's images and reasoning";
      } else if (trouble->passing && retries < provider_.retries) {
        wait_ms = trouble->retry_after_ms.value_or(backoff_ms(retries));
        notice = fmt::format("{}; retry {} of {} in {:.1f} s", trouble->what, ++retries,
                             provider_.retries, static_cast<double>(wait_ms) / 1000);
      } else {
        reply.finish = trouble->too_long ? Finish::too_long : Finish::failed;
        reply.fault = {.cause = trouble->cause,
                       .message = trouble->what + "; " + trouble->remedy,
                       .resets_at = trouble->resets_at};
        break;
      }
      reply.message.blocks.clear();
      if (listener.on_retry) listener.on_retry({trouble->cause, notice});
      if (!http_->wait(wait_ms, stop)) {
        reply.finish = Finish::stopped;
        break;
      }
    }
    std::erase_if(reply.message.blocks, [&](const Block& block) {
      if (block.kind == BlockKind::text) return block.text.empty();
      return reply.finish != Finish::done;
    });
    complete_calls(reply.message.blocks, request.messages);
    return reply;
  }

 private:
  struct Listed {
    std::string id;
    std::string name;
    std::optional<std::int64_t> context_tokens;
  };

  std::optional<Trouble> fetch_list() {
    std::string body;
    const HttpResponse response = http_->send(
        {.url = provider_.list_url, .headers = provider_.headers, .timeout_ms = kListTimeoutMs},
        [&](std::string_view bytes) {
          return body.append(bytes).size() > kMaxListBytes ? Flow::abort : Flow::more;
        },
        {});
    if (response.transfer != Transfer::ended) return transfer_trouble(response, provider_);
    if (!response.ok()) return trouble_of(response, provider_, io::now().wall);
    const Json json = parse_json(body).value_or(Json());
    for (const View entry : (json.is_array() ? View(json) : View(json)["data"]).items()) {
      const std::string id = entry["id"].string();
      if (id.empty() || contains(id, "embed") || listed_.size() == kMaxListed) continue;
      const std::string title = entry[entry["name"] ? "name" : "display_name"].string();
      listed_.push_back({id, title.empty() ? id : title, listed_context(entry)});
    }
    if (!listed_.empty()) return std::nullopt;
    return Trouble{.what = provider_.origin + " lists no model", .remedy = "load one there"};
  }

  // Later calls leave it out too.
  std::optional<std::string> drop_refused_extra(const Trouble& trouble) {
    if (!trouble.bad_request) return std::nullopt;
    for (const std::string& extra : extras_) {
      if (contains(trouble.what, extra)) return std::move(extras_.extract(extra).value());
    }
    return std::nullopt;
  }

  // Without trouble, `reply.finish` is set.
  std::optional<Trouble> try_once(const Request& request, const Listener& listener,
                                  const std::stop_token& stop, Reply& reply) {
    HttpRequest post{.url = provider_.call_url, .headers = provider_.headers};
    for (const auto& [header, value] : request.headers) post.headers[to_lower(header)] = value;
    post.headers["content-type"] = "application/json";
    if (const auto checked = check_headers(post.headers); !checked) {
      return Trouble{.what = "the request was not sent", .remedy = checked.error().message};
    }
    const bool chat = provider_.protocol == Protocol::chat;
    post.body = print_json((chat ? chat_body : anthropic_body)(request, provider_, extras_));
    const auto decoder = (chat ? chat_decoder : anthropic_decoder)(listener.on_delta);
    HttpResponse response =
        http_->send(post, [&](std::string_view bytes) { return decoder->feed(bytes); }, stop);

    Draft draft = decoder->finish();
    reply.usage.add(draft.usage);
    reply.context_tokens.reset();
    if (draft.usage.input_tokens > 0) {
      reply.context_tokens = *draft.usage.input_tokens + draft.usage.output_tokens.value_or(0);
    }
    std::optional<Trouble> trouble;
    if (response.transfer == Transfer::stopped) {
      reply.finish = Finish::stopped;
    } else {
      trouble = judge(std::move(response), draft);
      reply.finish = draft.end == End::length ? Finish::length : Finish::done;
    }
    reply.message.blocks = std::move(draft.blocks);
    return trouble;
  }

  std::optional<Trouble> judge(HttpResponse response, const Draft& draft) const {
    if (draft.end == End::error) response.error_body = draft.detail;
    if (draft.end == End::error || response.status >= 300) {
      return trouble_of(response, provider_, io::now().wall);
    }
    // A connection that breaks after the reply's end has lost nothing but the usage.
    if (response.transfer != Transfer::ended &&
        (draft.end == End::cut || draft.end == End::malformed)) {
      return transfer_trouble(response, provider_);
    }
    const auto trouble = [&](Cause cause, std::string_view what, std::string remedy, bool passing) {
      return Trouble{.cause = cause,
                     .what = fmt::format("the reply from {} {}", provider_.origin, what),
                     .remedy = std::move(remedy),
                     .passing = passing,
                     .too_long = draft.end == End::too_long};
    };
    switch (draft.end) {
      case End::cut:
        return trouble(Cause::network, draft.blocks.empty() ? "ended empty" : "was cut short",
                       "check the server's log, and try again", true);
      case End::malformed:
        return trouble(Cause::model, "cannot be read: " + quote(draft.detail, provider_),
                       "check " + provider_.url_setting, true);
      case End::oversize:
        return trouble(Cause::too_large, "is too large", "ask for less at a time", false);
      case End::refused:
        return trouble(Cause::refusal, "is a refusal", "reword the request", false);
      case End::too_long:
        return trouble(Cause::too_large, "filled the model's context", "send less", false);
      default:
        if (draft.end == End::length || has_answer(draft)) return std::nullopt;
        // LM Studio answers so when the prompt does not fit.
        return trouble(Cause::model, "is empty",
                       "try again, and check that the server's context holds the conversation",
                       true);
    }
  }

  Provider provider_;
  std::unique_ptr<Http> http_;
  Extras extras_;  // That the server has not refused.
  bool needs_plain_history_ = false;
  std::vector<Listed> listed_;
};

}  // namespace

Result<std::unique_ptr<Model>> open_remote(Provider provider, std::unique_ptr<Http> http) {
  auto model = std::make_unique<Remote>(std::move(provider), std::move(http));
  if (model->name().empty()) BERTH_TRY(model->take_first_listed());
  return model;
}

}  // namespace berth::models
