/* The questions about timers: remaining, count, stats, info and list. */
#include "inspect.h"

#include "arguments.h"
#include "calendar.h"
#include "store.h"

void twl_push_subject(lua_State *L, int anchors, const tw_timer *timer) {
  if (timer->tag & TWL_NAMED)
    twl_store_get(L, anchors, timer->slot, TWL_NAME);
  else if (timer->tag & (TWL_TASK | TWL_CRON))
    twl_store_get(L, anchors, timer->slot, TWL_ARGUMENT + 1);
  else
    twl_store_push_callback(L, anchors, timer);
}

void twl_subject_to_text(lua_State *L) {
  if (lua_type(L, -1) == LUA_TSTRING)
    return;
  lua_Debug source;
  if (!twl_find_function(L)) {
    lua_pushliteral(L, "?");
  } else {
    lua_pushvalue(L, -1);
    lua_getinfo(L, ">S", &source);
    if (source.linedefined < 0)
      lua_pushstring(L, source.short_src);
    else
      lua_pushfstring(L, "%s:%d", source.short_src, source.linedefined);
  }
  lua_replace(L, -2);
}

static bool find_pending(twl_self self, tw_time now, tw_id id, tw_info *info) {
  return tw_inspect(twl_core(self.scheduler), now, id, info) && info->pending;
}

static int remaining(lua_State *L) {
  twl_self self = twl_quick_self(L);
  tw_id id = twl_check_id(L, self.first);
  tw_info info;
  if (find_pending(self, twl_read_clock_and_date(self.scheduler), id, &info))
    twl_push_integer(L, info.remaining_ms);
  else
    lua_pushnil(L);
  return 1;
}

static int count(lua_State *L) {
  twl_push_integer(L, tw_get_stats(twl_core(twl_check_self(L).scheduler)).pending);
  return 1;
}

static int stats(lua_State *L) {
  twl_scheduler *scheduler = twl_check_self(L).scheduler;
  tw_stats totals = tw_get_stats(twl_core(scheduler));
  lua_createtable(L, 0, 6);
  twl_set_integer(L, "pending", totals.pending);
  twl_set_integer(L, "fired", totals.fired);
  twl_set_integer(L, "errors", scheduler->errors);
  twl_set_integer(L, "missed", totals.missed);
  twl_set_ms(L, "max_late", totals.max_late);
  twl_set_integer(L, "bytes", totals.bytes);
  return 1;
}

/* Pushes a timer's row; or nothing, and returns false, if it has no call to come. */
static bool push_row(lua_State *L, twl_self self, tw_time now, tw_id id) {
  tw_info info;
  if (!find_pending(self, now, id, &info))
    return false;
  twl_push_subject(L, self.anchors, &info.timer);
  twl_subject_to_text(L);
  lua_createtable(L, 0, 6);
  lua_insert(L, -2);
  lua_setfield(L, -2, "name");
  twl_set_integer(L, "id", id);
  twl_set_integer(L, "remaining", info.remaining_ms);
  if (info.period && !info.dated)
    twl_set_ms(L, "period", info.period);
  if (info.times)
    twl_set_integer(L, "times", info.times);
  lua_pushboolean(L, info.paused);
  lua_setfield(L, -2, "paused");
  return true;
}

static int info(lua_State *L) {
  twl_self self = twl_quick_self(L);
  tw_id id = twl_check_id(L, self.first);
  if (!push_row(L, self, twl_read_clock_and_date(self.scheduler), id))
    lua_pushnil(L);
  return 1;
}

/* Pushes a buffer with room for every timer, even those that finalizers add while it is made. */
static tw_entry *push_entries(lua_State *L, const tw_scheduler *core) {
  for (size_t room = tw_get_stats(core).pending;; room = tw_get_stats(core).pending * 2) {
    tw_entry *entries = lua_newuserdata(L, room * sizeof *entries);
    if (tw_get_stats(core).pending <= room)
      return entries;
    lua_pop(L, 1);
  }
}

static int list(lua_State *L) {
  twl_self self = twl_check_self(L);
  tw_entry *entries = push_entries(L, twl_core(self.scheduler));
  tw_time now = twl_read_clock_and_date(self.scheduler);
  size_t length = tw_list(twl_core(self.scheduler), now, entries);
  lua_createtable(L, (int)length, 0);
  int rows = 0;
  for (size_t index = 0; index < length; index++)
    if (push_row(L, self, now, entries[index].id))
      lua_rawseti(L, -2, ++rows);
  return 1;
}

const luaL_Reg twl_inspect_calls[] = {
    {"remaining", remaining}, {"count", count}, {"stats", stats},
    {"info", info},           {"list", list},   {NULL, NULL},
};
