// The two protocols: a request's body, and the decoder of its reply. No I/O.
#pragma once

#include <memory>
#include <set>
#include <string>

#include "models/decoder.h"
#include "models/provider.h"

namespace berth::models {

// Parts of a request that it works without, each by the word that a server's refusal names it with.
using Extras = std::set<std::string>;

// OpenAI's chat completions.
Extras chat_extras();
Object chat_body(const Request& request, const Provider& provider, const Extras& extras);
std::unique_ptr<Decoder> chat_decoder(Decoder::OnDelta on_delta);

// Anthropic's Messages.
Extras anthropic_extras();
Object anthropic_body(const Request& request, const Provider& provider, const Extras& extras);
std::unique_ptr<Decoder> anthropic_decoder(Decoder::OnDelta on_delta);

// Its text blocks, with a blank line between them.
std::string text_of(const Message& message);

// A call's arguments, or an empty object if they are none: services refuse a history with others.
Object arguments_of(const Block& call);

// A call's id and its tool's name, as both services accept them whichever model wrote them.
std::string safe_id(const std::string& id);
std::string safe_name(const std::string& name);

// Random, so that it is unique across compactions and forks too.
std::string new_call_id();

}  // namespace berth::models
