#include "tools/mcp.h"

#include <fmt/format.h>
#include <poll.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "base/text.h"
#include "io/socket.h"
#include "io/system.h"
#include "tools/images.h"
#include "tools/spec.h"

namespace berth::tools {
namespace {

// What is used here is the same in every earlier version, so any answer is accepted.
constexpr std::string_view kProtocolVersion = "2025-06-18";
// From this one on there is no greeting, and each request says who sends it.
constexpr std::string_view kStatelessVersion = "2026-07-28";
// Such a server tells of no change to its list, but says how long that holds.
constexpr Millis kMinListLifeMillis = 60'000;
constexpr std::string_view kCancelMethod = "notifications/cancelled";
constexpr Millis kCallMillis = 10 * 60'000;

// More tools, or pages of them, are left out with a notice.
constexpr std::size_t kMaxServerTools = 256;
constexpr std::size_t kMaxNameBytes = 64;
// More than these is cut.
constexpr std::size_t kMaxDescriptionBytes = 8 * kKiB;
constexpr std::size_t kMaxStderrTailBytes = 2 * kKiB;
constexpr std::size_t kMaxReasonBytes = kKiB;
constexpr std::size_t kMaxImages = 8;
constexpr std::size_t kReadBytes = 64 * kKiB;

// FNV-1a, since a name must be the same in every build that loads the conversation.
std::uint32_t hash_of(std::string_view text) {
  std::uint32_t hash = 2166136261U;
  for (const unsigned char byte : text) hash = (hash ^ byte) * 16777619U;
  return hash;
}

std::string file_uri(std::string_view path) {
  std::string uri = "file://";
  for (const unsigned char byte : path) {
    const bool is_plain =
        std::isalnum(byte) != 0 || contains("/-._~", std::string(1, static_cast<char>(byte)));
    uri += is_plain ? std::string(1, static_cast<char>(byte)) : fmt::format("%{:02X}", byte);
  }
  return uri;
}

bool add_image(std::string_view base64, Outcome& outcome) {
  if (outcome.images.size() == kMaxImages) return false;
  auto image = image_block(from_base64(base64).value_or(""));
  if (image) outcome.images.push_back(std::move(*image));
  return image.has_value();
}

std::string text_of(View block, Outcome& outcome) {
  const std::string_view type = block["type"].text();
  const View resource = block["resource"];
  if (type == "text") return block["text"].string();
  if (type == "resource_link") {
    return fmt::format("[Resource {}: {}]", block["uri"].text(),
                       block[block["description"] ? "description" : "name"].text());
  }
  if (resource["text"].is_string()) {
    return fmt::format("[Resource {}]\n{}", resource["uri"].text(), resource["text"].text());
  }
  if (add_image(resource ? resource["blob"].text() : block["data"].text(), outcome))
    return "[An image.]";
  const View about = resource ? resource : block;
  return fmt::format(
      "[Content that cannot be shown: {}]",
      trim(fmt::format("{} {} {}", type, about["mimeType"].text(), about["uri"].text())));
}

// Model services insist on both of these members.
Object schema_of(View tool) {
  Object schema = tool["inputSchema"].object();
  schema["type"] = "object";
  if (!View(schema["properties"]).is_object()) schema["properties"] = Object();
  return schema;
}

}  // namespace

std::string mcp_tool_name(std::string_view server, std::string_view tool,
                          const std::set<std::string>& taken) {
  const std::string exact = fmt::format("mcp__{}__{}", server, tool);
  std::string plain = exact;
  std::ranges::replace_if(
      plain,
      [](unsigned char byte) { return byte >= 0x80 || (std::isalnum(byte) == 0 && byte != '-'); },
      '_');
  std::string name = plain;
  for (std::uint32_t hash = hash_of(exact); name.size() > kMaxNameBytes || taken.contains(name);
       ++hash) {
    const std::string suffix = fmt::format("_{:08x}", hash);
    name = plain.substr(0, kMaxNameBytes - suffix.size()) + suffix;
  }
  return name;
}

Outcome mcp_outcome(View result) {
  Outcome outcome{.failed = result["isError"].is_true()};
  bool has_text = false;
  const auto add = [&](const std::string& text) {
    outcome.text += (outcome.text.empty() ? "" : "\n") + text;
  };
  for (const View block : result["content"].items()) {
    has_text = has_text || block["type"].text() == "text";
    add(text_of(block, outcome));
  }
  // Servers are to repeat it as text, and most do.
  if (result["structuredContent"] && !has_text) add(print_json(result["structuredContent"].json()));
  if (outcome.text.empty()) outcome.text = "[The tool gave no content.]";
  return outcome;
}

McpClient::McpClient(const Workspace& workspace, const McpServer& server, Millis list_millis)
    : workspace_(workspace), name_(server.name), list_millis_(list_millis) {
  if (const auto launched = server.url.empty() ? launch(server) : connect(server); !launched) {
    is_gone_ = true;
    notice("did not start: " + launched.error().message);
    return;
  }
  if (reaper_) threads_.emplace_back([this] { watch(); });
  threads_.emplace_back([this] { serve(); });
  threads_.emplace_back([this] {
    const auto started = initialize();
    if (!started)
      return give_up(started.error().what == "peer" ? ""
                                                    : "did not start: " + started.error().message);
    const std::scoped_lock lock(mutex_);
    is_ready_ = true;
    changed_.notify_all();
  });
}

McpClient::~McpClient() { close(); }

void McpClient::close() {
  is_closed_ = true;
  if (reaper_) reaper_->end();
  if (http_) peer_->close();
}

Result<> McpClient::connect(const McpServer& server) {
  auto pipes = io::make_standard_pipes();
  BERTH_TRY(pipes);
  stdin_ = std::move(pipes->input.write);
  stdout_ = std::move(pipes->output.read);
  peer_ = std::make_unique<rpc::Peer>(stdout_.get(), stdin_.get());
  http_ = std::make_unique<McpOverHttp>(
      server, workspace_.environment, std::move(pipes->input.read), std::move(pipes->output.write));
  return {};
}

Result<> McpClient::launch(const McpServer& server) {
  io::Environment environment = server.env;
  environment.insert(workspace_.environment.begin(), workspace_.environment.end());
  const auto program = io::find_program(server.command, environment, workspace_.cwd);
  if (!program) {
    return not_found(
        "program",
        fmt::format("there is no program \"{}\"; install it, or give its path", server.command));
  }
  auto pipes = io::make_standard_pipes();
  BERTH_TRY(pipes);
  std::vector<std::string> argv{*program};
  argv.insert(argv.end(), server.args.begin(), server.args.end());
  auto reaper = keeper::Reaper::start({.argv = argv,
                                       .environment = environment,
                                       .cwd = workspace_.cwd,
                                       .fds = pipes->childs_ends()});
  BERTH_TRY(reaper);
  reaper_ = std::move(*reaper);
  stdin_ = std::move(pipes->input.write);
  stdout_ = std::move(pipes->output.read);
  stderr_ = std::move(pipes->errors.read);
  io::set_non_blocking(stderr_.get());
  peer_ = std::make_unique<rpc::Peer>(stdout_.get(), stdin_.get(), rpc::Framing::lines,
                                      rpc::Noise::ignore);
  return {};
}

// Keeps the end of stderr until the server and all that it started are gone.
void McpClient::watch() {
  std::string tail;
  std::optional<int> code;
  for (bool is_gone = false; !is_gone;) {
    std::array<pollfd, 2> watched{{{stderr_.get(), POLLIN, 0}, {reaper_->fd(), POLLIN, 0}}};
    ::poll(watched.data(), watched.size(), -1);
    if (watched[1].revents != 0) {
      const auto exit = reaper_->next();
      if (exit) code = exit->code;
      is_gone = !exit;
      reaper_->end();
    }
    if (stderr_ && !io::read_some(stderr_.get(), tail, kReadBytes)) stderr_ = io::Fd();
    tail = std::string(suffix_within(tail, kMaxStderrTailBytes));
  }
  // A last answer may still be in the pipe, and a process that was spared may hold that open.
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, std::chrono::seconds(1), [&] { return is_served_; });
  std::string text = reason_;
  lock.unlock();
  peer_->close();
  if (text.empty()) text = code ? fmt::format("ended with exit code {}", *code) : "ended";
  text += ". Its tools are not available.";
  if (!trim(tail).empty()) text += fmt::format(" Its last output:\n{}", trim(tail));
  notice(text);
  lock.lock();
  is_gone_ = true;
  changed_.notify_all();
}

void McpClient::serve() {
  peer_->serve([this](View message) { take(message); });
  if (reaper_) reaper_->end();
  const std::scoped_lock lock(mutex_);
  if (!reaper_) notice(reason_ + ". Its tools are not available.");
  is_gone_ = is_gone_ || !reaper_;
  is_served_ = true;
  changed_.notify_all();
}

void McpClient::take(View message) {
  const std::string_view method = message["method"].text();
  if (method == "notifications/tools/list_changed") {
    is_stale_ = true;
  } else if (method == "ping" && message.has("id")) {
    peer_->respond(message["id"].json(), Json(Object()));
  } else if (method == "roots/list" && message.has("id")) {
    Array roots;
    roots.emplace_back(Object{{"uri", file_uri(workspace_.cwd)}});
    peer_->respond(message["id"].json(), Json(Object{{"roots", roots}}));
  } else {
    peer_->refuse_method(message);
  }
}

Result<Json> McpClient::request(std::string method, Object params, const rpc::Patience& patience) {
  if (is_stateless_) {
    params["_meta"] = Object{{kMcpVersionKey, kStatelessVersion},
                             {"io.modelcontextprotocol/clientCapabilities", Object()},
                             {"io.modelcontextprotocol/clientInfo",
                              Object{{"name", "berth-agent"}, {"version", BERTH_VERSION}}}};
  }
  auto result = peer_->call(std::move(method), std::move(params), patience);
  if (!result || View(*result)["resultType"].text() != "input_required") return result;
  return fail(ErrorKind::unsupported, "it asks for input, which berth-agent cannot give");
}

Result<> McpClient::initialize() {
  const Millis deadline = io::now().steady + list_millis_;
  const auto answer = peer_->call(
      "initialize",
      Object{{"protocolVersion", kProtocolVersion},
             {"capabilities", Object{{"roots", Object()}}},
             {"clientInfo", Object{{"name", "berth-agent"}, {"version", BERTH_VERSION}}}},
      {.timeout = list_millis_});
  if (!answer && !is_one_of(answer.error().what, {"peer", "timeout"})) {
    is_stateless_ = true;
    const auto found = request("server/discover", {}, {.timeout = deadline - io::now().steady});
    if (found) return View(*found)["capabilities"]["tools"] ? list(deadline, {}) : Result<>();
  }
  BERTH_TRY(answer);
  peer_->notify("notifications/initialized", Object());
  if (!View(*answer)["capabilities"]["tools"]) return {};
  return list(deadline, {});
}

Result<> McpClient::list(Millis deadline, const std::stop_token& stop) {
  is_stale_ = false;
  expires_ = INT64_MAX;
  Array tools;
  Object params;
  bool has_more = true;
  for (std::size_t page = 0; has_more && page < kMaxServerTools && tools.size() <= kMaxServerTools;
       ++page) {
    const auto answer =
        request("tools/list", params, {stop, deadline - io::now().steady, kCancelMethod});
    BERTH_TRY(answer);
    for (const Json& tool : View(*answer)["tools"].items()) {
      if (!View(tool)["name"].text().empty()) tools.push_back(tool);
    }
    if (const auto life = View(*answer)["ttlMs"].integer())
      expires_ = io::now().steady + std::clamp<Millis>(*life, kMinListLifeMillis, kCallMillis);
    const std::string_view cursor = View(*answer)["nextCursor"].text();
    params["cursor"] = cursor;
    has_more = !cursor.empty();
  }
  if (has_more || tools.size() > kMaxServerTools) {
    tools.resize(std::min(tools.size(), kMaxServerTools));
    notice(
        fmt::format("has too long a list of tools. Only the first {} are offered.", tools.size()));
  }
  const std::scoped_lock lock(mutex_);
  listed_ = std::move(tools);
  return {};
}

void McpClient::add_tools(std::vector<Tool>& tools, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  const auto is_settled = [&] { return is_gone_ || (is_ready_ && !is_served_); };
  if (!changed_.wait(lock, stop, is_settled) || is_gone_) return;
  if (is_stale_ || io::now().steady >= expires_) {
    lock.unlock();
    const auto listed = list(io::now().steady + list_millis_, stop);
    if (!listed && listed.error().what == "stop") {
      is_stale_ = true;
    } else if (!listed && listed.error().what != "peer") {
      notice("keeps its old list of tools: " + headline(listed.error().message, kMaxReasonBytes));
    }
    lock.lock();
  }
  std::set<std::string> taken;
  for (const Tool& tool : tools) taken.insert(tool.spec.name);
  for (const View tool : listed_) {
    const std::string name = tool["name"].string();
    tools.push_back(
        {.spec = {*taken.insert(mcp_tool_name(name_, name, taken)).first,
                  cut(tool["description"].text(), kMaxDescriptionBytes), schema_of(tool)},
         .prepare = [this, name](View arguments) -> Result<Action> {
           return Action{.title = headline(fmt::format("{}: {}", name_, name), kMaxReasonBytes),
                         .asks = true,
                         .run = [this, name, object = arguments.object()](const Run& run) {
                           return call(name, object, run.stop);
                         }};
         }});
  }
}

Outcome McpClient::call(const std::string& tool, const Object& arguments,
                        const std::stop_token& stop) {
  if (stop.stop_requested()) return {.text = "[Stopped before it started.]", .failed = true};
  const auto result = request("tools/call", Object{{"name", tool}, {"arguments", arguments}},
                              {stop, kCallMillis, kCancelMethod});
  if (result) return mcp_outcome(*result);
  if (result.error().what == "peer") {
    // So that the notice comes first, and the next list is without its tools.
    std::unique_lock lock(mutex_);
    changed_.wait(lock, stop, [&] { return is_gone_; });
  }
  return {.text = fmt::format("MCP server {}: {}", name_, result.error().message), .failed = true};
}

void McpClient::give_up(std::string_view reason) {
  const std::scoped_lock lock(mutex_);
  reason_ = headline(reason, kMaxReasonBytes);
  reaper_ ? reaper_->end() : peer_->close();
}

void McpClient::notice(std::string_view text) const {
  if (is_closed_ || !workspace_.on_notice) return;
  workspace_.on_notice(repair_utf8(fmt::format("The MCP server {} {}", name_, text)));
}

}  // namespace berth::tools
