berth_library(models
  SOURCES anthropic.cc chat.cc decoder.cc http.cc model.cc provider.cc remote.cc scripted.cc sse.cc
          trouble.cc wire.cc
  LINK berth_base berth_io CURL::libcurl Threads::Threads)
berth_test(models SOURCES model_test.cc wire_test.cc LINK berth_models)
