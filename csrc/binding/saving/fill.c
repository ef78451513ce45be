/* Filling the groups of a restore, from the plan that timer/saving/fill.lua has made. The timers
 * are added idle, which can be undone. Then the core starts them all at once, in a replay. */
#include "saving.h"

/* A date that was put back by more than this has been corrected. */
#define WEEK_US (INT64_C(7) * 86400 * 1000000)

/* The stack of core.begin_restore. The store wants the group that is being added to first. */
enum { FILLED = 1, PLAN, RESTORE_JOB, FILL_ROOTS, MEMBERS, FILL_SCRATCH, PLAN_LIST, PLAN_ENTRY };

/* What a cooldown is to be at the moment of the save. */
typedef struct planned_cooldown {
  tw_cooldown charges; /* with no period for one that the save lacks */
  double fraction;     /* of a nanosecond, which is owed too */
  tw_cooldown made;
} planned_cooldown;

typedef struct filling {
  twl_restore *restore;
  twl_scheduler *scheduler;
  twl_record head;
  size_t group_count, cooldown_count, timer_count;
  planned_cooldown *cooldowns;
  tw_group_state *groups;
  tw_date ahead, today;
} filling;

/* ---- Reading the plan ---- */

static size_t open_plan_list(lua_State *L, const char *name) {
  lua_settop(L, PLAN_LIST - 1);
  twl_expect(L, lua_getfield(L, PLAN, name) == LUA_TTABLE, PLAN, "a plan expected");
  return (size_t)lua_rawlen(L, PLAN_LIST);
}

/* Pushes an entry of the open list, and then its `object`, which it returns. */
static void *open_plan_entry(lua_State *L, const filling *fill, size_t index, twl_shared class) {
  lua_settop(L, PLAN_LIST);
  twl_expect(L, lua_rawgeti(L, PLAN_LIST, (int)index + 1) == LUA_TTABLE, PLAN, "a plan expected");
  lua_getfield(L, PLAN_ENTRY, "object");
  twl_group *object = twl_test_object(L, -1, class);
  twl_expect(L, object && object->scheduler == fill->scheduler, PLAN, "a plan expected");
  return object;
}

static void *open_member(lua_State *L, const filling *fill, size_t index, twl_shared class) {
  void *object = open_plan_entry(L, fill, index, class);
  lua_rawseti(L, MEMBERS, (int)lua_rawlen(L, MEMBERS) + 1);
  return object;
}

/* A group that the save lacks keeps its own state. */
static void read_groups(lua_State *L, filling *fill) {
  open_plan_list(L, "groups");
  for (size_t index = 0; index < fill->group_count; index++) {
    tw_group *group = twl_core_group(open_member(L, fill, index, TWL_GROUP_CLASS));
    fill->groups[index] = (tw_group_state){group, tw_group_speed(group), tw_group_is_paused(group)};
    if (lua_getfield(L, PLAN_ENTRY, "speed") == LUA_TNUMBER) {
      lua_getfield(L, PLAN_ENTRY, "paused");
      fill->groups[index] = (tw_group_state){group, lua_tonumber(L, -2), lua_toboolean(L, -1)};
    }
    twl_expect(L, index == 0 ? group == fill->restore->group : tw_group_parent(group) != NULL, PLAN,
               "a plan expected");
  }
}

static const char *check_cooldown_record(const twl_record *record) {
  if (record->period == 0 || record->charges == 0 || record->left < 0)
    return "period, charges or left is missing, or negative";
  if ((record->made_period == 0) != (record->made_charges == 0))
    return "made_period or made_charges is missing";
  bool fits = record->charges * (record->period + record->period_ns / 1e6) <= TWL_MOST_MS &&
              record->left + record->left_ns / 1e6 <= TWL_MOST_MS;
  return fits ? NULL : "charges take past the limit of 100 years to refill";
}

static tw_cooldown rate_of(const filling *fill, double ms, double ns, double charges) {
  return (tw_cooldown){(tw_time)twl_join_span(fill->scheduler, ms, ns, NULL), (uint64_t)charges, 0};
}

static void change_rate(planned_cooldown *planned, tw_cooldown rate) {
  tw_cooldown_change(&planned->charges, 0, rate.period, rate.charges);
  planned->fraction = 0;
}

/* A period that was saved with frames, or without, may differ by the last digit. */
static bool was_made_with(const twl_cooldown *object, tw_cooldown made) {
  return object->made_charges == made.charges && object->made_period <= made.period + 1 &&
         made.period <= object->made_period + 1;
}

/* Each of the next three returns NULL, or what is wrong with the record.
 *
 * A cooldown that the game has made with other values than the saved one's has been rebalanced, and
 * keeps its present ones. Before that comes the change of `migrate`, which is a record too. */
static const char *read_cooldown(lua_State *L, filling *fill, size_t index) {
  planned_cooldown *planned = &fill->cooldowns[index];
  const twl_cooldown *object = open_member(L, fill, index, TWL_COOLDOWN_CLASS);
  twl_record record;
  *planned = (planned_cooldown){0};
  if (lua_getfield(L, PLAN_ENTRY, "record") != LUA_TTABLE)
    return NULL;
  const char *problem = twl_read_record(L, TWL_OF_COOLDOWN, &record);
  if (problem || (problem = check_cooldown_record(&record)) != NULL)
    return problem;
  planned->charges = planned->made = rate_of(fill, record.period, record.period_ns, record.charges);
  planned->charges.full_at =
      (tw_time)twl_join_span(fill->scheduler, record.left, record.left_ns, &planned->fraction);
  if (record.made_period > 0)
    planned->made = rate_of(fill, record.made_period, record.made_period_ns, record.made_charges);
  if (lua_getfield(L, PLAN_ENTRY, "change") == LUA_TTABLE) {
    if ((problem = twl_read_record(L, TWL_OF_COOLDOWN, &record)) != NULL)
      return problem;
    change_rate(planned, rate_of(fill, record.period, record.period_ns, record.charges));
  }
  if (lua_getfield(L, PLAN_ENTRY, "is_new") == LUA_TNIL && !was_made_with(object, planned->made)) {
    change_rate(planned, object->charges);
    planned->made = (tw_cooldown){object->made_period, object->made_charges, 0};
  }
  return NULL;
}

static const char *check_timer_record(const filling *fill, const twl_record *record) {
  if (record->order == TWL_ABSENT)
    return "order is missing";
  if (record->order > (double)fill->restore->count || record->added > (double)fill->restore->count)
    return "order is not a whole number within its limits";
  if (fill->restore->timings[(size_t)record->order - 1].id)
    return "order is another timer's too";
  if (record->date != TWL_ABSENT)
    return NULL;
  if (record->left == TWL_ABSENT)
    return "left is missing";
  bool is_wrong = record->period == 0 ? record->times > 0 || record->catchup > 0
                                      : record->period + record->period_ns / 1e6 > TWL_MOST_MS;
  return is_wrong ? "period is missing, or past its limit" : NULL;
}

static tw_timing timing_of(const filling *fill, const twl_record *record, size_t index) {
  tw_timing timing = {.date = TW_NO_DATE, .soon = record->soon > 0, .paused = record->paused > 0};
  if (record->date != TWL_ABSENT) {
    timing.date = twl_join_date(record->date, record->date_us);
    timing.added = record->added == TWL_ABSENT ? index : (uint64_t)record->added - 1;
  } else {
    timing.left = twl_join_span(fill->scheduler, record->left, record->left_ns, &timing.fraction);
    timing.late = (tw_time)twl_join_span(fill->scheduler, record->late, record->late_ns, NULL);
  }
  return timing;
}

/* A record that has no duration gets the time that was left at the save. */
static tw_time duration_of(const filling *fill, const twl_record *record) {
  bool is_dated = record->date != TWL_ABSENT;
  double whole = record->duration != TWL_ABSENT ? record->duration
                 : is_dated                     ? record->date - fill->head.at
                                                : record->left;
  whole = whole > 0 ? whole : 0;
  return (tw_time)(is_dated ? twl_join_date(whole, record->duration_us)
                            : twl_join_span(fill->scheduler, whole, record->duration_ns, NULL));
}

static void take_entry_values(lua_State *L, twl_request *request) {
  twl_expect(L, lua_getfield(L, PLAN_ENTRY, "method") == LUA_TSTRING, PLAN, "a plan expected");
  request->callback = twl_fingerprint_text(lua_tostring(L, -1), (size_t)lua_rawlen(L, -1));
  request->values.callback = lua_gettop(L);
  if (lua_getfield(L, PLAN_ENTRY, "name") == LUA_TSTRING)
    request->options.tag |= TWL_NAMED;
  request->values.name = lua_gettop(L);
  if (lua_getfield(L, PLAN_ENTRY, "key") != LUA_TNIL)
    twl_take_key(L, request, lua_gettop(L));
  if (lua_getfield(L, PLAN_ENTRY, "cron") == LUA_TTABLE)
    twl_take_cron_entry(request, lua_gettop(L));
  if (lua_getfield(L, PLAN_ENTRY, "arguments") == LUA_TTABLE) {
    int first = lua_gettop(L);
    twl_take_arguments(L, request, first, first + twl_unpack(L) - 1);
  }
}

static const char *add_timer(lua_State *L, filling *fill, size_t index) {
  tw_group *group = twl_core_group(open_plan_entry(L, fill, index, TWL_GROUP_CLASS));
  lua_replace(L, FILLED);
  twl_record record;
  lua_getfield(L, PLAN_ENTRY, "record");
  const char *problem = twl_read_record(L, TWL_OF_TIMER, &record);
  if (problem || (problem = check_timer_record(fill, &record)) != NULL)
    return problem;
  if (lua_getfield(L, PLAN_ENTRY, "new_date") == LUA_TNUMBER) { /* of a cron that planned again */
    record.date = twl_check_seconds(L, twl_argument(lua_gettop(L)));
    record.date_us = record.soon = 0;
  }
  twl_request request = {.delay = duration_of(fill, &record),
                         .date = TW_NO_DATE,
                         .options = {.tag = TWL_METHOD, .kept = true}};
  if (record.date == TWL_ABSENT && record.period > 0) {
    request.options.period =
        (tw_time)twl_join_span(fill->scheduler, record.period, record.period_ns, NULL);
    request.options.times = (uint32_t)record.times;
    request.options.catchup = record.catchup > 0;
  }
  take_entry_values(L, &request);
  tw_timing timing = timing_of(fill, &record, index);
  timing.id = twl_insert(L, (twl_self){fill->scheduler, group, FILL_ROOTS, 2}, &request);
  fill->restore->timings[(size_t)record.order - 1] = timing;
  return NULL;
}

/* Reads each record of a list. False, with the reason pushed, if one is damaged. */
static bool read_plan_list(lua_State *L, filling *fill, const char *name, size_t count,
                           const char *read(lua_State *, filling *, size_t)) {
  open_plan_list(L, name);
  for (size_t index = 0; index < count; index++) {
    const char *problem = read(L, fill, index);
    if (problem) {
      bool has_moved = lua_getfield(L, PLAN_ENTRY, "position") == LUA_TNUMBER;
      int position = has_moved ? (int)lua_tointeger(L, -1) : (int)index + 1;
      lua_pushfstring(L, "damaged data: %s[%d].%s", name, position, problem);
      return false;
    }
  }
  return true;
}

/* ---- Beginning the replay ---- */

/* The owner has lived up to the save's date, plus what it was ahead then. Only the time after that
 * is an absence. If that is still to come, the owner stays ahead. */
static tw_status begin_replay(filling *fill) {
  tw_time now = twl_read_clock(fill->scheduler);
  tw_date saved = twl_join_date(fill->head.at, fill->head.at_us);
  fill->today = twl_read_shown_date(fill->scheduler, now);
  tw_date gap = fill->today - saved - twl_join_date(fill->head.ahead, fill->head.ahead_us);
  fill->ahead = gap < 0 && saved - fill->today <= WEEK_US ? -gap : 0;
  bool has_frames = twl_fps(fill->scheduler) > 0; /* a frame's date was rounded down */
  tw_time since = gap <= 0 ? 0 : (tw_time)gap + has_frames;
  since = (since < TW_MAX_DELAY / 1000 ? since : TW_MAX_DELAY / 1000) *
          tw_date_rate(twl_core(fill->scheduler));
  tw_time away = fill->restore->away == TW_NEVER ? since : fill->restore->away;
  tw_absence absence = {
      .phase = fill->head.phase_ns > 0 && !has_frames ? (tw_time)fill->head.phase_ns : 0,
      .away = has_frames ? away - away % TW_MILLISECOND : away,
      .groups = fill->groups,
      .group_count = fill->group_count,
      .timings = fill->restore->timings,
      .count = fill->restore->count};
  return tw_replay_begin(twl_core(fill->scheduler), now, &absence);
}

/* A cooldown that the save lacks starts the absence as it is now. */
static void join_cooldown(twl_cooldown *object, const planned_cooldown *planned) {
  double passed;
  twl_update_cooldown(object, twl_read_clock(object->scheduler), &passed);
  if (planned->charges.period > 0) {
    object->charges = planned->charges;
    object->made_period = planned->made.period;
    object->made_charges = (uint32_t)planned->made.charges;
    passed = -planned->fraction;
  }
  object->mark = tw_mark_before((tw_mark){0, 0}, passed);
  object->is_restoring = true;
}

/* Fills the stack up to FILL_SCRATCH. */
static void make_fill_room(lua_State *L, filling *fill) {
  fill->timer_count = open_plan_list(L, "timers");
  lua_getfield(L, PLAN, "count");
  size_t count = (size_t)twl_check_range(L, twl_argument(lua_gettop(L)), 0, TWL_MOST_SAVED_TIMERS);
  fill->group_count = open_plan_list(L, "groups");
  fill->cooldown_count = open_plan_list(L, "cooldowns");
  twl_expect(L, fill->group_count > 0, PLAN, "a plan expected");
  lua_settop(L, FILL_ROOTS);
  size_t bytes = count * sizeof(tw_timing);
  tw_timing *timings = memset(lua_newuserdata(L, bytes), 0, bytes);
  twl_set_field(L, RESTORE_JOB, TWL_TIMINGS_FIELD);
  fill->restore->timings = timings;
  fill->restore->count = count;
  lua_createtable(L, (int)(fill->group_count + fill->cooldown_count), 0);
  lua_pushvalue(L, MEMBERS);
  twl_set_field(L, RESTORE_JOB, TWL_MEMBERS_FIELD);
  fill->cooldowns = lua_newuserdata(L, fill->cooldown_count * sizeof(planned_cooldown) +
                                           fill->group_count * sizeof(tw_group_state));
  fill->groups = (tw_group_state *)(fill->cooldowns + fill->cooldown_count);
}

/* begin_restore(job, plan), for a timer.Plan: see timer/saving/read.lua. Returns how many
 * microseconds the owner is ahead, and today's date in microseconds. If it does not begin, it
 * returns nil and the damage; or nothing if one of the groups is being restored. */
int twl_core_begin_restore(lua_State *L) {
  twl_restore *restore = twl_check_restore(L);
  filling fill = {.restore = restore, .scheduler = restore->job.call.scheduler};
  twl_expect(L, !restore->timings, 1, "it has begun");
  lua_settop(L, PLAN);
  lua_pushvalue(L, 1);
  twl_get_field(L, RESTORE_JOB, TWL_ROOTS_FIELD);
  make_fill_room(L, &fill);
  lua_getfield(L, PLAN, "record");
  const char *problem = twl_read_record(L, TWL_OF_SAVE, &fill.head);
  if (problem || fill.head.at == TWL_ABSENT)
    lua_pushfstring(L, "damaged data: %s", problem ? problem : "at is missing");
  else
    read_groups(L, &fill);
  if (problem || fill.head.at == TWL_ABSENT ||
      !read_plan_list(L, &fill, "cooldowns", fill.cooldown_count, read_cooldown) ||
      !read_plan_list(L, &fill, "timers", fill.timer_count, add_timer)) {
    lua_pushnil(L);
    lua_insert(L, -2);
    return 2;
  }
  if (tw_replay_top(twl_core(fill.scheduler), restore->group))
    return 0;
  twl_push_shared(L, fill.scheduler->state, TWL_RESTORES);
  lua_pushlightuserdata(L, restore->group);
  lua_pushvalue(L, RESTORE_JOB);
  lua_rawset(L, -3);
  tw_status status;
  TWL_ATTEMPT(L, status, begin_replay(&fill));
  if (status != TW_OK)
    return status == TW_INVALID ? 0 : twl_raise(L, status);
  fill.scheduler->restores++;
  restore->state = TWL_REPLAYING;
  twl_mark(restore->group, TWL_GROUP_RESTORE_FAILED, true);
  restore->job.call.last_date = fill.today;
  restore->first_date = twl_group_date(fill.scheduler, restore->group);
  for (size_t index = 0; index < fill.cooldown_count; index++, lua_pop(L, 1)) {
    lua_rawgeti(L, MEMBERS, (int)(fill.group_count + index) + 1);
    join_cooldown(lua_touserdata(L, -1), &fill.cooldowns[index]);
  }
  twl_push_signed(L, fill.ahead);
  twl_push_signed(L, restore->away == TW_NEVER ? fill.today : 0);
  return 2;
}
