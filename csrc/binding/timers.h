/* The calls that schedulers and groups have in common. */
#ifndef TWL_TIMERS_H
#define TWL_TIMERS_H

#include "scheduler.h"

/* A group's userdata. Its table is the scheduler's anchors. */
typedef struct twl_group {
  twl_scheduler *scheduler;
  tw_group *group;
} twl_group;

/* NULL once the group's finalizer or the scheduler's has run, which any allocation may cause. */
static inline tw_group *twl_open_group(const twl_group *handle) {
  return handle->scheduler->closed ? NULL : handle->group;
}

/* As above, but raises. */
TW_API tw_group *twl_check_open(lua_State *L, const twl_group *handle);

/* `handle` is the first value on the stack, or NULL for the scheduler itself. */
TW_API int twl_add(lua_State *L, twl_self self, const twl_group *handle);
TW_API int twl_clear(lua_State *L, twl_self self, const twl_group *handle);

/* Returns a status from the core as a boolean, TW_NONE being false, or raises it. */
TW_HOT int twl_return_status(lua_State *L, tw_status status) {
  if (status > TW_NONE)
    return twl_raise(L, status);
  lua_pushboolean(L, status == TW_OK);
  return 1;
}

#endif
