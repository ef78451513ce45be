/* The way from an error in a callback to the scheduler's handler. */
#ifndef TWL_ERRORS_H
#define TWL_ERRORS_H

#include "scheduler.h"

/* Pushes a new message handler. It leaves the error as it is, and keeps the traceback. */
TW_API void twl_push_catcher(lua_State *L);

/* Pushes the traceback that the scheduler's catcher has kept, and makes it forget. */
TW_API void twl_take_traceback(lua_State *L, int anchors);

/* Pops an error and its traceback, and gives them to the handler, which may raise. */
TW_API void twl_report(lua_State *L, twl_self self, const tw_timer *timer);

#endif
