/* What the parts in Lua need beyond the public calls. These live in `timer.core`, and are no API.
 */
#include "arguments.h"
#include "errors.h"
#include "store.h"
#include "timers.h"

twl_self twl_check_owner(lua_State *L, const twl_group **handle) {
  *handle = luaL_testudata(L, 1, TWL_GROUP);
  if (*handle)
    return twl_group_self(*handle);
  twl_scheduler *scheduler = luaL_checkudata(L, 1, TWL_SCHEDULER);
  twl_get_table(L, 1);
  lua_replace(L, 1);
  return (twl_self){.scheduler = scheduler, .anchors = 1, .first = 2};
}

/* scheduler_of(owner, class): nothing unless `owner` is of that class. */
static int scheduler_of(lua_State *L) {
  if (!luaL_testudata(L, 1, luaL_checkstring(L, 2)))
    return 0;
  twl_get_table(L, 1);
  lua_rawgeti(L, -1, TWL_SELF);
  return 1;
}

static int is_callable(lua_State *L) {
  lua_settop(L, 1);
  lua_pushboolean(L, twl_find_function(L));
  return 1;
}

/* add_task(owner, step, task, fn): the one timer that a task has for life. It starts idle. */
static int add_task(lua_State *L) {
  const twl_group *handle;
  twl_self self = twl_check_owner(L, &handle);
  luaL_checktype(L, 2, LUA_TFUNCTION);
  luaL_checktype(L, 3, LUA_TTABLE);
  lua_settop(L, 4);
  lua_pushnil(L); /* in the place of a name */
  lua_insert(L, 3);
  twl_request request = {
      .date = TW_NO_DATE, .callback = 2, .options = {.tag = TWL_TASK | 2, .kept = true}};
  return twl_insert(L, self, handle, &request);
}

/* report(scheduler, err, traceback, id) */
static int report(lua_State *L) {
  const twl_group *handle;
  twl_self self = twl_check_owner(L, &handle);
  luaL_argcheck(L, !handle, 1, "scheduler expected");
  tw_timer timer = {.id = twl_check_id(L, 4)};
  lua_settop(L, 3);
  self.scheduler->errors++;
  twl_report(L, self, &timer);
  return 0;
}

const luaL_Reg twl_helpers[] = {
    {"scheduler_of", scheduler_of},
    {"is_callable", is_callable},
    {"add_task", add_task},
    {"report", report},
    {NULL, NULL},
};
