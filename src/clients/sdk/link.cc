#include "sdk/link.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <climits>
#include <cstdio>
#include <cstdlib>

#include "io/file.h"
#include "io/system.h"

namespace berth::sdk::detail {
namespace {

// A longer timeout is none, and would overflow a clock.
constexpr std::chrono::hours kMaxTimeout(24 * 365 * 100);

std::string library_folder() {
  Dl_info info{};
  std::string path(PATH_MAX, '\0');
  if (::dladdr(&kMaxTimeout, &info) == 0 || ::realpath(info.dli_fname, path.data()) == nullptr) {
    return "/";
  }
  return path.substr(0, path.rfind('/', path.find('\0')));
}

// Where there is none, the place where it belongs: a daemon that already runs will do.
std::string find_daemon_program(const io::Environment& environment) {
  const std::string installed = library_folder() + "/" BERTH_BIN_FROM_LIB "/berthd";
  for (const std::string& name : {installed, std::string("berthd")}) {
    if (const auto found = io::find_program(name, environment, io::absolute_path("")))
      return *found;
  }
  return installed;
}

berth::Result<io::Paths> paths_of(const ClientOptions& options) {
  io::Environment environment = io::current_environment();
  if (!options.home.empty()) environment["BERTH_HOME"] = options.home;
  auto paths = io::Paths::from(environment);
  BERTH_TRY(paths);
  paths->daemon =
      options.daemon.empty() ? find_daemon_program(environment) : io::absolute_path(options.daemon);
  return paths;
}

}  // namespace

Patience::Patience(const Wait& wait, const std::stop_token& detached)
    : cancelled_(wait.stop),
      detached_(detached),
      on_cancelled_(cancelled_, [this] { either_.request_stop(); }),
      on_detached_(detached_, [this] { either_.request_stop(); }) {
  if (wait.timeout && *wait.timeout < kMaxTimeout) until_ = until_.within(wait.timeout->count());
}

Result<> Patience::check() const {
  if (cancelled_.stop_requested()) return Error{ErrorKind::cancelled, "the call was cancelled"};
  if (detached_.stop_requested()) {
    return Error{ErrorKind::detached,
                 "this Session was detached or closed; Client::resume gives a new one"};
  }
  if (until_.deadline && io::now().steady >= *until_.deadline) {
    return Error{ErrorKind::timeout, "the timeout has passed; what was asked for may still happen"};
  }
  return {};
}

Error Patience::explain(const berth::Error& error) const {
  if (client::is_cut_short(error)) SDK_TRY(check());
  return public_error(error);
}

std::string exception_text() {
  try {
    throw;
  } catch (const std::exception& exception) {
    return exception.what();
  } catch (...) {
    return "an exception that is no std::exception";
  }
}

Link::Link(ClientOptions options)
    : on_error_(options.on_error),
      paths_(paths_of(options)),
      client_(paths_.value_or(io::Paths{})) {}

Error Link::explain(const berth::Error& error, const Patience& patience) const {
  const bool lacks_a_program = error.kind == berth::ErrorKind::not_found &&
                               !io::is_file(paths_->daemon) && !io::is_locked(paths_->lock());
  if (!lacks_a_program) return patience.explain(error);
  return {ErrorKind::not_found,
          fmt::format("no daemon runs, and there is no {} to start; install berth and put "
                      "berthd on PATH, or set ClientOptions::daemon to its path",
                      paths_->daemon),
          "daemon"};
}

Result<Json> Link::call(std::string_view method, const Object& params,
                        const Patience& patience) const {
  return run<Json>(patience, [&](const client::Client& client, const client::Until& until) {
    return client.call(method, params, until).map(JsonAccess::wrap);
  });
}

Result<Json> Link::change(std::string_view method, Object params, const Patience& patience) const {
  return run<Json>(patience, [&](const client::Client& client, const client::Until& until) {
    return client.change(method, std::move(params), until).map(JsonAccess::wrap);
  });
}

void Link::report(const Error& error) const {
  std::string line = error.message;
  try {
    if (on_error_) return on_error_(error);
  } catch (...) {
    line += "; then on_error threw: " + exception_text();
  }
  std::fprintf(stderr, "berth: %s\n", line.c_str());
}

Feed::Feed(std::shared_ptr<Link> link, std::string session, std::optional<std::int64_t> after,
           std::string owner)
    : link_(std::move(link)),
      follower_(link_->client().follow(std::move(session), {after, std::move(owner)})) {}

Result<> Feed::open(const Patience& patience) {
  return link_->run<void>(patience, [&](const client::Client&, const client::Until& until) {
    return follower_.open(until);
  });
}

Result<api::Event> Feed::next(const Patience& patience) {
  if (deleted_) return Error{ErrorKind::not_found, "the session was deleted", "session"};
  auto event = link_->run<api::Event>(
      patience,
      [&](const client::Client&, const client::Until& until) { return follower_.next(until); });
  deleted_ = event && event->is<api::events::SessionDeleted>();
  return event;
}

}  // namespace berth::sdk::detail
