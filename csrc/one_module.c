/* The Lua module as one unit, so that the compiler can inline the core into the binding. */
#define TW_HIDDEN

/* First, since it chooses which parts of the system's headers are declared. */
#include "os/system.c"

#include "one_core.c"

#include "binding/arguments.c"
#include "binding/arming.c"
#include "binding/calendar.c"
#include "binding/callbacks.c"
#include "binding/clock.c"
#include "binding/cooldown_object.c"
#include "binding/dispatch.c"
#include "binding/errors.c"
#include "binding/format.c"
#include "binding/group_object.c"
#include "binding/hosting.c"
#include "binding/inspect.c"
#include "binding/keys.c"
#include "binding/module.c"
#include "binding/profile.c"
#include "binding/restoring.c"
#include "binding/saving.c"
#include "binding/scheduler_object.c"
#include "binding/store.c"
#include "binding/tasks.c"
#include "binding/threads.c"
#include "binding/trigger.c"
#include "binding/wakeup.c"
