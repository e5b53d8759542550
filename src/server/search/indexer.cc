#include "search/indexer.h"

#include "io/service.h"
#include "search/index.h"

namespace berth::daemon {
namespace {

// A search reads this many events in a few milliseconds.
constexpr std::int64_t kMaxUnsearchableEvents = 4096;
// Its syncs delay the journal's, so it rests between updates, unless it falls this far behind.
constexpr Millis kRest = 10'000;
constexpr std::int64_t kMaxUnsearchableInABurst = 32'768;
// Recovery has the machine to itself.
constexpr Millis kIndexingDelay = 1000;
constexpr std::string_view kIndexJob = "index";

}  // namespace

void Indexer::tend() {
  const std::int64_t head = context_.journal.head();
  const bool has_rested =
      head - head_ >= kMaxUnsearchableInABurst || context_.now.steady >= rests_until_;
  const bool is_behind = head - head_ >= kMaxUnsearchableEvents && has_rested &&
                         context_.now.steady >= started_ + kIndexingDelay;
  if (head < kMaxUnsearchableEvents || !(is_behind || context_.owes_indexing)) return;
  if (jobs_.has(kIndexJob) || jobs_.is_full(Lane::read)) return;
  context_.owes_indexing = false;
  head_ = head;
  rests_until_ = context_.now.steady + kRest;
  jobs_.start(
      Lane::read, std::string(kIndexJob),
      [paths = context_.paths](const std::stop_token& stop) {
        io::give_way();
        return search::update_index(paths, stop);
      },
      [this](const Result<>& updated) {
        if (!updated) context_.log("cannot update the search index: " + updated.error().message);
      });
}

}  // namespace berth::daemon
