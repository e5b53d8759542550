// The methods that read a session's history, or take some of it back.
#pragma once

#include "copilot/attachment.h"

namespace berth::bridges::copilot {

Result<Json> get_messages(Attachment& session, View params, const std::stop_token& stop);
Result<Json> list_rewind_points(Attachment& session, View params, const std::stop_token& stop);
Result<Json> preview_rewind(Attachment& session, View params, const std::stop_token& stop);
Result<Json> rewind(Attachment& session, View params, const std::stop_token& stop);
Result<Json> truncate(Attachment& session, View params, const std::stop_token& stop);

}  // namespace berth::bridges::copilot
