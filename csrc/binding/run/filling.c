/* Filling the groups of a restore, for timer/saving/fill.lua. The timers are added idle, which can
 * be undone; then the core arms them all at once, in a replay. */
#include "run.h"

enum { SPARE_CALLS = 100000 };

/* Whole units at `index`, and the millionths after them. */
static int64_t join_parts(lua_State *L, int index) {
  return (int64_t)lua_tonumber(L, index) * 1000000 + (int64_t)lua_tonumber(L, index + 1);
}

/* find_clash(group, keys): true if the group has a method timer; or else the key of any other timer
 * of its own that is in the set. */
int twl_core_find_clash(lua_State *L) {
  twl_group *group = lua_touserdata(L, 1);
  tw_scheduler *core = twl_core(group->scheduler);
  twl_self self = twl_self_of(L, 1, group->scheduler);
  for (tw_info info = {0};
       !tw_is_closed(core) && tw_next_member(core, twl_core_group(group), &info.timer);) {
    if (!tw_inspect(core, 0, info.timer.id, &info) || !info.pending)
      continue;
    if (info.timer.tag & TWL_METHOD)
      return twl_return_status(L, TW_OK);
    twl_push_extra(L, self.roots, &info.timer, TWL_KEYED);
    lua_pushvalue(L, -1);
    bool clashes = lua_rawget(L, 2) != LUA_TNIL;
    lua_pop(L, clashes ? 1 : 2);
    if (clashes)
      return 1;
  }
  return 0;
}

/* size_restore(job, count) makes room for that many timers. */
int twl_core_size_restore(lua_State *L) {
  twl_restore_job *job = lua_touserdata(L, 1);
  size_t count = (size_t)lua_tonumber(L, 2);
  job->images = lua_newuserdata(L, count * sizeof(tw_image));
  twl_set_field(L, 1, TWL_IMAGES_FIELD);
  for (job->count = 0; job->count < count; job->count++)
    job->images[job->count].id = 0;
  return 0;
}

/* add_restored(group, job, order, ...) adds an idle timer. The rest is as core.saved_timer gives
 * it.
 */
int twl_core_add_restored(lua_State *L) {
  enum { JOB = 2, ORDER, METHOD, NAME, KEY, ENTRY, IS_DATED, WHEN, WHEN_REST };
  enum { PERIOD = WHEN_REST + 1, PERIOD_REST, TIMES, CATCHUP, PAUSED, SOON, DURATION };
  enum { ARGUMENTS = DURATION + 2 };
  const twl_restore_job *job = lua_touserdata(L, JOB);
  twl_self self = {job->restore.job.call.scheduler, twl_core_group(lua_touserdata(L, 1)), 0, 2};
  twl_request request = {.delay = (tw_time)join_parts(L, DURATION),
                         .date = TW_NO_DATE,
                         .callback = lua_tostring(L, METHOD),
                         .values = {.callback = METHOD, .name = NAME},
                         .options = {.period = (tw_time)join_parts(L, PERIOD),
                                     .tag = TWL_METHOD | (lua_toboolean(L, NAME) ? TWL_NAMED : 0),
                                     .catchup = lua_toboolean(L, CATCHUP),
                                     .times = (uint32_t)lua_tonumber(L, TIMES),
                                     .kept = true}};
  twl_take_arguments(L, &request, ARGUMENTS, lua_gettop(L));
  if (lua_toboolean(L, KEY))
    twl_take_key(L, &request, KEY);
  if (lua_toboolean(L, ENTRY))
    twl_take_cron_entry(&request, ENTRY);
  bool is_dated = lua_toboolean(L, IS_DATED);
  double rest = lua_tonumber(L, WHEN_REST);
  job->images[(size_t)lua_tonumber(L, ORDER) - 1] =
      (tw_image){.id = twl_insert(L, twl_with_roots(L, self), &request),
                 .date = is_dated ? join_parts(L, WHEN) : TW_NO_DATE,
                 .left = is_dated ? 0 : join_parts(L, WHEN),
                 .fraction = rest - (double)(int64_t)rest,
                 .soon = lua_toboolean(L, SOON),
                 .paused = lua_toboolean(L, PAUSED)};
  return 0;
}

static tw_status begin_replay(twl_restore_job *job, tw_absence *absence, tw_part *parts,
                              size_t count) {
  twl_scheduler *scheduler = job->restore.job.call.scheduler;
  tw_time now = twl_read_clock(scheduler);
  tw_date gap = twl_read_date(scheduler, now) - absence->date;
  tw_time since = gap <= 0                             ? 0
                  : (tw_time)gap < TW_MAX_DELAY / 1000 ? (tw_time)gap * 1000
                                                       : TW_MAX_DELAY;
  absence->away = job->away == TW_NEVER ? since : job->away;
  return tw_replay_begin_parts(twl_core(scheduler), now, absence, parts, count);
}

/* Pushes entries of the list at `list`, from the one after `skipped` on. Returns the first's index.
 */
static int push_entries(lua_State *L, int list, size_t skipped, int count) {
  for (int entry = 1; entry <= count; entry++)
    lua_rawgeti(L, list, (int)skipped + entry);
  return lua_gettop(L) - count + 1;
}

/* A cooldown that the save lacks has no period there, and starts the absence as it is now. */
static void join_cooldown(lua_State *L, twl_cooldown *object, int period) {
  double rest;
  tw_cooldown past = twl_cooldown_at(object, twl_read_clock(object->scheduler), &rest);
  if (lua_toboolean(L, period)) {
    double debt_ns = lua_tonumber(L, period + 4);
    past = (tw_cooldown){.period = (tw_time)join_parts(L, period),
                         .charges = (uint64_t)lua_tonumber(L, period + 2),
                         .full_at = (tw_time)join_parts(L, period + 3)};
    rest = (double)(int64_t)debt_ns - debt_ns;
  }
  twl_cooldown_join(object, (twl_charges){tw_mark_before((tw_mark){0, 0}, rest), past});
}

/* begin_restore(job, at, at_us, phase_ns, parts, group_count, states): false if one of the groups
 * is being restored. `parts` has the groups and then the cooldowns; `states` is as core.snapshot's.
 */
int twl_core_begin_restore(lua_State *L) {
  enum { AT = 2, PHASE = AT + 2, PARTS, GROUP_COUNT, STATES, TOP };
  twl_restore_job *job = lua_touserdata(L, 1);
  twl_scheduler *scheduler = job->restore.job.call.scheduler;
  size_t count = (size_t)lua_tonumber(L, GROUP_COUNT);
  tw_absence absence = {.phase = (tw_time)lua_tonumber(L, PHASE),
                        .date = join_parts(L, AT),
                        .images = job->images,
                        .count = job->count};
  tw_part *parts = lua_newuserdata(L, count * sizeof *parts);
  for (size_t index = 0; index < count; index++, lua_settop(L, TOP)) {
    int speed = push_entries(L, STATES, index * TWL_GROUP_STATE, TWL_GROUP_STATE);
    parts[index] = (tw_part){twl_core_group(lua_touserdata(L, push_entries(L, PARTS, index, 1))),
                             lua_tonumber(L, speed), lua_toboolean(L, speed + 1)};
  }
  if (tw_replay_top(twl_core(scheduler), job->restore.group))
    return twl_return_status(L, TW_NONE);
  lua_pushvalue(L, PARTS);
  twl_set_field(L, 1, TWL_PARTS_FIELD);
  twl_push_shared(L, scheduler->state, TWL_RESTORES);
  lua_pushlightuserdata(L, job->restore.group);
  lua_pushvalue(L, 1);
  lua_rawset(L, -3);
  tw_status status;
  TWL_ATTEMPT(L, status, begin_replay(job, &absence, parts, count));
  if (status != TW_OK)
    return twl_return_status(L, status == TW_INVALID ? TW_NONE : status);
  tw_replay_set_active(twl_core(scheduler), job->restore.group, false);
  scheduler->restores++;
  job->state = TWL_REPLAYING;
  job->most_calls = job->has_own_limit ? job->most_calls : job->count + SPARE_CALLS;
  for (size_t index = 0; count + index < lua_rawlen(L, PARTS); index++, lua_settop(L, TOP)) {
    twl_cooldown *object = lua_touserdata(L, push_entries(L, PARTS, count + index, 1));
    join_cooldown(L, object,
                  push_entries(L, STATES, count * TWL_GROUP_STATE + index * TWL_COOLDOWN_STATE,
                               TWL_COOLDOWN_STATE));
  }
  return twl_return_status(L, TW_OK);
}

bool twl_keep_for_restore(lua_State *L, twl_self self, int index) {
  int top = lua_gettop(L);
  twl_push_shared(L, self.scheduler->state, TWL_RESTORES);
  lua_pushlightuserdata(L, tw_replay_top(twl_core(self.scheduler), self.group));
  bool is_restoring = lua_rawget(L, -2) == LUA_TUSERDATA;
  if (is_restoring) {
    twl_get_field(L, top + 2, TWL_PARTS_FIELD);
    lua_pushvalue(L, index);
    lua_rawseti(L, -2, (int)lua_rawlen(L, -2) + 1);
  }
  lua_settop(L, top);
  return is_restoring;
}
