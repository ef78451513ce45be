/* The questions about timers: by id, by key, and about a whole group or scheduler. */
#include "binding.h"

void twl_set_integer(lua_State *L, const char *field, uint64_t value) {
  twl_push_integer(L, value);
  lua_setfield(L, -2, field);
}

void twl_set_ms(lua_State *L, const char *field, tw_time span) {
  tw_time whole = span / TW_MILLISECOND;
  twl_push_number(L, (double)whole + (double)(span % TW_MILLISECOND) / 1e6);
  lua_setfield(L, -2, field);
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

static int return_remaining(lua_State *L, twl_self self, tw_id id) {
  tw_info info;
  if (find_pending(self, twl_now_with_date(self.scheduler), id, &info))
    twl_push_integer(L, info.remaining_ms);
  else
    lua_pushnil(L);
  return 1;
}

static int remaining_by_id(lua_State *L) {
  twl_self self = twl_quick_self(L);
  return return_remaining(L, self, twl_check_id(L, self.first));
}

/* ---- By key ---- */

/* The timer with the key that is the first argument, if it has a call to come; else 0. */
static tw_id check_keyed(lua_State *L, twl_self self) {
  tw_timer timer;
  tw_info info;
  int64_t id;
  if (twl_find_key(L, self, self.first, twl_check_key(L, self.group, self.first), &timer))
    return find_pending(self, 0, timer.id, &info) ? timer.id : 0;
  if (lua_type(L, self.first) == LUA_TNUMBER && twl_to_integer(L, self.first, &id) &&
      tw_inspect(twl_core(self.scheduler), 0, (tw_id)id, &info))
    twl_refuse(
        L, twl_nth(self, 0),
        "this is a timer's id, not a key; an id goes to the scheduler, as in timer.cancel(id)");
  return 0;
}

static int find_by_key(lua_State *L) {
  tw_id id = check_keyed(L, twl_check_group(L));
  if (id)
    twl_push_integer(L, id);
  else
    lua_pushnil(L);
  return 1;
}

static int cancel_by_key(lua_State *L) {
  twl_self self = twl_check_group(L);
  lua_pushboolean(L, twl_cancel(L, self, check_keyed(L, self)));
  return 1;
}

static int remaining_by_key(lua_State *L) {
  twl_self self = twl_check_group(L);
  return return_remaining(L, self, check_keyed(L, self));
}

/* ---- Totals ---- */

static size_t count_timers(twl_self self) {
  if (self.group && !twl_is_closed(self.scheduler))
    return tw_group_count(self.group);
  return tw_get_stats(twl_core(self.scheduler)).pending;
}

static int scheduler_count(lua_State *L) {
  twl_push_integer(L, count_timers(twl_check_self(L)));
  return 1;
}

static int group_count(lua_State *L) {
  twl_push_integer(L, count_timers(twl_check_group(L)));
  return 1;
}

static int scheduler_stats(lua_State *L) {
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

/* ---- Rows ---- */

static void push_column_if(lua_State *L, twl_self self, const tw_timer *timer, unsigned bit,
                           int column) {
  if (timer->tag & bit)
    twl_push_column(L, self.anchors, timer->slot, column);
  else
    lua_pushnil(L);
}

static void set_schedule(lua_State *L, const tw_info *info) {
  twl_set_integer(L, "remaining", info->remaining_ms);
  if (info->period && !info->dated)
    twl_set_ms(L, "period", info->period);
  if (info->times)
    twl_set_integer(L, "times", info->times);
  if (info->catchup && !info->dated) {
    lua_pushboolean(L, true);
    lua_setfield(L, -2, "catchup");
  }
  if (info->date != TW_NO_DATE) {
    twl_push_date(L, info->date);
    lua_setfield(L, -2, "date");
  }
  lua_pushboolean(L, info->paused);
  lua_setfield(L, -2, "paused");
}

/* Pushes a timer's row; or nothing, and returns false, if it has no call to come. Its values are
 * fetched before anything is made, which could run a finalizer that cancels it. */
static bool push_row(lua_State *L, twl_self self, tw_time now, tw_id id) {
  tw_info info;
  if (!find_pending(self, now, id, &info))
    return false;
  int top = lua_gettop(L);
  push_column_if(L, self, &info.timer, TWL_KEYED, TWL_KEY_COLUMN);
  push_column_if(L, self, &info.timer, TWL_CRON, TWL_DETAIL_COLUMN);
  twl_push_subject(L, self.anchors, &info.timer);
  twl_subject_to_text(L);
  lua_createtable(L, 0, 8);
  lua_insert(L, -2);
  lua_setfield(L, -2, "name");
  lua_pushvalue(L, top + 1);
  lua_setfield(L, -2, "key");
  twl_set_integer(L, "id", id);
  set_schedule(L, &info);
  const twl_kind *kind = twl_kind_of(self.scheduler, info.timer.tag);
  if (kind->describe)
    kind->describe(L);
  lua_replace(L, top + 1);
  lua_settop(L, top + 1);
  return true;
}

static int timer_info(lua_State *L) {
  twl_self self = twl_quick_self(L);
  tw_id id = twl_check_id(L, self.first);
  if (!push_row(L, self, twl_now_with_date(self.scheduler), id))
    lua_pushnil(L);
  return 1;
}

/* The buffer has room for every timer, even those that finalizers add while it is made. */
static int list_timers(lua_State *L, twl_self self) {
  size_t room = count_timers(self);
  tw_entry *entries = lua_newuserdata(L, room * sizeof *entries);
  while (count_timers(self) > room) {
    lua_pop(L, 1);
    room = 2 * count_timers(self);
    entries = lua_newuserdata(L, room * sizeof *entries);
  }
  tw_time now = twl_now_with_date(self.scheduler);
  size_t length = twl_is_closed(self.scheduler)
                      ? 0
                      : tw_list_soonest(twl_core(self.scheduler), now, self.group, entries, room);
  lua_createtable(L, (int)length, 0);
  int rows = 0;
  for (size_t index = 0; index < length; index++)
    if (push_row(L, self, now, entries[index].id))
      lua_rawseti(L, -2, ++rows);
  return 1;
}

static int scheduler_list(lua_State *L) { return list_timers(L, twl_check_self(L)); }
static int group_list(lua_State *L) { return list_timers(L, twl_check_group(L)); }

const luaL_Reg twl_inspect_calls[] = {{"remaining", remaining_by_id}, {"count", scheduler_count},
                                      {"stats", scheduler_stats},     {"info", timer_info},
                                      {"list", scheduler_list},       {NULL, NULL}};
const luaL_Reg twl_group_inspect_calls[] = {
    {"find", find_by_key},  {"cancel", cancel_by_key}, {"remaining", remaining_by_key},
    {"count", group_count}, {"list", group_list},      {NULL, NULL}};
