/* Filling the groups of a restore, from the plan that timer/saving/fill.lua has made. The timers
 * are added idle, which can be undone. Then the core starts them all at once, in a replay. */
#include "saving.h"

/* A date that was put back by more than this has been corrected. */
#define WEEK_US (INT64_C(7) * 86400 * 1000000)

/* The stack of core.begin_restore. The store wants the group that is being added to first. */
enum {
  FILLED = 1,
  PLAN,
  RESTORE_JOB,
  FILL_ROOTS,
  PLANNED_GROUPS,
  PLANNED_COOLDOWNS,
  PLANNED_TIMERS,
  MEMBERS,
  GROUP_STATES
};

/* ---- Timers ---- */

/* Pushes the `numbers` of the table at that stack index. */
static void push_numbers(lua_State *L, int index) {
  twl_expect(L, lua_getfield(L, index, "numbers") == LUA_TTABLE, PLAN, "a wrong list");
}

/* From the numbers on top of the stack. The request gets the rest of them. */
static tw_timing read_timing(lua_State *L, const twl_scheduler *scheduler, size_t position,
                             twl_request *request) {
  tw_timing timing = {
      .date = TW_NO_DATE, .soon = twl_get_flag(L, "soon"), .paused = twl_get_flag(L, "paused")};
  if (twl_get_flag(L, "date")) {
    double added = twl_get_number(L, "added");
    timing.date = twl_get_date(L, TWL_DATE("date"));
    timing.added = added >= 1 ? (uint64_t)added - 1 : position;
    request->delay = (tw_time)twl_get_date(L, TWL_DATE("duration"));
    return timing;
  }
  timing.left = twl_get_span(L, scheduler, TWL_SPAN("left"), &timing.fraction);
  if (timing.left <= 0)
    timing.late = (tw_time)twl_get_span(L, scheduler, TWL_SPAN("late"), NULL);
  if (!twl_get_flag(L, "period")) {
    request->delay = (tw_time)twl_get_span(L, scheduler, TWL_SPAN("duration"), NULL);
    return timing;
  }
  request->options.period = (tw_time)twl_get_span(L, scheduler, TWL_SPAN("period"), NULL);
  request->options.times = (uint32_t)(int64_t)twl_get_number(L, "times");
  request->options.catchup = twl_get_flag(L, "catchup");
  return timing;
}

static void take_values(lua_State *L, int record, twl_request *request) {
  twl_expect(L, lua_getfield(L, record, "method") == LUA_TSTRING, PLAN, "a wrong list");
  request->callback = twl_fingerprint_text(lua_tostring(L, -1), (size_t)lua_rawlen(L, -1));
  request->values.callback = lua_gettop(L);
  request->options.tag |= lua_getfield(L, record, "options") == LUA_TNIL ? 0 : TWL_OPTIONS;
  request->values.options = lua_gettop(L);
  if (lua_getfield(L, record, "key") != LUA_TNIL)
    twl_take_key(L, request, lua_gettop(L));
  if (lua_getfield(L, record, "cron") == LUA_TTABLE)
    twl_take_cron_entry(request, lua_gettop(L));
  if (lua_getfield(L, record, "arguments") == LUA_TTABLE) {
    int first = lua_gettop(L);
    twl_take_arguments(L, request, first, first + twl_unpack(L) - 1);
  }
}

static void add_timer(lua_State *L, twl_restore *restore, size_t position) {
  twl_scheduler *scheduler = restore->job.call.scheduler;
  twl_push_record(L, PLANNED_TIMERS, position);
  int record = lua_gettop(L);
  lua_getfield(L, record, "parent");
  tw_group *group = twl_core_group(twl_push_object(L, TWL_GROUP_CLASS, scheduler));
  lua_replace(L, FILLED);
  push_numbers(L, record);
  size_t order = (size_t)(int64_t)twl_get_number(L, "order") - 1;
  twl_expect(L, order < restore->count, PLAN, "a wrong list");
  twl_request request = {.date = TW_NO_DATE, .options = {.tag = TWL_METHOD, .kept = true}};
  tw_timing timing = read_timing(L, scheduler, position, &request);
  take_values(L, record, &request);
  timing.id = twl_insert(L, (twl_self){scheduler, group, FILL_ROOTS, 2}, &request);
  restore->timings[order] = timing;
}

/* ---- Groups and cooldowns ---- */

static void *push_member(lua_State *L, const twl_restore *restore, int list, size_t index) {
  twl_push_record(L, list, index);
  void *object = twl_push_object(L, list == PLANNED_GROUPS ? TWL_GROUP_CLASS : TWL_COOLDOWN_CLASS,
                                 restore->job.call.scheduler);
  lua_rawseti(L, MEMBERS, (int)lua_rawlen(L, MEMBERS) + 1);
  return object;
}

/* Lists the members, and returns the state that each group is to have. */
static tw_group_state *read_members(lua_State *L, const twl_restore *restore, size_t group_count) {
  lua_newtable(L);
  lua_pushvalue(L, MEMBERS);
  twl_set_field(L, RESTORE_JOB, TWL_MEMBERS_FIELD);
  tw_group_state *states = lua_newuserdata(L, group_count * sizeof *states);
  for (size_t index = 0; index < group_count; index++, lua_pop(L, 1)) {
    tw_group *group = twl_core_group(push_member(L, restore, PLANNED_GROUPS, index));
    states[index] = (tw_group_state){group, twl_get_number(L, "speed"), twl_get_flag(L, "paused")};
  }
  for (size_t index = 0; index < lua_rawlen(L, PLANNED_COOLDOWNS); index++, lua_pop(L, 1))
    push_member(L, restore, PLANNED_COOLDOWNS, index);
  twl_expect(L, group_count > 0 && states->group == restore->group, PLAN, "a wrong list");
  return states;
}

/* Pops a record that has a period and charges. */
static tw_cooldown take_rate(lua_State *L, const twl_scheduler *scheduler) {
  int64_t period = twl_get_span(L, scheduler, TWL_SPAN("period"), NULL);
  tw_cooldown rate = {period > 0 ? (tw_time)period : 1,
                      (uint64_t)(int64_t)twl_get_number(L, "charges"), 0};
  lua_pop(L, 1);
  return rate;
}

/* For the timer.PlannedCooldown on top of the stack. One that the save lacks has no `made`, and
 * starts the absence as it is now. */
static void fill_cooldown(lua_State *L, twl_cooldown *object) {
  const twl_scheduler *scheduler = object->scheduler;
  int record = lua_gettop(L);
  twl_adopt_cooldown(object);
  if (lua_getfield(L, record, "made") != LUA_TTABLE)
    return;
  tw_cooldown made = take_rate(L, scheduler);
  object->made_period = made.period;
  object->made_charges = (uint32_t)made.charges;
  double fraction; /* of a nanosecond, which is owed too */
  push_numbers(L, record);
  lua_pushvalue(L, -1);
  object->charges = take_rate(L, scheduler);
  object->charges.full_at = (tw_time)twl_get_span(L, scheduler, TWL_SPAN("left"), &fraction);
  for (int change = 1; lua_rawgeti(L, record, change) == LUA_TTABLE; change++) {
    tw_cooldown rate = take_rate(L, scheduler);
    tw_cooldown_change(&object->charges, 0, rate.period, rate.charges);
    fraction = 0;
  }
  object->mark = tw_mark_before((tw_mark){0, 0}, -fraction);
}

/* ---- Beginning the replay ---- */

/* The owner has lived up to the save's date, plus what it was ahead then. Only the time after that
 * is an absence. If that is still to come, the owner stays `ahead`. The plan's numbers are
 * on top of the stack. */
static tw_status begin_replay(lua_State *L, twl_restore *restore, tw_absence absence,
                              tw_date *ahead) {
  twl_scheduler *scheduler = restore->job.call.scheduler;
  tw_time now = twl_read_clock(scheduler);
  tw_date today = restore->job.call.last_date = twl_read_shown_date(scheduler, now);
  tw_date saved = twl_get_date(L, TWL_DATE("at"));
  tw_date gap = today - saved - twl_get_date(L, TWL_DATE("ahead"));
  *ahead = gap < 0 && saved - today <= WEEK_US ? -gap : 0;
  bool has_frames = twl_fps(scheduler) > 0; /* a frame's date was rounded down */
  tw_time since = gap <= 0 ? 0 : (tw_time)gap + has_frames;
  since = (since < TW_MAX_DELAY / 1000 ? since : TW_MAX_DELAY / 1000) *
          tw_date_rate(twl_core(scheduler));
  absence.away = restore->away == TW_NEVER ? since : restore->away;
  absence.away -= has_frames ? absence.away % TW_MILLISECOND : 0;
  absence.phase = has_frames ? 0 : (tw_time)(int64_t)twl_get_number(L, "phase_ns") % TW_MILLISECOND;
  return tw_replay_begin(twl_core(scheduler), now, &absence);
}

/* Fills the stack up to GROUP_STATES, and adds the timers. */
static tw_absence read_plan(lua_State *L, twl_restore *restore) {
  static const char *const lists[] = {"groups", "cooldowns", "timers", NULL};
  size_t count = (size_t)(int64_t)twl_get_number(L, "count") % (1U << 24);
  lua_pushvalue(L, 1);
  twl_get_field(L, RESTORE_JOB, TWL_ROOTS_FIELD);
  twl_push_lists(L, PLAN, lists);
  tw_timing *timings =
      memset(lua_newuserdata(L, count * sizeof *timings), 0, count * sizeof *timings);
  twl_set_field(L, RESTORE_JOB, TWL_TIMINGS_FIELD);
  restore->timings = timings;
  restore->count = count;
  tw_absence absence = {
      .group_count = (size_t)lua_rawlen(L, PLANNED_GROUPS), .timings = timings, .count = count};
  absence.groups = read_members(L, restore, absence.group_count);
  for (size_t index = 0; index < lua_rawlen(L, PLANNED_TIMERS);
       index++, lua_settop(L, GROUP_STATES))
    add_timer(L, restore, index);
  return absence;
}

/* begin_restore(job, plan), for a timer.Plan: see timer/saving/read.lua. Returns how many
 * microseconds the owner is ahead, and today's date in microseconds; or nothing if one of the
 * groups is being restored. */
int twl_core_begin_restore(lua_State *L) {
  twl_restore *restore = twl_check_restore(L);
  twl_scheduler *scheduler = restore->job.call.scheduler;
  twl_expect(L, !restore->timings, 1, "it has begun");
  lua_settop(L, PLAN);
  tw_absence absence = read_plan(L, restore);
  if (tw_replay_top(twl_core(scheduler), restore->group))
    return 0;
  lua_pushvalue(L, RESTORE_JOB);
  twl_list_job(L, scheduler->state, restore->group);
  tw_date ahead;
  tw_status status;
  push_numbers(L, PLAN);
  TWL_ATTEMPT(L, status, begin_replay(L, restore, absence, &ahead));
  if (status != TW_OK)
    return status == TW_INVALID ? 0 : twl_raise(L, status);
  scheduler->restores++;
  restore->state = TWL_REPLAYING;
  twl_mark(restore->group, TWL_GROUP_RESTORE_FAILED, true);
  restore->first_date = twl_group_date(scheduler, restore->group);
  for (size_t index = 0; index < lua_rawlen(L, PLANNED_COOLDOWNS);
       index++, lua_settop(L, GROUP_STATES))
    fill_cooldown(L, twl_push_listed(L, PLANNED_COOLDOWNS, index, TWL_COOLDOWN_CLASS, scheduler));
  twl_push_signed(L, ahead);
  twl_push_signed(L, restore->away == TW_NEVER ? restore->job.call.last_date : 0);
  return 2;
}
