/* A group that is being restored: who may change it, and its time.
 *
 * A group that is being restored has one time, in the past. So only the restore's own callbacks may
 * change it, and this file works out whether a thread is inside one. A restore makes its calls from
 * Lua and does not see them block, so it has no scope. TWL_RESTORES lists it instead, with weak
 * values: under the address of its top group, and under that of its thread. */
#include "saving.h"

static twl_restore *push_restore_at(lua_State *L, const twl_state *state, void *address) {
  twl_push_shared(L, state, TWL_RESTORES);
  lua_pushlightuserdata(L, address);
  lua_rawget(L, -2);
  lua_remove(L, -2);
  return lua_touserdata(L, -1);
}

static twl_restore *restore_at(lua_State *L, const twl_state *state, void *address) {
  twl_restore *restore = push_restore_at(L, state, address);
  lua_pop(L, 1);
  return restore;
}

twl_restore *twl_check_restore(lua_State *L) {
  twl_restore *restore = lua_touserdata(L, 1);
  twl_expect(L, restore->job.steps && !restore->job.steps->go_on, 1, "a restore expected");
  return restore;
}

/* Pops the value for a thread. */
static void list_under_thread(lua_State *L, const twl_state *state, lua_State *thread) {
  twl_push_shared(L, state, TWL_RESTORES);
  lua_pushlightuserdata(L, thread);
  lua_pushvalue(L, -3);
  lua_rawset(L, -3);
  lua_pop(L, 2);
}

void twl_enter_restore(lua_State *L, twl_restore *restore) {
  const twl_state *state = restore->job.call.scheduler->state;
  restore->outer = push_restore_at(L, state, L);
  twl_set_field(L, 1, TWL_OUTER_FIELD);
  lua_pushvalue(L, 1);
  list_under_thread(L, state, L);
  lua_pushthread(L);
  twl_set_field(L, 1, TWL_THREAD_FIELD);
  restore->job.call.thread = L;
}

void twl_leave_restore(lua_State *L, twl_restore *restore) {
  twl_call *call = &restore->job.call;
  if (call->thread && restore_at(L, call->scheduler->state, call->thread) == restore) {
    twl_get_field(L, 1, TWL_OUTER_FIELD);
    list_under_thread(L, call->scheduler->state, call->thread);
  }
  call->thread = NULL;
}

/* ---- The restore that a thread is inside ---- */

static twl_restore *restore_on(lua_State *L, const twl_scheduler *scheduler, lua_State *thread) {
  twl_restore *restore = restore_at(L, scheduler->state, thread);
  while (restore && restore->job.call.scheduler != scheduler)
    restore = restore->outer;
  return restore;
}

/* Asks each restore whether its thread is resuming `inner`. */
static twl_restore *search_restores(lua_State *L, const twl_scheduler *scheduler,
                                    const lua_State *inner) {
  lua_State *nearest = NULL;
  int least = INT32_MAX;
  twl_push_shared(L, scheduler->state, TWL_RESTORES);
  for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1)) {
    const twl_call *call = &((twl_job *)lua_touserdata(L, -1))->call;
    int count = call->scheduler == scheduler ? twl_resumes_between(call->thread, inner) : -1;
    if (count >= 0 && count < least) {
      nearest = call->thread;
      least = count;
    }
  }
  lua_pop(L, 1);
  return restore_on(L, scheduler, nearest);
}

/* Lua says whom a thread is resuming, but not who resumed it. So this follows the resumes down to
 * `inner` from its scope, or else from the thread that no other resumes. Only under a host that
 * resumes its coroutines from C, where that finds nothing, do blocked restores cost any time. */
static twl_restore *nearest_restore(lua_State *L, const twl_scheduler *scheduler,
                                    const twl_scope *scope, const lua_State *inner) {
  twl_push_shared(L, scheduler->state, TWL_FIRST_THREAD);
  lua_State *thread = scope ? scope->thread : lua_tothread(L, -1);
  lua_pop(L, 1);
  int count = twl_resumes_between(thread, inner);
  if (count < 0)
    return search_restores(L, scheduler, inner);
  twl_restore *nearest = NULL;
  for (; count > 0; count--, thread = twl_thread_resumed_by(thread)) {
    twl_restore *restore = restore_on(L, scheduler, thread);
    nearest = restore ? restore : nearest;
  }
  return nearest;
}

static TW_COLD twl_restore *restore_around(lua_State *L, const twl_scheduler *scheduler) {
  const twl_scope *scope = twl_scope_around(scheduler->state->scopes, L);
  for (lua_State *thread = L;; scope = twl_scope_around(scope->older, thread)) {
    twl_restore *restore = restore_on(L, scheduler, thread);
    if (restore || (scheduler->call && scheduler->call->thread == thread))
      return restore;
    restore = nearest_restore(L, scheduler, scope, thread);
    if (restore || !scope)
      return restore;
    thread = scope->resumer;
  }
}

/* set_first_thread(thread), for a host that resumes its coroutines from that one. */
int twl_core_set_first_thread(lua_State *L) {
  lua_settop(L, 1);
  if (lua_isthread(L, 1))
    twl_set_shared(L, twl_own_state(L), TWL_FIRST_THREAD);
  return 0;
}

/* A restore's callback cannot start a run of the same scheduler, so a restore is the innermost. */
twl_call *twl_current_call(lua_State *L, twl_scheduler *scheduler) {
  twl_restore *restore = scheduler->restores > 0 ? restore_around(L, scheduler) : NULL;
  return restore ? &restore->job.call : scheduler->call ? twl_run_around(L, scheduler) : NULL;
}

/* place(): whether the module is running the caller, even through other coroutines; whether the
 * caller is on a callback's or a task's own coroutine; and whether it is under a guard. */
int twl_core_place(lua_State *L) {
  const twl_state *state = twl_own_state(L);
  const twl_scope *scope = twl_scope_around(state->scopes, L);
  bool is_restoring = restore_at(L, state, L);
  bool is_guarded = state->guard_depth > 0;
  lua_pushboolean(L, scope || is_restoring || is_guarded);
  lua_pushboolean(L, is_restoring || (scope && scope->thread == L));
  lua_pushboolean(L, is_guarded);
  return 3;
}

/* own_restores(scheduler): the jobs of the restores that the caller is inside. */
int twl_core_own_restores(lua_State *L) {
  const twl_restore *restore = restore_around(L, lua_touserdata(L, 1));
  if (!restore)
    return 0;
  lua_settop(L, 0);
  push_restore_at(L, twl_own_state(L), restore->job.call.thread);
  for (; lua_isuserdata(L, -1); twl_get_field(L, lua_gettop(L), TWL_OUTER_FIELD))
    luaL_checkstack(L, 2, NULL);
  lua_pop(L, 1);
  return lua_gettop(L);
}

/* ---- Checks ---- */

static TW_COLD void refuse_outsider(lua_State *L, twl_scheduler *scheduler, const tw_group *group) {
  tw_group *top = tw_replay_top(twl_core(scheduler), group);
  const twl_restore *restore = top ? restore_at(L, scheduler->state, top) : NULL;
  lua_State *thread = restore ? restore->job.call.thread : NULL;
  bool is_inside = !top || twl_resumes_between(thread, L) >= 0;
  for (const twl_scope *scope = twl_scope_around(scheduler->state->scopes, L); scope && !is_inside;
       scope = twl_scope_around(scope->older, scope->resumer))
    is_inside = twl_resumes_between(thread, scope->resumer) >= 0;
  if (!is_inside)
    luaL_error(L, "the group is being restored by another coroutine; wait until that restore "
                  "returns, or use g:transient()");
}

TW_HOT void twl_check_change(lua_State *L, twl_scheduler *scheduler, const tw_group *group) {
  if (group && tw_group_is_replaying(group))
    refuse_outsider(L, scheduler, group);
}

static TW_COLD void check_group_of_timer(lua_State *L, twl_scheduler *scheduler, tw_id id) {
  tw_timer timer;
  if (tw_find(twl_core(scheduler), id, &timer))
    twl_check_change(L, scheduler, timer.group);
}

TW_HOT void twl_check_timer_change(lua_State *L, twl_scheduler *scheduler, tw_id id) {
  if (scheduler->restores > 0)
    check_group_of_timer(L, scheduler, id);
}

/* ---- The time of a group ---- */

tw_date twl_group_date(twl_scheduler *scheduler, const tw_group *group) {
  tw_time now = twl_read_clock(scheduler);
  twl_read_date(scheduler, now);
  return tw_group_moment(twl_core(scheduler), now, group).date;
}

tw_cooldown *twl_update_cooldown(twl_cooldown *object, tw_time now, double *fraction) {
  tw_mark time = object->is_restoring ? tw_replay_time(twl_core(object->scheduler), object->group)
                                      : tw_group_time(object->group, now);
  object->charges.full_at =
      tw_cooldown_debt(&object->charges, tw_mark_advance(&object->mark, time, fraction));
  return &object->charges;
}

/* ---- Joining a restore ---- */

static void adopt_cooldown(twl_cooldown *object) {
  double passed;
  twl_update_cooldown(object, twl_read_clock(object->scheduler), &passed);
  object->mark = tw_mark_before(tw_replay_time(twl_core(object->scheduler), object->group), passed);
  object->is_restoring = true;
}

void twl_join_restore(lua_State *L, twl_self self) {
  tw_scheduler *core = twl_core(self.scheduler);
  int member = lua_gettop(L);
  tw_group *top = tw_replay_top(core, self.group);
  twl_cooldown *cooldown = twl_test_object(L, member, TWL_COOLDOWN_CLASS);
  tw_group *group = cooldown ? NULL : twl_core_group(lua_touserdata(L, member));
  bool is_lacking = cooldown
                        ? cooldown->group == self.group && !cooldown->is_restoring
                        : tw_group_parent(group) == self.group && !tw_group_is_replaying(group);
  if (top && is_lacking && push_restore_at(L, self.scheduler->state, top)) {
    twl_get_field(L, member + 1, TWL_MEMBERS_FIELD);
    lua_pushvalue(L, member);
    lua_rawseti(L, -2, (int)lua_rawlen(L, -2) + 1);
    if (cooldown)
      adopt_cooldown(cooldown);
    else if (tw_replay_adopt(core, group) != TW_OK)
      twl_raise(L, TW_NO_MEMORY);
  }
  lua_settop(L, member);
}

/* join_restore(group [, member [, date]]): true if the group is being restored. The member is a
 * keyed group or cooldown of its, or the id of a timer inside it, and takes part from now on. The
 * date is a cron's next, as seen from the replay's moment. */
int twl_core_join_restore(lua_State *L) {
  twl_group *object = lua_touserdata(L, 1);
  twl_self self = {.scheduler = object->scheduler, .group = twl_core_group(object)};
  tw_scheduler *core = twl_core(self.scheduler);
  tw_date date =
      lua_toboolean(L, 3) ? twl_date_of(twl_check_seconds(L, twl_argument(3))) : TW_NO_DATE;
  lua_settop(L, 2);
  if (twl_test_object(L, 2, TWL_GROUP_CLASS) || twl_test_object(L, 2, TWL_COOLDOWN_CLASS)) {
    twl_join_restore(L, self);
  } else {
    tw_id id = twl_check_id(L, 2);
    tw_time now = twl_read_clock(self.scheduler);
    tw_status status = tw_replay_adopt_timer(core, now, id);
    if (status == TW_OK && date != TW_NO_DATE)
      status = tw_correct_date(core, now, id, date);
    if (status == TW_NO_MEMORY)
      twl_raise(L, status);
  }
  lua_pushboolean(L, tw_replay_top(core, self.group) != NULL);
  return 1;
}
