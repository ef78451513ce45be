/* Real time spent in callbacks, by what their timers go by. */
#ifndef TWL_PROFILE_H
#define TWL_PROFILE_H

#include "scheduler.h"

/* Notes whose call this is, for the timer may be gone when it ends. Returns the real time. */
TW_API tw_time twl_profile_start(lua_State *L, int anchors, const tw_timer *timer);
TW_API void twl_profile_stop(lua_State *L, int anchors, tw_time started);

#endif
