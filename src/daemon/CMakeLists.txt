berth_library(daemon
  SOURCES accounts.cc agents.cc changes.cc chores.cc client.cc daemon.cc git.cc history.cc hosted.cc
          inherit.cc launch.cc notifier.cc origins.cc params.cc probes.cc pruner.cc reads.cc
          receipts.cc record.cc sessions.cc slow_reads.cc tether.cc
  LINK berth_adapters berth_config berth_homes berth_journal berth_keeper berth_loop
       Threads::Threads)
# toml++ brings compile definitions that the precompiled header was not built with.
berth_library(config NO_PCH SOURCES config.cc LINK berth_base berth_io)
target_link_libraries(berth_config PRIVATE tomlplusplus::tomlplusplus)
berth_program(berthd SOURCES main.cc LINK berth_daemon)
berth_test(daemon SOURCES daemon_test.cc pruner_test.cc LINK berth_daemon GTest::gmock)
