/* Closing the to-be-closed variables of tasks that have ended, exactly once for each. */
#include "kinds.h"

bool twl_close_task(lua_State *L, int object) {
  twl_task *task = lua_touserdata(L, object);
  bool failed = twl_close_thread(L, task->scheduler->state, task->thread);
  task->thread = NULL;
  for (int field = TWL_TASK_THREAD; field <= TWL_TASK_GROUP; field++) {
    lua_pushnil(L);
    twl_set_field(L, object, field);
  }
  return failed;
}

void twl_push_task_identity(lua_State *L, int group) {
  lua_pushnil(L);
  lua_pushnil(L);
  lua_pushvalue(L, group);
}

int twl_report_closing(lua_State *L) {
  const twl_task *task = lua_touserdata(L, 1);
  twl_self self = twl_self_of(L, 1, task->scheduler);
  lua_pushvalue(L, 3);
  lua_pushliteral(L, "stack traceback: while closing a task");
  twl_push_task_identity(L, 2);
  task->scheduler->errors++;
  twl_report(L, self, task->id);
  return 0;
}

/* A cancelled task cannot be closed yet, because that runs Lua code. It waits in a circular list,
 * which needs no memory: TWL_TASKS_TO_CLOSE is the last, and that points to the first. */
void twl_task_cancelled(lua_State *L, twl_self self, const tw_timer *timer) {
  const twl_state *state = self.scheduler->state;
  twl_push_argument(L, self.roots, timer, 0);
  int object = lua_gettop(L);
  twl_task *task = lua_touserdata(L, object);
  if (task->state == TWL_TASK_ASLEEP || task->state == TWL_TASK_WOKEN) {
    task->state = TWL_TASK_ENDED;
    twl_push_shared(L, state, TWL_TASKS_TO_CLOSE);
    int last = lua_toboolean(L, -1) ? object + 1 : object;
    twl_get_field(L, last, TWL_NEXT_TO_CLOSE);
    twl_set_field(L, object, TWL_NEXT_TO_CLOSE);
    lua_pushvalue(L, object);
    twl_set_field(L, last, TWL_NEXT_TO_CLOSE);
    lua_pushvalue(L, object);
    twl_set_shared(L, state, TWL_TASKS_TO_CLOSE);
  }
  lua_settop(L, object - 1);
}

/* Pushes the first of those tasks, or nothing. */
static bool take_task_to_close(lua_State *L, const twl_state *state) {
  twl_push_shared(L, state, TWL_TASKS_TO_CLOSE);
  int last = lua_gettop(L);
  if (!lua_toboolean(L, last)) {
    lua_pop(L, 1);
    return false;
  }
  twl_get_field(L, last, TWL_NEXT_TO_CLOSE);
  twl_get_field(L, last + 1, TWL_NEXT_TO_CLOSE);
  twl_set_field(L, last, TWL_NEXT_TO_CLOSE);
  lua_pushnil(L);
  twl_set_field(L, last + 1, TWL_NEXT_TO_CLOSE);
  if (lua_rawequal(L, last, last + 1))
    twl_clear_shared(L, state, TWL_TASKS_TO_CLOSE);
  lua_remove(L, last);
  return true;
}

/* A task that cancels another as it closes only adds to the list, so chains do not nest. An error
 * from the handler is raised when every task is closed. */
void twl_close_cancelled_tasks(lua_State *L, twl_state *state) {
  if (state->closes_tasks)
    return;
  state->closes_tasks = true;
  bool has_error = false;
  for (int top = lua_gettop(L); take_task_to_close(L, state); lua_settop(L, top)) {
    twl_get_field(L, top + 1, TWL_TASK_GROUP);
    if (!twl_close_task(L, top + 1))
      continue;
    lua_pushcfunction(L, twl_report_closing);
    lua_insert(L, top + 1);
    if (lua_pcall(L, 3, 0, 0) != LUA_OK && !has_error) {
      has_error = true;
      top++;
    }
  }
  state->closes_tasks = false;
  if (has_error)
    lua_error(L);
}
