/* Groups as Lua objects. */
#include "timers.h"
#include "wakeup.h"

tw_group *twl_check_open(lua_State *L, const twl_group *handle) {
  if (!twl_open_group(handle))
    luaL_error(L, "the group is closed");
  return handle->group;
}

static int push_group(lua_State *L, twl_self self, const twl_group *parent) {
  twl_group *handle = twl_new_member(L, self.anchors, sizeof *handle);
  *handle = (twl_group){.scheduler = self.scheduler};
  luaL_setmetatable(L, TWL_GROUP);
  tw_group *outer = parent ? twl_check_open(L, parent) : NULL;
  tw_status status = tw_group_new(twl_core(self.scheduler), outer, &handle->group);
  if (status == TW_LIMIT)
    return luaL_error(L, "groups are nested past the limit of %d", TW_MAX_DEPTH);
  return status == TW_OK ? 1 : twl_raise(L, status);
}

static int outer_group(lua_State *L) { return push_group(L, twl_check_self(L), NULL); }

static int inner_group(lua_State *L) {
  const twl_group *parent = twl_check_object(L, "group");
  twl_self self = {.scheduler = parent->scheduler, .anchors = twl_push_group_anchors(L)};
  return push_group(L, self, parent);
}

static int add(lua_State *L) {
  const twl_group *handle = twl_check_object(L, "group");
  return twl_add(L, twl_group_self(handle), handle);
}

static int clear(lua_State *L) {
  const twl_group *handle = twl_check_object(L, "group");
  return twl_clear(L, twl_group_self(handle), handle);
}

static int close_group(lua_State *L) {
  lua_settop(L, 1);
  return clear(L);
}

static int set_paused(lua_State *L, bool paused) {
  const twl_group *handle = twl_check_object(L, "group");
  luaL_argcheck(L, lua_isnone(L, 2), 2,
                "no argument expected; one timer is paused and resumed through its scheduler");
  if (!twl_open_group(handle))
    return twl_return_status(L, TW_NONE);
  twl_scheduler *scheduler = handle->scheduler;
  tw_time now = twl_clock_read(&scheduler->clock);
  tw_status status = tw_group_set_paused(twl_core(scheduler), now, handle->group, paused);
  twl_check_promise(L, (twl_self){.scheduler = scheduler, .anchors = twl_push_group_anchors(L)});
  return twl_return_status(L, status);
}

static int pause_group(lua_State *L) { return set_paused(L, true); }
static int resume_group(lua_State *L) { return set_paused(L, false); }

static int count(lua_State *L) {
  const tw_group *group = twl_open_group(twl_check_object(L, "group"));
  twl_push_integer(L, group ? tw_group_count(group) : 0);
  return 1;
}

/* A group that still holds something waits for a later collection. Until then it works as ever,
 * so its owner's finalizer can clear it. */
static int finalize(lua_State *L) {
  twl_group *handle = twl_check_object(L, "group");
  if (!twl_open_group(handle) || tw_group_free(twl_core(handle->scheduler), handle->group))
    handle->group = NULL;
  else
    twl_finalize_again(L, 1);
  return 0;
}

const luaL_Reg twl_group_makers[] = {{"group", outer_group}, {NULL, NULL}};

const luaL_Reg twl_group_calls[] = {
    {"group", inner_group},   {"add", add},     {"clear", clear}, {"pause", pause_group},
    {"resume", resume_group}, {"count", count}, {NULL, NULL},
};

const luaL_Reg twl_group_events[] = {{"__close", close_group}, {"__gc", finalize}, {NULL, NULL}};
