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
static double remaining_ms(twl_scheduler *scheduler, tw_time now, const tw_info *info) {
  unsigned fps = twl_fps(scheduler);
  if (!fps)
    return (double)info->remaining_ms;
  tw_time left = tw_get_progress(twl_core(scheduler), now, info->timer.slot).left;
  if (info->date != TW_NO_DATE) {
    tw_date ahead = info->date - twl_group_date(scheduler, info->timer.group);
    left = ahead <= 0 ? 0 : (tw_time)ahead < TW_NEVER / fps ? (tw_time)ahead * fps : TW_NEVER;
    left -= left % TW_MILLISECOND <= UINT64_C(2) * fps ? left % TW_MILLISECOND : 0;
  }
  return twl_ms_of(scheduler, left);
}

int twl_find_by_key(lua_State *L) {
  twl_self self = twl_check_self(L);
  tw_id id = twl_check_keyed(L, &self);
  if (!id)
    return twl_return_nil(L);
  twl_push_integer(L, id);
  return 1;
}

int twl_remaining(lua_State *L) {
  twl_self self = twl_check_self(L);
  tw_id id = check_id_or_key(L, &self);
  tw_info info;
  tw_time now = tw_uses_dates(twl_core(self.scheduler)) ? now_with_date(self)
                                                        : twl_read_clock(self.scheduler);
  if (!find_pending(self, now, id, &info))
    return twl_return_nil(L);
  twl_push_number(L, remaining_ms(self.scheduler, now, &info));
  return 1;
}

int twl_owner(lua_State *L) {
  twl_self self = twl_check_self(L);
  tw_timer timer;
  if (!tw_find(twl_core(self.scheduler), twl_check_id(L, self.first), &timer) || !timer.group)
    return twl_return_nil(L);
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

enum { ROW_FIELDS = 16 };

/* Sets the wall time of the last call, and the duration, where there is one. */
static void set_progress(lua_State *L, twl_scheduler *scheduler, tw_time now, const tw_info *info) {
  tw_scheduler *core = twl_core(scheduler);
  tw_progress progress = tw_get_progress(core, now, info->timer.slot);
  double speed = tw_date_is_tied(core) || scheduler->clock.speed == 0 ? 1 : scheduler->clock.speed;
  double wait_us = progress.wait / speed / tw_date_rate(core);
  if (progress.has_end && wait_us > -(double)TW_MAX_DATE && wait_us < (double)TW_MAX_DATE)
    twl_set_number(L, "ends_at", twl_seconds_of(progress.date + (tw_date)wait_us));
  if (progress.has_duration)
    twl_set_number(L, "duration",
                   info->dated ? (double)progress.duration / 1000
                               : twl_ms_of(scheduler, progress.duration));
}

/* Pushes a timer's row, which is empty if this returns false: it has no call to come. Making the
 * table or the name could run a finalizer that cancels the timer, so those come first and last. */
static bool push_row(lua_State *L, twl_self self, tw_time now, tw_id id) {
  tw_info info;
  lua_createtable(L, 0, ROW_FIELDS);
  int row = lua_gettop(L);
  if (!find_pending(self, now, id, &info))
    return false;
  twl_set_extras(L, self.roots, &info.timer);
  twl_set_number(L, "id", (double)id);
  twl_set_number(L, "remaining", remaining_ms(self.scheduler, now, &info));
  twl_set_boolean(L, "paused", info.paused);
  twl_set_flag(L, "catchup", info.catchup && !info.dated);
  if (info.period && !info.dated)
    twl_set_number(L, "period", twl_ms_of(self.scheduler, info.period));
  if (info.times)
    twl_set_number(L, "times", info.times);
  if (info.date != TW_NO_DATE)
    twl_set_number(L, "date", twl_seconds_of(info.date));
  set_progress(L, self.scheduler, now, &info);
  twl_push_identity(L, self.roots, &info.timer);
  twl_name_to_text(L, row + 1);
  twl_call_lua(L, TWL_LUA_INFO_ROW, 1 + TWL_IDENTITY, 1);
  return true;
}

int twl_info(lua_State *L) {
  twl_self self = twl_check_self(L);
  tw_id id = check_id_or_key(L, &self);
  return push_row(L, twl_with_roots(L, self), now_with_date(self), id) ? 1 : twl_return_nil(L);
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
