// The JSON Schema of the API, made from its types. The page's types and the manual's tables are in
// turn made from this.
#pragma once

#include "base/json.h"

namespace berth::api {

Object schema();

}  // namespace berth::api
