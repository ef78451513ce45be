/* A group that is being restored: who may change it, and its time. It has one time, which is in the
 * past. So only the restore's own callbacks may change it. */
#include "saving.h"

twl_restore *twl_check_restore(lua_State *L) {
  twl_restore *restore = lua_touserdata(L, 1);
  twl_expect(L, restore->job.steps && !restore->job.steps->go_on, 1, "a restore expected");
  return restore;
}

/* ---- Checks ---- */

static TW_COLD void refuse_outsider(lua_State *L, twl_scheduler *scheduler, const tw_group *group) {
  tw_group *top = tw_replay_top(twl_core(scheduler), group);
  const twl_job *restore = twl_push_listed_job(L, scheduler->state, top);
  lua_State *thread = restore ? restore->call.thread : NULL;
  lua_pop(L, 1);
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
  tw_mark time = object->is_restoring ? tw_time_apart(twl_core(object->scheduler), object->group)
                                      : tw_group_time(object->group, now);
  object->charges.full_at =
      tw_cooldown_debt(&object->charges, tw_mark_advance(&object->mark, time, fraction));
  return &object->charges;
}

/* ---- Joining a restore ---- */

void twl_adopt_cooldown(twl_cooldown *object) {
  double passed;
  twl_update_cooldown(object, twl_read_clock(object->scheduler), &passed);
  object->mark = tw_mark_before(tw_time_apart(twl_core(object->scheduler), object->group), passed);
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
  if (top && is_lacking && twl_push_listed_job(L, self.scheduler->state, top)) {
    twl_get_field(L, member + 1, TWL_MEMBERS_FIELD);
    lua_pushvalue(L, member);
    lua_rawseti(L, -2, (int)lua_rawlen(L, -2) + 1);
    if (cooldown)
      twl_adopt_cooldown(cooldown);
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
  tw_date date = lua_toboolean(L, 3) ? twl_check_date(L, 3) : TW_NO_DATE;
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
