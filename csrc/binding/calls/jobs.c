/* Jobs: the userdata that stand for work, such as a run or a task's step, while a coroutine of the
 * host's waits in it. timer/blocking.lua does the waiting, and timer/busy.lua lists them. */
#include <string.h>

#include "calls.h"

void *twl_push_job(lua_State *L, twl_self self, size_t size, int more) {
  twl_job *job = twl_new_object(L, size, self.roots, TWL_JOB_FIELDS + more);
  memset(job, 0, size);
  job->call.scheduler = self.scheduler;
  twl_set_class(L, self.scheduler->state, TWL_JOB_CLASS);
  return job;
}

void twl_take_field(lua_State *L, int field) {
  twl_get_field(L, 1, field);
  lua_pushnil(L);
  twl_set_field(L, 1, field);
}

/* go_on(job [, accepted, ...]) starts a job, or gives its blocked call the host's answer; if the
 * block is not accepted, that call fails. It returns the job and what a call has yielded; or false
 * and the job's results. */
int twl_core_go_on(lua_State *L) {
  twl_job *job = lua_touserdata(L, 1);
  lua_State *thread = job->call.thread;
  if (!job->steps || !job->steps->go_on || (thread && lua_status(thread) != LUA_YIELD))
    return luaL_argerror(L, 1, "this job is not waiting");
  return job->steps->go_on(L);
}

/* container_of(job): the group or else the scheduler in which it counts as busy. A run whose task
 * has blocked has none, since the task's own step counts. */
int twl_core_container_of(lua_State *L) {
  const twl_call *call = &((twl_job *)lua_touserdata(L, 1))->call;
  if (call->due.timer.tag & TWL_TASK_TIMER)
    return 0;
  if (twl_get_field(L, 1, TWL_GROUP_FIELD) <= LUA_TNIL)
    lua_rawgeti(L, twl_self_of(L, 1, call->scheduler).roots, TWL_SELF);
  return 1;
}

int twl_close_job(lua_State *L) {
  twl_job *job = twl_check_object(L, TWL_JOB_CLASS);
  const twl_job_steps *steps = job->steps;
  if (!steps)
    return 0;
  job->steps = NULL;
  if (job->call.may_block) {
    twl_push_lua(L, job->call.scheduler->state, TWL_LUA_BUSY_LEAVE);
    lua_pushvalue(L, 1);
    lua_pcall(L, 1, 0, 0); /* if this fails, the job must end all the same */
  }
  lua_settop(L, 1);
  return steps->abandon(L);
}
