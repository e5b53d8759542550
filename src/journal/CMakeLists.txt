berth_library(journal SOURCES database.cc journal.cc LINK berth_base SQLite::SQLite3)
berth_test(journal SOURCES journal_test.cc LINK berth_journal berth_io)
