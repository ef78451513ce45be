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
  return twl_is_closed(handle->scheduler) ? NULL : handle->group;
}

/* As above, but raises. */
TW_API tw_group *twl_check_open(lua_State *L, const twl_group *handle);

/* The handle stays first on the stack, as nothing else may be keeping it alive. So the anchors are
 * not at hand: the calls below fetch them from it. */
static inline twl_self twl_group_self(const twl_group *handle) {
  return (twl_self){.scheduler = handle->scheduler, .first = 2};
}

static inline int twl_push_group_anchors(lua_State *L) {
  twl_get_table(L, 1);
  return lua_gettop(L);
}

/* For a first argument that is a scheduler or a group. */
TW_API twl_self twl_check_owner(lua_State *L, const twl_group **handle);

/* A timer whose arguments have been checked. */
typedef struct twl_request {
  tw_time delay;
  tw_date date; /* or TW_NO_DATE */
  int callback; /* a stack index; a name or its place follows, and then the arguments */
  tw_options options;
} twl_request;

/* `handle` is the first value on the stack, or NULL for the scheduler itself. */
TW_API int twl_add(lua_State *L, twl_self self, const twl_group *handle);
TW_API int twl_insert(lua_State *L, twl_self self, const twl_group *handle, twl_request *request);
TW_API int twl_clear(lua_State *L, twl_self self, const twl_group *handle);

/* Returns a status from the core as a boolean, TW_NONE being false, or raises it. */
TW_HOT int twl_return_status(lua_State *L, tw_status status) {
  if (status > TW_NONE)
    return twl_raise(L, status);
  lua_pushboolean(L, status == TW_OK);
  return 1;
}

#endif
