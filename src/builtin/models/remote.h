// A model behind HTTP: the tries of a call, and the list of models.
#pragma once

#include <memory>

#include "models/http.h"
#include "models/model.h"
#include "models/provider.h"

namespace berth::models {

// Only for a provider with no model's name does it ask the server, for the first that it lists.
Result<std::unique_ptr<Model>> open_remote(Provider provider, std::unique_ptr<Http> http);

}  // namespace berth::models
