/* The C half of `g:restore`: the public call, and the steps of the loop in
 * timer/saving/restore.lua, which makes the calls on the caller's own coroutine. If the restore
 * ends before its replay begins, the timers that fill.c has added go again.
 *
 * The restore's job is first on the stack in all the functions that Lua calls. */
#include "saving.h"

/* With no limit of its caller's, a restore may make this many calls: the spare ones, one for each
 * timer, and for each second of the absence so far some more and again one for each timer. The last
 * VOTING_CALLS of them vote on which method is to blame. */
enum { SPARE_CALLS = 1000000, CALLS_A_SECOND = 50, VOTING_CALLS = 1000 };

/* ---- Calling ---- */

/* Keeps the method that makes most of the calls, if one does (Boyer and Moore's majority vote). */
static void vote_for_suspect(lua_State *L, twl_restore *restore) {
  twl_push_callback(L, TWL_FRAME_ROOTS, &restore->job.call.due.timer);
  twl_get_field(L, 1, TWL_SUSPECT_FIELD);
  bool agrees = restore->votes == 0 || lua_rawequal(L, -1, -2);
  restore->votes = agrees ? restore->votes + (restore->votes < VOTING_CALLS) : restore->votes - 1;
  lua_remove(L, agrees ? -1 : -2);
  twl_set_field(L, 1, TWL_SUSPECT_FIELD);
}

static bool runs_away(lua_State *L, twl_restore *restore, tw_date date) {
  uint64_t count = restore->job.call.count;
  if (restore->most_calls != TW_NEVER || count + VOTING_CALLS < SPARE_CALLS)
    return false;
  double seconds = date > restore->first_date ? (double)(date - restore->first_date) / 1e6 : 0;
  uint64_t allowed = SPARE_CALLS + restore->count +
                     (uint64_t)(seconds * (double)(CALLS_A_SECOND + restore->count));
  if (count + VOTING_CALLS >= allowed)
    vote_for_suspect(L, restore);
  return count >= allowed;
}

/* The call may block unseen, so it is suspended and described from the start. */
static int start_next_restored(lua_State *L, twl_job *job) {
  twl_restore *restore = (twl_restore *)job;
  twl_call *call = &job->call;
  tw_scheduler *core = twl_core(call->scheduler);
  tw_call *due = call->count < restore->most_calls ? &call->due : NULL;
  if (call->scheduler->call)
    twl_suspend_call(call->scheduler->call);
  tw_status status;
  TWL_ATTEMPT(L, status, tw_replay_next(core, restore->group, due));
  restore->state = status == TW_NONE ? TWL_CAUGHT_UP : TWL_REPLAYING;
  if (status != TW_OK || !due)
    return -1;
  tw_moment moment = tw_group_moment(core, 0, restore->group);
  call->marks = TWL_SUSPENDED | TWL_HAS_DUE_DATE;
  call->due_date = due->date != TW_NO_DATE
                       ? due->date
                       : moment.date - (tw_date)((due->late_ms * TW_MILLISECOND + moment.phase) /
                                                 tw_date_rate(core));
  tw_suspend(core);
  if (runs_away(L, restore, moment.date)) {
    restore->state = TWL_RAN_AWAY;
    call->state = TWL_RETURNED;
    return -1;
  }
  twl_describe_job(L, TWL_FRAME_ROOTS, 1);
  int count = twl_start_call(L, call);
  if (call->may_block)
    call->timed_from = TW_NEVER;
  return count;
}

/* next_restored(job): one turn of the restore's loop. */
int twl_core_next_restored(lua_State *L) {
  twl_restore *restore = twl_check_restore(L);
  twl_expect(L, restore->state != TWL_FILLING, 1, "it has not begun");
  lua_settop(L, 1);
  if (restore->job.call.thread != L) {
    twl_leave_restore(L, &restore->job);
    twl_enter_restore(L, &restore->job);
  }
  return twl_return_next_call(L, start_next_restored);
}

/* ---- Ending ---- */

static void return_cooldown(twl_cooldown *object, tw_time now) {
  tw_scheduler *core = twl_core(object->scheduler);
  double passed = 0;
  if (tw_replay_top(core, object->group))
    object->charges.full_at = tw_cooldown_debt(
        &object->charges,
        tw_mark_advance(&object->mark, tw_replay_final_time(core, now, object->group), &passed));
  object->mark = tw_mark_before(tw_group_time(object->group, now), passed);
  object->is_restoring = false;
}

static void note_success(tw_group *group) {
  twl_mark(group, TWL_GROUP_WAS_RESTORED, true);
  twl_mark(group, TWL_GROUP_RESTORE_FAILED, false);
}

/* Only the hook's handler can make it raise. */
static int finish_restore(lua_State *L) {
  twl_restore *restore = lua_touserdata(L, 1);
  twl_self self = twl_self_of(L, 1, restore->job.call.scheduler);
  restore->job.steps = NULL;
  if (restore->state == TWL_FILLING) {
    for (size_t index = 0; index < restore->count; index++)
      twl_cancel(L, self, restore->timings[index].id);
    return 0;
  }
  twl_end_call(L, self.roots, &restore->job.call);
  twl_leave_restore(L, &restore->job);
  tw_time now = twl_read_clock(self.scheduler);
  twl_get_field(L, 1, TWL_MEMBERS_FIELD);
  for (int position = 1; lua_rawgeti(L, -1, position) != LUA_TNIL; position++, lua_pop(L, 1)) {
    twl_cooldown *cooldown = twl_test_object(L, -1, TWL_COOLDOWN_CLASS);
    if (cooldown)
      return_cooldown(cooldown, now);
    else if (restore->succeeds)
      note_success(twl_core_group(lua_touserdata(L, -1)));
  }
  tw_replay_end(twl_core(self.scheduler), now, restore->group);
  self.scheduler->restores--;
  twl_check_alarm(L, self);
  return 0;
}

static int return_restored(lua_State *L) {
  twl_restore *restore = lua_touserdata(L, 1);
  restore->succeeds = true;
  finish_restore(L);
  twl_push_integer(L, restore->job.call.count);
  lua_pushboolean(L, restore->state == TWL_CAUGHT_UP);
  if (restore->failed == 0)
    return 2;
  twl_push_integer(L, restore->failed);
  return 3;
}

/* The error on top has ended the restore. One that runs out of memory between its calls has added
 * its timers, so it says only that it has not caught up. */
static int return_after_error(lua_State *L) {
  const twl_restore *restore = lua_touserdata(L, 1);
  const twl_call *call = &restore->job.call;
  int error = lua_gettop(L);
  if (restore->state != TWL_FILLING && restore->state != TWL_RAN_AWAY && restore->job.steps &&
      call->state != TWL_IN_HANDLER && !(call->marks & TWL_ESCAPES) &&
      twl_is_text(L, error, "not enough memory"))
    return return_restored(L);
  if (restore->job.steps)
    finish_restore(L);
  lua_settop(L, error);
  return lua_error(L);
}

/* restored_failed(job, err [, thread]): true if that is the error of a callback, which the next
 * turn reports. Its traceback is the thread's, or else the catcher's. */
int twl_core_restored_failed(lua_State *L) {
  twl_restore *restore = twl_check_restore(L);
  twl_call *call = &restore->job.call;
  lua_State *thread = lua_tothread(L, 3);
  lua_settop(L, 2);
  if (thread)
    twl_trace_thread(L, call->scheduler->state, thread);
  else
    twl_take_traceback(L, call->scheduler->state);
  twl_set_field(L, 1, TWL_TRACEBACK_FIELD);
  bool is_callbacks = twl_fail_call(L, call);
  restore->failed += is_callbacks;
  if (is_callbacks)
    twl_set_field(L, 1, TWL_ERROR_FIELD);
  lua_pushboolean(L, is_callbacks);
  return 1;
}

/* end_restore(job [, err]): the results of `restore`, or its error. For a runaway with no error
 * yet, it returns nil and the method to blame, and does not end the restore. */
int twl_core_end_restore(lua_State *L) {
  const twl_restore *restore = twl_check_restore(L);
  if (lua_gettop(L) > 1)
    return return_after_error(L);
  if (restore->state != TWL_RAN_AWAY)
    return return_restored(L);
  lua_pushnil(L);
  twl_get_field(L, 1, TWL_SUSPECT_FIELD);
  return 2;
}

/* ---- The public call ---- */

/* Leaves `migrate`, or nil, in the place of the table. */
static void read_restore_options(lua_State *L, twl_restore *restore) {
  enum { AWAY, CALLS, MIGRATE, COUNT };
  static const char *const names[] = {"away", "calls", "migrate", NULL};
  twl_value given[COUNT] = {{0}};
  lua_settop(L, 3);
  if (lua_toboolean(L, 3))
    twl_read_options(L, 3, names, given);
  if (given[AWAY].index)
    restore->away = twl_check_any_delay(L, restore->job.call.scheduler, given[AWAY]);
  if (given[CALLS].index)
    restore->most_calls = twl_is_endless(L, given[CALLS].index)
                              ? INT64_MAX
                              : (uint64_t)twl_check_range(L, given[CALLS], 0, INT64_MAX);
  if (given[MIGRATE].index && !twl_is_callable(L, given[MIGRATE].index))
    twl_refuse_type(L, given[MIGRATE], "function");
  lua_pushnil(L);
  lua_copy(L, given[MIGRATE].index ? given[MIGRATE].index : -1, 3);
}

/* Puts the job first on the stack, before the group, the save and `migrate`. */
static twl_restore *insert_restore_job(lua_State *L, twl_self self) {
  static const twl_job_steps steps = {.abandon = finish_restore};
  twl_restore options = {.job = {.call.scheduler = self.scheduler, .steps = &steps},
                         .group = self.group,
                         .away = TW_NEVER,
                         .most_calls = TW_NEVER};
  if (!lua_istable(L, 2))
    twl_refuse_type(L, twl_argument(2), "table from save");
  read_restore_options(L, &options);
  if (twl_push_owner(L, 1) <= LUA_TNIL)
    luaL_error(L, "the group has no owner to call methods on; make it with group(owner)");
  if (twl_is_closed(self.scheduler))
    twl_raise(L, TW_CLOSED);
  if (tw_group_is_replaying(self.group))
    luaL_error(L, "the group is being restored already");
  twl_check_keeping(L, self, "save");
  twl_restore *restore =
      twl_push_job(L, twl_with_roots(L, self), sizeof *restore, TWL_SUSPECT_FIELD - TWL_JOB_FIELDS);
  *restore = options;
  lua_insert(L, 1);
  lua_pushvalue(L, 2);
  twl_set_field(L, 1, TWL_TOP_FIELD);
  return restore;
}

/* Until a restore has succeeded, the group does not hold what is stored, and a save of it must not
 * replace that. So it counts as failed before anything else can raise. */
int twl_restore_group(lua_State *L) {
  enum { GIVEN = 4, ARGUMENTS = GIVEN + 2 };
  tw_group *group = twl_core_group(twl_check_object(L, TWL_GROUP_CLASS));
  if (!twl_is_marked(group, TWL_GROUP_WAS_RESTORED))
    twl_mark(group, TWL_GROUP_RESTORE_FAILED, true);
  twl_self self = twl_check_self(L);
  twl_state *state = self.scheduler->state;
  twl_call *call = &insert_restore_job(L, self)->job.call;
  lua_settop(L, GIVEN);
  call->may_block = twl_may_block(L, self.scheduler);
  twl_push_lua(L, state, TWL_LUA_RESTORE);
  twl_push_copies(L, 1, GIVEN);
  luaL_where(L, 1);
  lua_pushboolean(L, call->may_block);
  if (call->may_block)
    return twl_delegate(L, ARGUMENTS);
  twl_scope scope = {.thread = L, .resumer = L, .call = call};
  twl_enter_scope(state, &scope);
  int status = twl_guarded_call(L, state, ARGUMENTS, LUA_MULTRET, 0);
  twl_leave_scope(state, &scope);
  return status == LUA_OK ? lua_gettop(L) - GIVEN : return_after_error(L);
}
