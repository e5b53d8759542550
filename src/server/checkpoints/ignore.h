// The rules of gitignore(5). git applies them only in a walk of its own, which has no limit, and
// does not enter a nested repository.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace berth::daemon::checkpoints {

class IgnoreRules {
 public:
  IgnoreRules() = default;
  explicit IgnoreRules(bool folds_case) : folds_case_(folds_case) {}

  // The lines of an ignore file that applies from `folder`, which is empty or ends in a slash. They
  // go before all earlier ones, and only paths below that folder may be asked about until they are
  // dropped.
  void add(std::string_view folder, std::string_view text);
  std::size_t size() const { return rules_.size(); }
  void drop_from(std::size_t size) { rules_.resize(size); }

  // By the path itself. What is in an ignored folder is ignored whatever this says.
  bool ignores(std::string_view path, bool is_folder) const;

  // Differs where the rules do.
  std::size_t digest() const { return rules_.empty() ? 0 : rules_.back().digest; }

 private:
  struct Rule {
    std::vector<std::string> globs;  // One for each name.
    std::string start;               // Plain text that the last name starts with,
    std::string end;                 // and ends with.
    std::size_t folder_size = 0;
    std::size_t digest = 0;  // Of it and all before it.
    bool is_anchored = false;
    bool is_for_folders = false;
    bool is_exception = false;
  };

  bool matches(const Rule& rule, std::string_view path) const;

  std::vector<Rule> rules_;
  bool folds_case_ = false;
};

}  // namespace berth::daemon::checkpoints
