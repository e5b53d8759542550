// The search index: a file beside the journal that says which events may have a word.
//
// It is derived data, so it costs a commit nothing, and one that is missing, damaged or made from
// another journal is built anew. A search reads the journal itself wherever the index has a hole.
//
// FTS5's trigram tokenizer cannot find a word of one or two letters, so an event's tokens are ours:
// each run of one to three bytes in its case-folded words, in hex, and one for its session. No text
// and no position is stored.
//
// SQLite 3.40 cannot take a row out of such a table without rewriting all of it. So each *block* of
// 65,536 seqs has a table, and those that have a deleted session are dropped and filled again.
#pragma once

#include <stop_token>
#include <string>
#include <vector>

#include "io/paths.h"
#include "journal/journal.h"

namespace berth::search {

// Brings the index up to the journal's last event, in short transactions. One may run at a time.
Result<> update_index(const io::Paths& paths, const std::stop_token& stop);

void remove_index(const io::Paths& paths);

// Gives, newest first, at least the events that have all `words`, which are case-folded. `number` 0
// is every session.
Result<> each_candidate(const io::Paths& paths, journal::Journal& journal, std::int64_t number,
                        const std::vector<std::string>& words, const journal::OnEvent& on_event);

}  // namespace berth::search
