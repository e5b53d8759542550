// The C++ SDK of berth. This header includes all the others.
//
// Threads
//   - Every method may be called from any thread, also from a listener or a handler, and several
//     at once. Only assigning to an object, or destroying it, must not overlap its other uses.
//   - Each listener has a thread of its own, and so has each call of a handler. The SDK holds no
//     lock while they run. One that blocks or throws delays nothing else.
//   - Two destructors wait for your code, so that it may refer to what was declared before them:
//     a Subscription's for its listener, and the last Session's for its handlers. Neither waits
//     for the thread that it runs on.
//
// Compatibility
//   Structs gain members at their end and enums gain values, so use designated initializers, and
//   give each switch a default.
#pragma once

#include <berth/client.h>
#include <berth/event.h>
#include <berth/handlers.h>
#include <berth/json.h>
#include <berth/message.h>
#include <berth/result.h>
#include <berth/session.h>
