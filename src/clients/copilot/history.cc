#include "copilot/history.h"

#include <algorithm>
#include <filesystem>
#include <ranges>

namespace berth::bridges::copilot {
namespace {

// Each costs a diff.
constexpr std::size_t kMaxRewindPoints = 200;

// The message that opened a turn.
struct Point {
  std::string turn;
  std::size_t index = 0;  // Among the events.
};

struct History {
  View at(const Point& point) const { return events.at(point.index); }

  Result<Point> point_at(View id) const {
    for (const Point& point : points) {
      if (at(point)["id"].text() == id.text()) return point;
    }
    return fail(ErrorKind::invalid,
                "eventId must be that of a user.message which began a turn; "
                "session.history.listRewindPoints gives them");
  }

  // A worktree's checkpoints begin at its top.
  std::string absolute(const std::string& path) const {
    const View top = View(session)["worktree"]["folder"];
    return (std::filesystem::path((top ? top : View(session)["cwd"]).text()) / path)
        .lexically_normal();
  }

  Json session;
  Array events;
  std::vector<Point> points;
};

Result<History> history_of(Attachment& session, const std::stop_token& stop) {
  auto current = session.call("session/get", {}, stop);
  BERTH_TRY(current);
  History history{std::move(*current)};
  const View found = history.session;
  Events events(found);
  const std::set<std::string> forgotten = api::forgotten_turns(found);
  std::string turn;  // Copilot's own events name none.
  const auto take = [&](const api::Event& event) {
    if (event.is<api::events::TurnStarted>()) turn = event.turn.value_or("");
    for (Json told : events.translate(event)) {
      if (View(told)["ephemeral"].is_true() || forgotten.contains(turn)) continue;
      const bool is_first =
          !turn.empty() && (history.points.empty() || history.points.back().turn != turn);
      if (is_first && View(told)["type"].text() == "user.message" && !View(told)["agentId"])
        history.points.push_back({turn, history.events.size()});
      history.events.push_back(std::move(told));
    }
    if (event.is<api::events::TurnEnded>()) turn.clear();
  };
  BERTH_TRY(session.daemon().replay(found["id"].string(), found["seq"].integer().value_or(0), take,
                                    {stop}));
  return history;
}

// None for a turn with no checkpoints.
std::vector<api::FileStat> files_of(Attachment& session, const Point& point,
                                    const std::stop_token& stop) {
  return session.request(api::GetDiff{.turn = point.turn}, stop).value_or(api::Diff{}).files;
}

Result<Json> go_back(Attachment& session, View event, bool with_files,
                     const std::stop_token& stop) {
  const auto history = history_of(session, stop);
  BERTH_TRY(history);
  const auto point = history->point_at(event);
  BERTH_TRY(point);
  const auto rewound =
      api::turn_before(history->session, point->turn).and_then([&](std::string kept) {
        return session.request(
            api::Rewind{{.to = std::move(kept), .conversation_only = !with_files}}, stop);
      });
  BERTH_TRY(rewound);
  Array restored;
  Array skipped;
  for (const api::RestoredPath& one : rewound->paths) {
    const std::string path = history->absolute(one.path);
    if (one.action == api::PathAction::none) {
      skipped.emplace_back(Object{{"path", path}, {"reason", "skipped-capture"}});
    } else {
      restored.emplace_back(path);
    }
  }
  if (!rewound->failure.empty())
    return fail(ErrorKind::internal,
                "the conversation is taken back, and the files are not: " + rewound->failure);
  const std::size_t removed = history->events.size() - point->index;
  BERTH_TRY(session.catch_up(stop));
  session.tell("session.snapshot_rewind",
               {{"upToEventId", event.text()}, {"eventsRemoved", removed}});
  return Object{{"outcome", "success"},
                {"eventsRemoved", removed},
                {"restoredFiles", std::move(restored)},
                {"skippedFiles", std::move(skipped)}};
}

}  // namespace

Result<Json> get_messages(Attachment& session, View, const std::stop_token& stop) {
  return history_of(session, stop).map([](History history) {
    return Json(Object{{"events", std::move(history.events)}});
  });
}

Result<Json> list_rewind_points(Attachment& session, View, const std::stop_token& stop) {
  const auto history = history_of(session, stop);
  BERTH_TRY(history);
  Object reply{{"fileChangeTrackingEnabled", true}};
  Array points;
  std::set<std::string> paths;
  const bool is_busy = static_cast<bool>(View(history->session)["turn"]);
  if (is_busy) reply["unavailableReason"] = "session-busy";
  for (const Point& point :
       history->points | std::views::reverse | std::views::take(is_busy ? 0 : kMaxRewindPoints)) {
    api::FileStat sum;
    const std::vector<api::FileStat> files = files_of(session, point, stop);
    for (const api::FileStat& file : files) {
      paths.insert(file.path);
      sum.added += file.added;
      sum.removed += file.removed;
    }
    const View message = history->at(point);
    points.emplace_back(
        Object{{"eventId", message["id"].text()},
               {"userMessage", message["data"]["content"].text()},
               {"timestamp", message["timestamp"].text()},
               {"canRestoreFiles", !paths.empty()},
               {"fileCount", paths.size()},
               {"turnChangedFiles", !files.empty()},
               {"linesAdded", sum.added},
               {"linesRemoved", sum.removed},
               {"isAutopilotContinuation", message["data"]["isAutopilotContinuation"].is_true()}});
  }
  std::ranges::reverse(points);
  reply["points"] = std::move(points);
  return reply;
}

Result<Json> preview_rewind(Attachment& session, View params, const std::stop_token& stop) {
  const auto history = history_of(session, stop);
  BERTH_TRY(history);
  const auto first = history->point_at(params["eventId"]);
  BERTH_TRY(first);
  const auto preview =
      api::turn_before(history->session, first->turn).and_then([&](std::string kept) {
        return session.request(api::PreviewRewind{{.to = std::move(kept)}}, stop);
      });
  if (!preview && preview.error().kind == ErrorKind::busy)
    return Object{
        {"available", false}, {"reason", "session-busy"}, {"fileCount", 0}, {"files", Array{}}};
  BERTH_TRY(preview);
  std::map<std::string, api::FileStat> sums;
  for (const Point& point : history->points) {
    if (point.index < first->index) continue;
    for (const api::FileStat& file : files_of(session, point, stop)) {
      sums[file.path].added += file.added;
      sums[file.path].removed += file.removed;
    }
  }
  Array files;
  for (const api::RestoredPath& one : preview->paths) {
    if (one.action == api::PathAction::none) continue;
    // Copilot names what the turns did, and berth what the rewind will do.
    const char* change = one.action == api::PathAction::remove   ? "created"
                         : one.action == api::PathAction::create ? "deleted"
                                                                 : "modified";
    files.emplace_back(Object{{"path", history->absolute(one.path)},
                              {"changeType", change},
                              {"linesAdded", sums[one.path].added},
                              {"linesRemoved", sums[one.path].removed}});
  }
  return Object{{"available", true}, {"fileCount", files.size()}, {"files", files}};
}

Result<Json> rewind(Attachment& session, View params, const std::stop_token& stop) {
  const bool with_files = params["mode"].text() == "conversation-and-files";
  if (!with_files && params["mode"].text() != "conversation")
    return fail(ErrorKind::invalid, "mode is conversation or conversation-and-files");
  auto result = go_back(session, params["eventId"], with_files, stop);
  if (result || result.error().kind != ErrorKind::busy) return result;
  return Object{{"outcome", "session-busy"}, {"restoredFiles", Array{}}, {"skippedFiles", Array{}}};
}

Result<Json> truncate(Attachment& session, View params, const std::stop_token& stop) {
  return go_back(session, params["eventId"], false, stop).map([](const Json& result) {
    return Json(Object{{"eventsRemoved", result.at("eventsRemoved")}});
  });
}

}  // namespace berth::bridges::copilot
