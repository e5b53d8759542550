// Decides when the search index is updated. It sets no timer, so it never wakes the daemon.
#pragma once

#include "jobs/jobs.h"
#include "reactor/context.h"

namespace berth::daemon {

class Indexer {
 public:
  Indexer(Context& context, Jobs& jobs)
      : context_(context), jobs_(jobs), started_(context.now.steady) {}

  // Between transactions.
  void tend();

 private:
  Context& context_;
  Jobs& jobs_;
  Millis started_;
  Millis rests_until_ = 0;
  std::int64_t head_ = 0;  // The journal's, when the last update began.
};

}  // namespace berth::daemon
