/* Cancelling timers: one, or all those of a group or scheduler. */
#include "kinds.h"

typedef struct sweep {
  lua_State *L;
  twl_self self;
  bool has_tasks;
} sweep;

static TW_HOT void release_cancelled(sweep *cancelling, const tw_timer *ended) {
  twl_remember_running(cancelling->L, cancelling->self, ended);
  if (ended->tag & TWL_TASK_TIMER) {
    tw_timer copy = *ended; /* so that the original can stay in registers */
    twl_task_cancelled(cancelling->L, cancelling->self, &copy);
    cancelling->has_tasks = true;
  }
  twl_release(cancelling->L, cancelling->self, ended);
}

static TW_HOT bool cancel_at(lua_State *L, twl_self self, uint32_t slot) {
  sweep cancelling = {L, self, false};
  tw_timer ended;
  bool prevented = tw_cancel_at(twl_core(self.scheduler), slot, &ended);
  release_cancelled(&cancelling, &ended);
  if (cancelling.has_tasks)
    twl_close_cancelled_tasks(L, self.scheduler->state);
  return prevented;
}

static TW_HOT bool cancel(lua_State *L, twl_self self, tw_id id) {
  tw_timer timer;
  return tw_find(twl_core(self.scheduler), id, &timer) && cancel_at(L, self, timer.slot);
}

TW_COLD bool twl_cancel_at(lua_State *L, twl_self self, uint32_t slot) {
  return cancel_at(L, self, slot);
}

TW_COLD bool twl_cancel(lua_State *L, twl_self self, tw_id id) { return cancel(L, self, id); }

int twl_cancel_by_id(lua_State *L) {
  twl_self self = twl_quick_self(L);
  tw_id id = twl_check_id(L, self.first);
  lua_pushboolean(L, cancel(L, twl_with_roots(L, self), id));
  return 1;
}

/* A timer whose last callback is running is left to end by itself. */
int twl_cancel_by_key(lua_State *L) {
  int given = lua_gettop(L);
  twl_self self = twl_quick_group(L, given);
  if (given < self.first)
    lua_settop(L, given);
  twl_key key = twl_check_key(L, self.first);
  uint32_t slot;
  bool found = twl_find_key(L, self, key, &slot);
  if (!found)
    twl_refuse_id_as_key(L, self, key);
  lua_pushboolean(L, found && tw_is_pending(twl_core(self.scheduler), slot) &&
                         cancel_at(L, self, slot));
  return 1;
}

static void visit_cleared(void *context, const tw_timer *ended) {
  release_cancelled(context, ended);
}

size_t twl_clear(lua_State *L, twl_self self, bool closing) {
  tw_scheduler *core = twl_core(self.scheduler);
  if (tw_is_closed(core))
    return 0;
  sweep clearing = {L, self, false};
  size_t count = self.group ? tw_group_clear(core, self.group, visit_cleared, &clearing)
                            : tw_clear(core, visit_cleared, &clearing);
  if (closing) {
    tw_close(core);
    twl_drop_store(L, self.roots);
  }
  if (clearing.has_tasks)
    twl_close_cancelled_tasks(L, self.scheduler->state);
  return count;
}
