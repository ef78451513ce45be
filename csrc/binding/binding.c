/* The binding as one unit, in which its files share nothing with any other. */
#define TWL_INTERNAL static

#include "base/arguments.c"
#include "base/clock.c"
#include "base/game_time.c"
#include "base/guards.c"
#include "base/objects.c"
#include "base/shared.c"
#include "base/text.c"

#include "store/common.c"
#include "store/keys.c"
#include "store/values.c"

#include "calls/current.c"
#include "calls/errors.c"
#include "calls/jobs.c"
#include "calls/threads.c"
#include "calls/wakeup.c"

#include "kinds/adding.c"
#include "kinds/callbacks.c"
#include "kinds/closing.c"
#include "kinds/crons.c"
#include "kinds/ending.c"
#include "kinds/tasks.c"

#include "run/call.c"
#include "run/hosted.c"
#include "run/run.c"

#include "saving/access.c"
#include "saving/fill.c"
#include "saving/record.c"
#include "saving/restore.c"
#include "saving/save.c"

#include "api/cooldown.c"
#include "api/group.c"
#include "api/inspect.c"
#include "api/keyed.c"
#include "api/module.c"
#include "api/nesting.c"
#include "api/running.c"
#include "api/scheduler.c"
#include "api/task.c"
#include "api/time.c"
#include "api/timers.c"
