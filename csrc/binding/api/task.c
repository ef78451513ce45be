/* The class of tasks. kinds/tasks.c makes and runs them. */
#include "api.h"

static tw_status try_wake(const twl_task *task) {
  if (task->state != TWL_TASK_ASLEEP)
    return TW_NONE;
  return tw_reset(twl_core(task->scheduler), twl_read_clock(task->scheduler), task->id, 0, NULL);
}

int twl_wake_task(lua_State *L) {
  twl_task *task = twl_check_object(L, TWL_TASK_CLASS);
  twl_scheduler *scheduler = task->scheduler;
  twl_ask_game_time(L, scheduler);
  if (lua_gettop(L) > 1)
    twl_pack(L, 2, lua_gettop(L) - 1);
  else
    lua_pushnil(L);
  tw_status status;
  TWL_ATTEMPT(L, status, try_wake(task));
  if (status == TW_OK) {
    task->state = TWL_TASK_WOKEN;
    twl_set_field(L, 1, TWL_TASK_WOKEN_VALUES);
    twl_check_alarm(L, (twl_self){.scheduler = scheduler});
  }
  return twl_return_status(L, status);
}

int twl_cancel_task(lua_State *L) {
  const twl_task *task = twl_check_object(L, TWL_TASK_CLASS);
  bool alive = task->state != TWL_TASK_ENDED;
  twl_cancel(L, twl_self_of(L, 1, task->scheduler), task->id);
  lua_pushboolean(L, alive);
  return 1;
}
