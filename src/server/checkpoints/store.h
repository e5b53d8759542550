// A git object store of berth's own.
//
// A checkpoint is a commit, whose paths are those of `stored_path`. There are no refs, and so no
// locks: `names/NAME` holds a commit's id, and nothing is ever collected. The empty id stands for a
// checkpoint with nothing in it.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "checkpoints/checkpoints.h"
#include "checkpoints/files.h"

namespace berth::daemon::checkpoints {

// A record of `git diff-tree --raw -z`. A side that is missing has the mode 0.
struct RawChange {
  struct Side {
    std::string path;
    std::uint32_t mode = 0;
    std::string blob;
  };

  Side before;
  Side after;
};

std::vector<RawChange> parse_raw(std::string_view listing);

// Gives `take` each blob's index and bytes, in order, and holds only one at a time.
Result<> read_blobs(const git::Git& git, const std::vector<std::string>& blobs,
                    const std::function<void(std::size_t, std::string_view)>& take);

std::string store_folder(const Place& place);
// not_found if there is none.
Result<std::string> commit_named(const Place& place, const std::string& name);

class Store {
 public:
  // The session's own. It is made if need be, and rid of what a kill left.
  static Result<Store> to_write(const Place& place);
  // One that has all the session's objects, and whose own go with it.
  static Result<Store> scratch(const Place& place);

  Store(Store&& other) noexcept;
  Store& operator=(Store&&) = delete;
  ~Store();

  const git::Git& git() const { return git_; }
  const std::string& folder() const { return git_.folder(); }

  Result<Files> files(const std::string& commit) const;
  // Each with only the paths in which they differ.
  Result<std::pair<Files, Files>> differences(const std::string& before,
                                              const std::string& after) const;
  // Joins the packs, of which each checkpoint adds one, once there are many.
  void tidy() const;

 private:
  Store(git::Git git, bool is_scratch) : git_(std::move(git)), is_scratch_(is_scratch) {}
  Result<> make() const;

  git::Git git_;
  bool is_scratch_;
};

// Writes to a store by `git fast-import`, a bounded batch at a time. A failure shows at the end.
class Import {
 public:
  explicit Import(const Store& store, std::string parent = "")
      : git_(store.git().with("fastimport.unpackLimit=0")), commit_(std::move(parent)) {}

  // These change the parent's files. `mode` is git's.
  void put(std::string_view path, std::string_view bytes);
  void put_blob(std::string_view path, std::uint32_t mode, std::string_view blob);
  void remove(std::string_view path);
  Result<std::string> commit();

  // An import does either the above, or this.
  void add_blob(std::string_view bytes);
  Result<std::vector<std::string>> blobs();

  bool has_failed() const { return !outcome_; }

 private:
  void begin_commit();
  void append_data(std::string_view bytes);
  void flush();

  git::Git git_;
  std::string commit_;
  std::vector<std::string> blobs_;
  std::string batch_;
  bool is_commit_ = false;
  Result<> outcome_;
};

// What git calls a commit's tree, or the empty one.
std::string tree_of(const std::string& commit);

}  // namespace berth::daemon::checkpoints
