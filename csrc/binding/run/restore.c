/* The C half of `g:restore`: the public call, and the steps of the loop in
 * timer/saving/restore.lua, which makes the calls on the caller's own coroutine. If the restore
 * ends before its replay begins, the timers that filling.c has added go again.
 *
 * The restore's job is first on the stack in all the functions that Lua calls. */
#include "run.h"

/* ---- Calling ---- */

/* The call may block unseen, so it is suspended and described from the start. */
static int start_next_restored(lua_State *L, twl_job *any) {
  twl_restore_job *job = (twl_restore_job *)any;
  twl_call *call = &any->call;
  tw_scheduler *core = twl_core(call->scheduler);
  tw_call *due = call->count < job->most_calls ? &call->due : NULL;
  if (call->scheduler->call)
    twl_suspend_call(call->scheduler->call);
  twl_follow_asker(L, call->scheduler);
  tw_status status;
  TWL_ATTEMPT(L, status, tw_replay_next(core, job->restore.group, due));
  job->state = status == TW_NONE ? TWL_CAUGHT_UP : TWL_REPLAYING;
  if (status != TW_OK || !due)
    return -1;
  call->marks = TWL_SUSPENDED | TWL_HAS_DUE_DATE;
  call->due_date = due->date != TW_NO_DATE
                       ? due->date
                       : tw_replay_date(core, job->restore.group) - (tw_date)due->late_ms * 1000;
  tw_suspend(core);
  twl_push_identity(L, TWL_FRAME_ROOTS, &due->timer);
  twl_describe_job(L, 1);
  int count = twl_start_call(L, call);
  if (call->may_block)
    call->timed_from = TW_NEVER;
  return count;
}

/* next_restored(job): one turn of the restore's loop. */
int twl_core_next_restored(lua_State *L) {
  twl_restore *restore = lua_touserdata(L, 1);
  if (restore->job.call.thread != L) {
    twl_leave_restore(L, restore);
    twl_enter_restore(L, restore);
  }
  return twl_return_next_call(L, start_next_restored);
}

/* Only the hook's handler can make it raise. */
static int finish_restore(lua_State *L) {
  twl_restore_job *job = lua_touserdata(L, 1);
  twl_call *call = &job->restore.job.call;
  twl_self self = twl_self_of(L, 1, call->scheduler);
  job->restore.job.steps = NULL;
  if (job->state == TWL_FILLING) {
    for (size_t index = 0; index < job->count; index++)
      twl_cancel(L, self, job->images[index].id);
    return 0;
  }
  twl_end_call(L, self.roots, call);
  twl_leave_restore(L, &job->restore);
  twl_get_field(L, 1, TWL_PARTS_FIELD);
  for (int position = 1; lua_rawgeti(L, -1, position) != LUA_TNIL; position++, lua_pop(L, 1)) {
    twl_cooldown *cooldown = twl_test_object(L, self.scheduler->state, -1, TWL_COOLDOWN_CLASS);
    if (cooldown)
      twl_cooldown_leave(cooldown);
  }
  tw_replay_end(twl_core(self.scheduler), job->restore.group);
  self.scheduler->restores--;
  twl_check_alarm(L, self);
  return 0;
}

static int return_restored(lua_State *L) {
  const twl_restore_job *job = lua_touserdata(L, 1);
  if (job->restore.job.steps)
    finish_restore(L);
  twl_push_integer(L, job->restore.job.call.count);
  lua_pushboolean(L, job->state == TWL_CAUGHT_UP);
  return 2;
}

/* The error on top has ended the restore. One that runs out of memory between its calls has added
 * its timers, so it says only that it has not caught up. */
static int return_after_error(lua_State *L) {
  const twl_restore_job *job = lua_touserdata(L, 1);
  const twl_call *call = &job->restore.job.call;
  int error = lua_gettop(L);
  bool is_quiet = job->state != TWL_FILLING && job->restore.job.steps &&
                  call->state != TWL_IN_HANDLER && !(call->marks & TWL_ESCAPES) &&
                  twl_is_text(L, error, "not enough memory");
  int count = return_restored(L);
  if (is_quiet)
    return count;
  lua_settop(L, error);
  return lua_error(L);
}

/* restored_failed(job, err [, thread]): true if that is the error of a callback, which the next
 * turn reports. Its traceback is the thread's, or else the catcher's. */
int twl_core_restored_failed(lua_State *L) {
  twl_call *call = &((twl_job *)lua_touserdata(L, 1))->call;
  lua_State *thread = lua_tothread(L, 3);
  lua_settop(L, 2);
  if (thread)
    twl_trace_thread(L, call->scheduler->state, thread);
  else
    twl_take_traceback(L, call->scheduler->state);
  twl_set_field(L, 1, TWL_TRACEBACK_FIELD);
  bool is_callbacks = twl_fail_call(L, call);
  if (is_callbacks)
    twl_set_field(L, 1, TWL_ERROR_FIELD);
  lua_pushboolean(L, is_callbacks);
  return 1;
}

/* time_cut_short(job): the ms of the absence that were left, if the default limit has stopped it.
 */
int twl_core_time_cut_short(lua_State *L) {
  const twl_restore_job *job = lua_touserdata(L, 1);
  twl_scheduler *scheduler = job->restore.job.call.scheduler;
  if (job->has_own_limit || job->state == TWL_CAUGHT_UP ||
      job->restore.job.call.count < job->most_calls)
    return 0;
  tw_date left = twl_today(scheduler) - tw_replay_date(twl_core(scheduler), job->restore.group);
  twl_push_signed(L, left / 1000);
  return 1;
}

/* end_restore(job [, err]): the results of `restore`, or its error. */
int twl_core_end_restore(lua_State *L) {
  return lua_gettop(L) > 1 ? return_after_error(L) : return_restored(L);
}

/* place_of(job): the group or else the scheduler in which it counts as busy. A run whose task has
 * blocked has none, since the task's own step counts. */
int twl_core_place_of(lua_State *L) {
  const twl_call *call = &((twl_job *)lua_touserdata(L, 1))->call;
  if (twl_get_field(L, 1, TWL_TOP_GROUP_FIELD) > LUA_TNIL)
    return 1;
  if (call->due.timer.tag & TWL_TASK_TIMER)
    return 0;
  if (twl_get_field(L, 1, TWL_GROUP_FIELD) <= LUA_TNIL)
    lua_rawgeti(L, twl_self_of(L, 1, call->scheduler).roots, TWL_SELF);
  return 1;
}

/* own_restores(scheduler): the jobs of the restores that the caller is inside. */
int twl_core_own_restores(lua_State *L) {
  const twl_restore *restore = twl_follow_asker(L, lua_touserdata(L, 1));
  int top = lua_gettop(L);
  if (!restore)
    return 0;
  twl_push_shared(L, twl_own_state(L), TWL_RESTORES);
  lua_pushlightuserdata(L, restore->job.call.thread);
  lua_rawget(L, -2);
  for (; lua_isuserdata(L, -1); twl_get_field(L, lua_gettop(L), TWL_OUTER_FIELD))
    luaL_checkstack(L, 2, NULL);
  lua_pop(L, 1);
  return lua_gettop(L) - top - 1;
}

/* ---- The public call ---- */

static void read_restore_option(lua_State *L, twl_value value, int which, void *target) {
  twl_restore_job *job = target;
  if (which == 0)
    job->away = twl_check_any_delay(L, value);
  else
    job->most_calls = (uint64_t)twl_check_range(L, value, 0, INT64_MAX);
}

/* Leaves the job, the group and the saved table on the stack. */
static twl_restore_job *push_restore_job(lua_State *L, twl_self self) {
  static const char *const names[] = {"away", "calls", NULL};
  static const twl_job_steps steps = {.abandon = finish_restore};
  twl_restore_job options = {.away = TW_NEVER, .most_calls = TW_NEVER};
  if (!lua_istable(L, 2))
    twl_refuse_type(L, twl_argument(2), "table from save");
  if (lua_toboolean(L, 3))
    twl_read_options(L, 3, names, "", read_restore_option, &options);
  if (twl_push_owner(L, 1) <= LUA_TNIL)
    luaL_error(L, "the group has no owner to call methods on; make it with group(owner)");
  if (twl_is_closed(self.scheduler))
    twl_raise(L, TW_CLOSED);
  twl_restore_job *job =
      twl_push_job(L, twl_with_roots(L, self), sizeof *job, TWL_PARTS_FIELD - TWL_JOB_FIELDS);
  job->restore.job.steps = &steps;
  job->restore.group = self.group;
  job->away = options.away;
  job->most_calls = options.most_calls;
  job->has_own_limit = options.most_calls != TW_NEVER;
  lua_insert(L, 1);
  lua_settop(L, 3);
  lua_pushvalue(L, 2);
  twl_set_field(L, 1, TWL_TOP_GROUP_FIELD);
  return job;
}

/* Has the timers added and their replay begun, or else raises and leaves none. */
static void prepare_restore(lua_State *L, const twl_state *state) {
  twl_push_lua(L, state, TWL_LUA_RESTORE_PREPARE);
  for (int index = 1; index <= 3; index++)
    lua_pushvalue(L, index);
  if (lua_pcall(L, 3, 2, 0) != LUA_OK)
    return_after_error(L);
  if (lua_isnil(L, -2))
    return;
  int reason = lua_gettop(L) - 1;
  finish_restore(L);
  if (lua_toboolean(L, reason + 1))
    luaL_argerror(L, 2, lua_tostring(L, reason));
  luaL_error(L, "%s", lua_tostring(L, reason));
}

int twl_restore_group(lua_State *L) {
  twl_self self = twl_check_self(L);
  twl_state *state = self.scheduler->state;
  twl_call *call = &push_restore_job(L, self)->restore.job.call;
  bool may_block = twl_may_block(L, self.scheduler);
  twl_push_lua(L, state, TWL_LUA_RESTORE_CALLS);
  prepare_restore(L, state);
  lua_settop(L, 4);
  lua_pushvalue(L, 1);
  call->may_block = may_block;
  lua_pushboolean(L, may_block);
  if (may_block)
    return twl_delegate(L, 2);
  twl_scope scope = {.thread = L, .resumer = L, .call = call};
  twl_enter_scope(state, &scope);
  int status = twl_guarded_call(L, state, 2, 2, 0);
  twl_leave_scope(state, &scope);
  return status == LUA_OK ? 2 : return_after_error(L);
}
