#include "journal/journal.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <thread>

#include "base/limits.h"
#include "io/file.h"
#include "io/system.h"

namespace berth::journal {
namespace {

using Seqs = std::vector<std::int64_t>;

class JournalTest : public testing::Test {
 protected:
  JournalTest() { std::filesystem::create_directory(folder); }
  ~JournalTest() override { std::filesystem::remove_all(folder); }

  Journal open() const { return Journal::open(path, "first").value(); }
  std::string bytes() const { return io::read_file(path, 64 * kMiB).value(); }

  static void add(Journal& journal, std::int64_t number, int events) {
    journal.put_session({.number = number, .id = "id" + std::to_string(number), .state = "{}"});
    while (events-- > 0) journal.append({.number = number, .type = "notice", .data = "{}"});
  }

  static Seqs seqs(Journal& journal, const EventRange& range) {
    Seqs found;
    EXPECT_TRUE(journal.read(range, [&](const EventRow& event) {
      found.push_back(event.seq);
      return true;
    }));
    return found;
  }

  void expect_refused_and_untouched(const std::string& words) const {
    const std::string before = bytes();
    const auto journal = Journal::open(path, "second");
    ASSERT_FALSE(journal);
    EXPECT_NE(journal.error().message.find(words), std::string::npos) << journal.error().message;
    EXPECT_EQ(bytes(), before);
  }

  std::string folder = testing::TempDir() + io::random_uuid();
  std::string path = folder + "/journal.db";
};

// Commits a little at a time, until a step is due or the log has been full many times.
Log::Step fill_log(Journal& journal) {
  for (int commits = 0; commits < 1000; ++commits) {
    if (Log::Step step = journal.tend_log()) return step;
    journal.append({.number = 1, .type = "notice", .data = std::string(16 * kKiB, '1')});
    EXPECT_TRUE(journal.commit());
  }
  return {};
}

TEST_F(JournalTest, AStepCopiesTheLogAndTheNextWaitsForNewCommits) {
  Journal journal = open();
  const Log::Step step = fill_log(journal);
  const std::size_t before = std::filesystem::file_size(path);
  // The step will see this too, so it does not count for the next.
  add(journal, 1, 20'000);
  ASSERT_TRUE(journal.commit());
  // A reader keeps the log from starting afresh.
  EXPECT_TRUE(Journal::open_to_read(path).value().read({}, [&](const EventRow&) {
    std::jthread(step).join();
    EXPECT_FALSE(journal.tend_log());
    add(journal, 1, 1);
    EXPECT_TRUE(journal.commit());
    EXPECT_FALSE(journal.tend_log());
    return false;
  }));
  EXPECT_GT(std::filesystem::file_size(path), before);
  EXPECT_TRUE(fill_log(journal));
}

TEST_F(JournalTest, AnotherCopyCancelsAStep) {
  Journal journal = open();
  const Log::Step step = fill_log(journal);
  ASSERT_TRUE(journal.trim());
  add(journal, 1, 100);
  ASSERT_TRUE(journal.commit());
  const std::string before = bytes();
  step();
  EXPECT_TRUE(bytes() == before);
}

TEST_F(JournalTest, TheLogIsBoundedIfNoStepRuns) {
  Journal journal = open();
  for (int round = 0; round < 4; ++round) ASSERT_TRUE(fill_log(journal));
  EXPECT_GT(std::filesystem::file_size(path), 4 * kMiB);
  EXPECT_LT(std::filesystem::file_size(path + "-wal"), 3 * kMiB);
}

TEST_F(JournalTest, AFullLogStartsAfreshRightAfterAStep) {
  Journal journal = open();
  Database other = Database::open(path).value();
  for (int round = 0; round < 50; ++round) {
    const Log::Step step = fill_log(journal);
    // A reader from before the last commit keeps the step from reaching the log's end.
    EXPECT_TRUE(other.each("SELECT seq FROM events", {}, [&](Row) {
      add(journal, 1, 1);
      EXPECT_TRUE(journal.commit());
      step();
      return false;
    }));
  }
  EXPECT_GT(std::filesystem::file_size(path + "-wal"), 2 * kMiB);
  EXPECT_LT(std::filesystem::file_size(path + "-wal"), 2 * kMiB + 256 * kKiB);
}

TEST_F(JournalTest, StepsBesideCommitsLoseNothing) {
  std::int64_t head = 0;
  {
    Journal journal = open();
    add(journal, 1, 0);
    std::jthread stepping;
    for (int round = 0; round < 50; ++round) stepping = std::jthread(fill_log(journal));
    head = journal.head();
  }
  Journal journal = open();
  EXPECT_TRUE(journal.check());
  EXPECT_EQ(std::ssize(seqs(journal, {})), head);
}

TEST_F(JournalTest, SlicesEndABatchBeforeTheNextIsDue) {
  Journal journal = open();
  Seqs own;
  for (int pass = 0; pass < 39; ++pass) {
    add(journal, 1, 199);
    add(journal, 2, 1);
    ASSERT_TRUE(journal.commit());
    own.push_back(journal.head());
    ASSERT_TRUE(journal.index_some());
    ASSERT_EQ(seqs(journal, {.number = 2}), own);
  }
  EXPECT_EQ(journal.note("indexed"), "4200");
}

TEST_F(JournalTest, RecentEventsAreWhatTheFileHolds) {
  Journal journal = open();
  add(journal, 1, 1);
  add(journal, 2, 0);
  const auto append = [&](std::int64_t number, const std::string& data) {
    const std::string id = "id" + std::to_string(number);
    journal.append({0, 7, number, id, "t1", "s1", "notice", data});
  };
  const auto told = [&](auto read, const EventRange& range, std::size_t most) {
    std::vector<std::string> events;
    EXPECT_TRUE((journal.*read)(range, [&](const EventRow& row) {
      events.push_back(fmt::format("{} {} {} {} {} {} {} {}", row.seq, row.time, row.number,
                                   row.session, row.turn, row.subagent, row.type, row.data));
      return events.size() < most;
    }));
    return events;
  };
  const auto expect_the_same = [&] {
    for (std::int64_t after = 0; after <= journal.head(); ++after) {
      for (const EventRange& range : {EventRange{0, after},
                                      EventRange{1, after},
                                      EventRange{0, after, after + 2},
                                      {0, after, INT64_MAX, true}})
        for (const std::size_t most : {1, 99})
          EXPECT_EQ(told(&Journal::read_recent, range, most), told(&Journal::read, range, most));
    }
  };
  for (const std::size_t size : {kKiB, 20 * kKiB, 64 * kKiB}) {
    for (const std::int64_t number : {1, 2, 1, 1}) append(number, std::string(size, '1'));
    ASSERT_TRUE(journal.commit());
    expect_the_same();
  }
  append(1, "1");
  append(2, "2");
  ASSERT_TRUE(journal.commit());
  ASSERT_TRUE(journal.erase_events(1, {journal.head() - 1}));
  expect_the_same();
  append(1, "3");
  journal.erase_session(1, "id1");
  journal.append({.number = 1, .type = "session.deleted", .data = "{}"});
  ASSERT_TRUE(journal.commit());
  expect_the_same();
  append(2, "4");
  journal.put_write(2, 1, "once");
  journal.put_write(2, 1, "twice");
  ASSERT_FALSE(journal.commit());
  expect_the_same();
}

TEST_F(JournalTest, KeepsWhatWasCommittedAndNothingElse) {
  {
    Journal journal = open();
    add(journal, 1, 2);
    journal.put_message(1, "m1", "body");
    journal.put_content(1, "m1", "content");
    journal.put_write(1, 1, "one");
    journal.put_write(1, 2, "two");
    journal.drop_writes(1, 1);
    journal.put_progress(1, {7, 1, 2});
    ASSERT_TRUE(journal.commit());
    add(journal, 2, 1);
  }
  Journal journal = Journal::open(path, "second").value();
  EXPECT_EQ(journal.id(), "first");
  EXPECT_EQ(journal.head(), 2);
  EXPECT_EQ(journal.numbers(false), Seqs{1});
  const StoredSession stored = journal.load(1).value();
  EXPECT_EQ(stored.progress, (Progress{7, 1, 2}));
  EXPECT_EQ(stored.messages.at(0).body + stored.messages.at(0).content, "bodycontent");
  ASSERT_EQ(stored.outbox.size(), 1U);
  EXPECT_EQ(stored.outbox[0].bytes, "two");
}

TEST_F(JournalTest, OneFailedWriteUndoesItsTransactionAndTheNextWorks) {
  Journal journal = open();
  add(journal, 1, 1);
  journal.put_write(1, 1, "once");
  journal.put_write(1, 1, "twice");
  EXPECT_EQ(journal.commit().error().kind, ErrorKind::not_stored);
  EXPECT_EQ(journal.head(), 0);
  EXPECT_FALSE(journal.load(1));
  add(journal, 1, 1);
  EXPECT_TRUE(journal.commit());
  EXPECT_EQ(seqs(journal, {}), Seqs{1});
}

TEST_F(JournalTest, ReadsRangesInBothDirections) {
  Journal journal = open();
  add(journal, 1, 2);
  add(journal, 2, 1);
  add(journal, 1, 2);
  ASSERT_TRUE(journal.commit());
  ASSERT_TRUE(journal.index_events(1));
  add(journal, 2, 1);
  add(journal, 1, 1);
  ASSERT_TRUE(journal.commit());
  EXPECT_EQ(seqs(journal, {.number = 1, .after = 1}), (Seqs{2, 4, 5, 7}));
  Journal reader = Journal::open_to_read(path).value();
  EXPECT_EQ(seqs(reader, {.number = 1, .newest_first = true}), (Seqs{7, 5, 4, 2, 1}));
  EXPECT_EQ(seqs(journal, {.after = 1, .before = 5}), (Seqs{2, 3, 4}));
  EXPECT_EQ(seqs(journal, {.number = 1, .before = 5, .newest_first = true}), (Seqs{4, 2, 1}));
}

TEST_F(JournalTest, ErasingASessionFreesItsIdButNotItsNumberOrSeqs) {
  Journal journal = open();
  add(journal, 1, 3);
  ASSERT_TRUE(journal.commit());
  journal.erase_session(1, "id1");
  journal.append({.number = 1, .type = "session.deleted", .data = "{}"});
  ASSERT_TRUE(journal.commit());
  EXPECT_EQ(journal.find(Key::id, "id1"), 0);
  EXPECT_EQ(journal.last_number(), 1);
  EXPECT_EQ(seqs(journal, {}), Seqs{4});
}

TEST_F(JournalTest, ErasesASessionInSlicesAndItsLastEventLast) {
  Journal journal = open();
  add(journal, 1, 2000);
  ASSERT_TRUE(journal.commit());
  ASSERT_TRUE(journal.index_events(1));
  int slices = 1;
  while (journal.erase_some(1).value()) ++slices;
  EXPECT_GT(slices, 2);
  EXPECT_EQ(seqs(journal, {}), Seqs{2000});
}

TEST_F(JournalTest, AnEventsOffsetCountsUntilTheRowOfProgressIsNewer) {
  Journal journal = open();
  add(journal, 1, 1);
  journal.put_progress(1, {.offset = 7});
  journal.append({.number = 1, .type = "notice", .data = "{}", .offset = 9});
  ASSERT_TRUE(journal.commit());
  EXPECT_EQ(journal.load(1)->progress.offset, 9);
  journal.put_progress(1, {});
  ASSERT_TRUE(journal.commit());
  EXPECT_EQ(journal.load(1)->progress.offset, 0);
}

TEST_F(JournalTest, AReceiptLastsThirtyDays) {
  Journal journal = open();
  journal.put_receipt("op", {"hash", "reply"}, 1000);
  ASSERT_TRUE(journal.commit());
  EXPECT_EQ(journal.receipt("op", 999 + kReceiptLifetime)->value_or(Receipt{}).reply, "reply");
  EXPECT_FALSE(journal.receipt("op", 1000 + kReceiptLifetime).value());
}

TEST_F(JournalTest, ANewerFormatIsRefusedAndLeftUntouched) {
  open();
  ASSERT_TRUE(Database::open(path)->run_script("PRAGMA user_version = 99"));
  expect_refused_and_untouched("newer berth");
}

TEST_F(JournalTest, DamageIsReportedAndLeftUntouched) {
  {
    Journal journal = open();
    add(journal, 1, 2000);
    ASSERT_TRUE(journal.commit());
  }
  const std::string sound = bytes();
  const std::size_t middle = sound.size() / 8192 * 4096;
  for (const std::string& damaged :
       {std::string(sound).replace(0, 16, 16, 'x'), sound.substr(0, middle),
        std::string(sound).replace(2048, 4096, 4096, 'x')}) {
    ASSERT_TRUE(io::write_file(path, damaged));
    expect_refused_and_untouched("is damaged");
  }
}

TEST_F(JournalTest, IndexesAndReadsAroundDamagedEvents) {
  {
    Journal journal = open();
    add(journal, 1, 500);
    journal.append({.number = 1, .type = "notice", .data = "spoil here"});
    add(journal, 1, 500);
    add(journal, 2, 1);
    ASSERT_TRUE(journal.commit());
  }
  std::string damaged = bytes();
  ASSERT_TRUE(io::write_file(
      path, damaged.replace(damaged.find("spoil here") / kKiB * kKiB, kKiB, kKiB, '\0')));
  Journal journal = open();
  EXPECT_EQ(seqs(journal, {.number = 2}), Seqs{1002});
  const Seqs left = seqs(journal, {.number = 1});
  EXPECT_GT(left.size(), 900U);
  EXPECT_EQ(left.back(), 1001);
  add(journal, 2, 1);
  EXPECT_TRUE(journal.commit());
}

TEST_F(JournalTest, SomeoneElsesDatabaseIsLeftUntouched) {
  ASSERT_TRUE(Database::open(path)->run_script("CREATE TABLE mine (x)"));
  expect_refused_and_untouched("other SQLite database");
}

}  // namespace
}  // namespace berth::journal
