#include "adapters/preview.h"

#include <algorithm>

#include "adapters/translate.h"
#include "base/diff.h"
#include "base/limits.h"
#include "base/text.h"

namespace berth::adapters {
namespace {

// For one ask, since the loop waits meanwhile. Past either, a file's content is not shown.
constexpr std::size_t kMaxPreviewedBytes = kMiB;
constexpr std::size_t kMaxPreviewedFiles = 256;

// The file that a diff from nothing makes.
std::string content_added_by(std::string_view diff) {
  std::string content;
  for (const std::string_view line : split_lines(diff)) {
    if (line.starts_with('+')) content += line.substr(1);
    if (line.starts_with('\\') && !content.empty()) content.pop_back();
  }
  return content;
}

// Nothing if a text to replace is not there, or the result grows too large.
std::optional<std::string> after_replacing(std::string text, View replacements) {
  for (const View replacement : replacements.items()) {
    const std::string_view old = replacement["old"].text();
    std::size_t at = old.empty() ? std::string::npos : text.find(old);
    if (at == std::string::npos) return std::nullopt;
    std::string after;
    std::size_t copied = 0;
    while (at != std::string::npos) {
      after.append(text, copied, at - copied).append(replacement["new"].text());
      if (after.size() > 2 * kMaxPreviewedBytes) return std::nullopt;
      copied = at + old.size();
      at = replacement["all"].is_true() ? text.find(old, copied) : std::string::npos;
    }
    text = std::move(after.append(text, copied));
  }
  return text;
}

class Preview {
 public:
  Preview(core::AskRaised& ask, std::string cwd, const LookAtFile& look)
      : ask_(ask), cwd_(std::move(cwd)), look_(look) {
    ask_.real_folder = look_(cwd_, 0).real_path;
  }

  void add(View change) {
    if (!change["path"] || changes_.size() >= kMaxPreviewedFiles) {
      if (change["path"]) warn("Too many files to check for overwrites");
      ask_.exceeds = true;
      return changes_.push_back(change.json());
    }
    Object shown = change.object();
    shown.erase("replacements");
    const std::string_view diff = change["diff"].text();
    const bool adds = !change["movedTo"] && (diff.empty() || diff.starts_with("@@ -0,0 "));
    const FileFacts file = look_at(change["path"].string(), adds || change["replacements"]);
    if (change["replacements"]) {
      shown["diff"] = placed(file, change);
    } else if (adds && file.exists) {
      warn_of_overwrite(file);
      if (file.content) shown["diff"] = unified_diff(*file.content, content_added_by(diff));
    } else if (diff.substr(0, diff.find('\n')).ends_with(" +0,0 @@")) {
      warn("Removes all of a file");
    }
    changes_.push_back(std::move(shown));
    if (!change["movedTo"]) return;
    if (const FileFacts target = look_at(change["movedTo"].string(), true); target.exists) {
      warn_of_overwrite(target);
      changes_.push_back(change_between(change["movedTo"].text(), target.content.value_or(""), ""));
    }
  }

  void follow(const std::string& path) {
    if (ask_.real_paths.size() < 2 * kMaxPreviewedFiles) {
      look_at(path, false);
    } else {
      ask_.exceeds = true;
    }
  }

  Array take_changes() { return std::move(changes_); }

 private:
  static std::string placed(const FileFacts& file, View change) {
    if (file.content) {
      if (const auto after = after_replacing(*file.content, change["replacements"])) {
        return unified_diff(*file.content, *after);
      }
    }
    std::string diff;
    for (const std::string_view line : split_lines(change["diff"].text())) {
      diff += line.starts_with("@@") ? "@@ somewhere in the file @@\n" : line;
    }
    return diff;
  }

  FileFacts look_at(const std::string& path, bool reads) {
    const std::string whole = path.starts_with('/') ? path : cwd_ + "/" + path;
    FileFacts file = look_(whole, reads ? bytes_left_ : 0);
    if (!file.real_path.empty()) ask_.real_paths.push_back(file.real_path);
    if (file.content) bytes_left_ -= std::min(bytes_left_, file.content->size());
    if (file.content && file.content->find('\0') != std::string::npos) file.content.reset();
    const auto is_inside = [this](const std::string& one) {
      return (one + "/").starts_with(cwd_ + "/") || (one + "/").starts_with(ask_.real_folder + "/");
    };
    if (is_inside(whole) && !is_inside(file.real_path)) warn("Leads to " + file.real_path);
    return file;
  }

  void warn_of_overwrite(const FileFacts& file) {
    warn(file.content ? "Overwrites a file" : "Overwrites a file whose content cannot be shown");
  }

  void warn(std::string warning) {
    if (std::ranges::count(ask_.warnings, warning) == 0)
      ask_.warnings.push_back(std::move(warning));
  }

  core::AskRaised& ask_;
  std::string cwd_;
  const LookAtFile& look_;
  std::size_t bytes_left_ = kMaxPreviewedBytes;
  Array changes_;
};

}  // namespace

void preview(core::AskRaised& ask, View changes, const std::string& cwd, const LookAtFile& look) {
  Preview shown(ask, cwd, look);
  for (const View change : changes.items()) shown.add(change);
  for (const std::string& path : ask.reads) shown.follow(path);
  if (changes) ask.fields["changes"] = shown.take_changes();
}

}  // namespace berth::adapters
