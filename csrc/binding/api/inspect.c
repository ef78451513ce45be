/* The questions about timers: by id, by key, and about a whole group or scheduler. timer/rows.lua
 * makes the tables that they return. */
#include "api.h"

static bool find_pending(twl_self self, tw_time now, tw_id id, tw_info *info) {
  return tw_inspect(twl_core(self.scheduler), now, id, info) && info->pending;
}

static tw_time now_with_date(twl_self self) {
  tw_time now = twl_read_clock(self.scheduler);
  twl_read_date(self.scheduler, now);
  return now;
}

tw_id twl_check_keyed(lua_State *L, twl_self *self) {
  tw_scheduler *core = twl_core(self->scheduler);
  twl_key key = twl_check_key(L, self->first);
  *self = twl_with_roots(L, *self);
  uint32_t slot;
  if (twl_find_key(L, *self, key, &slot))
    return tw_is_pending(core, slot) ? tw_id_at(core, slot) : 0;
  twl_refuse_id_as_key(L, *self, key);
  return 0;
}

static tw_id check_id_or_key(lua_State *L, twl_self *self) {
  return self->group ? twl_check_keyed(L, self) : twl_check_id(L, self->first);
}

/* A date is a whole microsecond, so it can be a little past the frame that it stands for. */
static void push_remaining(lua_State *L, twl_scheduler *scheduler, tw_time now,
                           const tw_info *info) {
  unsigned fps = twl_fps(scheduler);
  if (!fps) {
    twl_push_integer(L, info->remaining_ms);
    return;
  }
  tw_time left = tw_get_progress(twl_core(scheduler), now, info->timer.slot).left;
  if (info->date != TW_NO_DATE) {
    tw_date ahead = info->date - twl_group_date(scheduler, info->timer.group);
    left = ahead <= 0 ? 0 : (tw_time)ahead < TW_NEVER / fps ? (tw_time)ahead * fps : TW_NEVER;
    left -= left % TW_MILLISECOND <= UINT64_C(2) * fps ? left % TW_MILLISECOND : 0;
  }
  twl_push_time_left(L, scheduler, left);
}

int twl_remaining(lua_State *L) {
  twl_self self = twl_check_self(L);
  tw_id id = check_id_or_key(L, &self);
  tw_info info;
  tw_time now = tw_uses_dates(twl_core(self.scheduler)) ? now_with_date(self)
                                                        : twl_read_clock(self.scheduler);
  if (find_pending(self, now, id, &info))
    push_remaining(L, self.scheduler, now, &info);
  else
    lua_pushnil(L);
  return 1;
}

int twl_owner(lua_State *L) {
  twl_self self = twl_check_self(L);
  tw_timer timer;
  if (!tw_find(twl_core(self.scheduler), twl_check_id(L, self.first), &timer) || !timer.group) {
    lua_pushnil(L);
    return 1;
  }
  twl_push_group(L, twl_with_roots(L, self).roots, timer.group);
  twl_push_owner(L, lua_gettop(L));
  lua_insert(L, -2);
  return 2;
}

static size_t count_timers(twl_self self) {
  if (self.group && !twl_is_closed(self.scheduler))
    return tw_group_count(self.group);
  return tw_get_stats(twl_core(self.scheduler)).pending;
}

int twl_count(lua_State *L) {
  twl_push_integer(L, count_timers(twl_check_self(L)));
  return 1;
}

/* ---- Rows ---- */

/* Pushes the wall time of the last call, and the duration; each may be nil. */
static void push_progress(lua_State *L, twl_scheduler *scheduler, tw_progress progress,
                          bool is_dated) {
  double speed = tw_date_is_tied(twl_core(scheduler)) || scheduler->clock.speed == 0
                     ? 1
                     : scheduler->clock.speed;
  double wait_us = progress.wait / speed / tw_date_rate(twl_core(scheduler));
  if (progress.has_end && wait_us > -(double)TW_MAX_DATE && wait_us < (double)TW_MAX_DATE)
    twl_push_date(L, progress.date + (tw_date)wait_us);
  else
    lua_pushnil(L);
  if (!progress.has_duration)
    lua_pushnil(L);
  else if (is_dated)
    twl_push_number(L, (double)progress.duration / 1000);
  else
    twl_push_number(L, twl_ms_of(scheduler, progress.duration));
}

/* Pushes a timer's row; or nil, and returns false, if it has no call to come. Its values are
 * fetched before anything is made, which could run a finalizer that cancels it. */
static bool push_row(lua_State *L, twl_self self, tw_time now, tw_id id) {
  tw_info info;
  int top = lua_gettop(L);
  if (!find_pending(self, now, id, &info)) {
    lua_pushnil(L);
    return false;
  }
  tw_progress progress = tw_get_progress(twl_core(self.scheduler), now, info.timer.slot);
  push_remaining(L, self.scheduler, now, &info);
  twl_push_identity(L, self.roots, &info.timer);
  twl_push_extra(L, self.roots, &info.timer, TWL_CRON);
  twl_name_to_text(L, top + 2);
  twl_push_integer(L, id);
  lua_pushvalue(L, top + 1);
  lua_pushboolean(L, info.paused);
  twl_push_number(L, info.dated ? 0 : twl_ms_of(self.scheduler, info.period));
  twl_push_integer(L, info.times);
  lua_pushboolean(L, info.catchup && !info.dated);
  push_progress(L, self.scheduler, progress, info.dated);
  if (info.date != TW_NO_DATE)
    twl_push_date(L, info.date);
  twl_call_lua(L, self.scheduler->state, TWL_LUA_INFO_ROW, lua_gettop(L) - top - 1, 1);
  lua_remove(L, top + 1);
  return true;
}

int twl_info(lua_State *L) {
  twl_self self = twl_check_self(L);
  tw_id id = check_id_or_key(L, &self);
  push_row(L, twl_with_roots(L, self), now_with_date(self), id);
  return 1;
}

/* The buffer has room for every timer, even those that finalizers add while it is made. */
int twl_list(lua_State *L) {
  twl_self self = twl_with_roots(L, twl_check_self(L));
  size_t room = count_timers(self);
  tw_entry *entries = lua_newuserdata(L, room * sizeof *entries);
  while (count_timers(self) > room) {
    lua_pop(L, 1);
    room = 2 * count_timers(self);
    entries = lua_newuserdata(L, room * sizeof *entries);
  }
  tw_time now = now_with_date(self);
  size_t length = twl_is_closed(self.scheduler)
                      ? 0
                      : tw_list_soonest(twl_core(self.scheduler), now, self.group, entries, room);
  lua_createtable(L, (int)length, 0);
  int rows = 0;
  for (size_t index = 0; index < length; index++) {
    if (push_row(L, self, now, entries[index].id))
      lua_rawseti(L, -2, ++rows);
    else
      lua_pop(L, 1);
  }
  return 1;
}
