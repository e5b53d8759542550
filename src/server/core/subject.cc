#include "core/subject.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/ids.h"
#include "base/limits.h"
#include "base/text.h"

namespace berth::core {
namespace {

constexpr std::size_t kMaxAgentTitleBytes = 300;
constexpr std::size_t kMaxWarningBytes = 4 * kKiB;
constexpr std::size_t kMaxAskTitleBytes = 32 * kKiB;

std::string normal_path(const std::filesystem::path& path) {
  std::string normal = path.lexically_normal().string();
  if (normal.size() > 1 && normal.ends_with('/')) normal.pop_back();
  return normal;
}

std::string sentence_of(std::string_view warning) {
  std::string sentence = cut(trim(warning), kMaxWarningBytes);
  std::ranges::replace(sentence, '\n', ' ');
  if (sentence.empty()) return sentence;
  return sentence + (sentence.ends_with('.') ? " " : ". ");
}

}  // namespace

Subject::Subject(const AskRaised& raised, const Item* item, std::string folder)
    : raised_(raised),
      fields_(item != nullptr ? item->fields : Object{}),
      folder_(std::move(folder)) {
  for (const auto& field : raised.fields) fields_.as_object()[field.key()] = field.value();
}

std::string Subject::shown(std::string_view path) const {
  const std::string whole =
      normal_path(std::filesystem::path(folder_) / (*this)["cwd"].text() / path);
  for (const std::string& folder : {folder_, raised_.real_folder}) {
    if (folder.empty()) continue;
    const std::string start = normal_path(folder);
    if (whole == start) return ".";
    if (whole.starts_with(start + "/")) return whole.substr(start.size() + 1);
  }
  return whole;
}

std::vector<std::string_view> Subject::paths() const {
  std::vector<std::string_view> all;
  for (const View change : (*this)["changes"].items()) {
    for (const View path : {change["path"], change["movedTo"]}) {
      if (!path.text().empty()) all.push_back(path.text());
    }
  }
  for (const View path : (*this)["paths"].items()) all.push_back(path.text());
  return all;
}

std::string Subject::title() const {
  std::string own = raised_.title.empty() ? (*this)["title"].string() : raised_.title;
  if (own.empty() && !raised_.questions.empty()) own = raised_.questions.front().text;
  const bool is_command = static_cast<bool>((*this)["command"]);
  std::string title;
  for (const std::string_view path : paths()) {
    const std::string name = shown(path);
    if (name.starts_with('/')) title = "Outside the session's folder. ";
    const std::size_t at = (" " + own).find(fmt::format(" {}", path));
    if (!is_command && at != std::string::npos) own.replace(at, path.size(), name);
  }
  for (const std::string& warning : raised_.warnings) title += sentence_of(warning);
  title += headline(own, kMaxAgentTitleBytes);
  const std::string folder = shown("");
  if ((*this)["cwd"] && folder != ".") title += fmt::format(" (in {})", folder);
  // A command's detail is the command alone.
  for (const View path : (*this)["paths"].items()) {
    const std::string name = shown(path.text());
    if (is_command && name != folder) title += fmt::format(" (touches {})", name);
  }
  return cut(title, kMaxAskTitleBytes);
}

std::string Subject::detail() const {
  std::string detail = (*this)["command"].string();
  const auto add = [&](const std::string& lines) {
    if (!detail.empty() && !detail.ends_with('\n')) detail += '\n';
    detail += lines;
  };
  std::vector<std::string> named;
  for (const View change : (*this)["changes"].items()) {
    if (change["cut"]) add("… [more files cut]\n");
    if (!change["path"]) continue;
    const std::string& path = named.emplace_back(shown(change["path"].text()));
    add(fmt::format("--- {}\n+++ {}\n{}", path,
                    change["movedTo"] ? shown(change["movedTo"].text()) : path,
                    change["diff"].text()));
  }
  if (const View input = (*this)["input"]; detail.empty() && input) {
    detail = input.is_string() ? input.string() : print_pretty_json(input.json());
  }
  for (const View path : (*this)["paths"].items()) {
    const std::string name = shown(path.text());
    if (!(*this)["command"] && std::ranges::count(named, name) == 0) add("Path: " + name);
  }
  return detail.empty() && !(*this)["input"] ? (*this)["title"].string() : detail;
}

std::string Subject::real(std::string_view path) const {
  const std::string& folder = raised_.real_folder.empty() ? folder_ : raised_.real_folder;
  return normal_path(std::filesystem::path(folder) / shown(path));
}

Matter Subject::matter() const {
  const Subject& self = *this;
  Matter matter{self["command"].string(), real(""),
                raised_.tool.empty() ? self["name"].string() : raised_.tool};
  if (matter.command.empty() && raised_.hides_command) matter.command = "$command";
  std::set<std::string> all(raised_.real_paths.begin(), raised_.real_paths.end());
  for (const std::string_view path : paths()) all.insert(real(path));
  for (const std::string& path : raised_.reads) all.insert(real(path));
  matter.paths = {all.begin(), all.end()};
  const auto changes = self["changes"].items();
  matter.is_only_paths = matter.command.empty() && (!changes.empty() || !raised_.reads.empty());
  if (raised_.exceeds || std::ranges::any_of(changes, [](View change) {
        return change["cut"].is_true() || !change["path"];
      }))
    matter.excess = "it asks for more than that";
  if (!matter.command.empty() && shown("").starts_with('/'))
    matter.excess = "it runs outside the session's folder";
  return matter;
}

std::string Subject::repeats() const {
  const Subject& self = *this;
  if (self["command"]) {
    return fmt::format("the command `{}`, as it stands, in {}",
                       headline(self["command"].text(), kMaxAgentTitleBytes),
                       shown("") == "." ? "the session's folder" : shown(""));
  }
  std::vector<std::string> names;
  for (const std::string_view path : paths()) {
    if (std::ranges::count(names, shown(path)) == 0) names.push_back(shown(path));
  }
  if (!self["changes"].items().empty()) return "any change to " + some_of(names);
  return fmt::format("\"{}\", with the same input", headline(title(), kMaxAgentTitleBytes));
}

std::string Subject::grant() const {
  const Subject& self = *this;
  Array rule{raised_.scope, self["cwd"].json(), self["command"].json()};
  for (const View change : self["changes"].items()) {
    rule.push_back(change["path"].json());
    if (change["movedTo"]) rule.push_back(Object{{"movedTo", change["movedTo"].json()}});
  }
  if (!self["command"] && self["changes"].items().empty()) {
    for (const char* field : {"name", "title", "input"}) rule.push_back(self[field].json());
  }
  if (self["paths"]) rule.push_back(Object{{"paths", self["paths"].json()}});
  for (const std::string& warning : raised_.warnings) rule.push_back(Object{{"warning", warning}});
  return fingerprint(print_canonical_json(rule));
}

}  // namespace berth::core
