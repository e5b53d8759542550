// The filters and pages of the protocol's lists.
#pragma once

#include "base/json.h"
#include "base/result.h"

namespace berth::bridges::app_server {

// `all` is oldest first.
Result<Object> page_of(Array all, View params, std::string_view usual_direction);
Json last_cursor(const Array& all);

bool is_listed(View session, View filter);

}  // namespace berth::bridges::app_server
