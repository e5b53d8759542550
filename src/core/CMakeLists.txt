berth_library(core
  SOURCES asks.cc items.cc process.cc queue.cc session.cc step.cc turn.cc view.cc
  LINK berth_base)
