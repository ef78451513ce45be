/* The calls that end timers, and with them tasks. */
#include "../core/timers.h"
#include "arguments.h"
#include "store.h"
#include "timers.h"

/* Closing a task runs Lua code, which must wait until every timer has been ended. Until then the
 * tasks are chained through their first element, which needs no memory. The chain is on top of the
 * stack, and false while it is empty. */
static void chain_task(lua_State *L, twl_self self, uint32_t slot) {
  twl_store_get(L, self.anchors, slot, TWL_ARGUMENT);
  lua_insert(L, -2);
  lua_rawseti(L, -2, 1);
}

static void end_tasks(lua_State *L) {
  if (!lua_toboolean(L, -1))
    return;
  twl_push_shared(L, "end_tasks");
  lua_insert(L, -2);
  lua_call(L, 1, 0);
}

typedef struct sweep {
  lua_State *L;
  twl_self self;
} sweep;

static void release(void *context, const tw_timer *ended) {
  const sweep *state = context;
  if (ended->tag & TWL_TASK)
    chain_task(state->L, state->self, ended->slot);
  twl_store_release(state->L, state->self, ended);
}

static void release_task(lua_State *L, twl_self self, tw_timer ended) {
  lua_pushboolean(L, false);
  release(&(sweep){L, self}, &ended);
  end_tasks(L);
}

static int cancel(lua_State *L) {
  twl_self self = twl_quick_self(L);
  tw_timer ended;
  bool prevented = tw_cancel_inline(twl_core(self.scheduler), twl_check_id(L, self.first), &ended);
  if (ended.id && ended.tag & TWL_TASK)
    release_task(
        L, self,
        (tw_timer){.slot = ended.slot, .tag = ended.tag, .emptied_page = ended.emptied_page});
  else if (ended.id)
    twl_store_release(L, self, &ended);
  lua_pushboolean(L, prevented);
  return 1;
}

int twl_clear(lua_State *L, twl_self self, const twl_group *handle) {
  luaL_argcheck(L, lua_isnone(L, self.first), self.first,
                "no argument expected; cancel(id) ends one timer");
  tw_scheduler *core = twl_core(self.scheduler);
  if (handle)
    self.anchors = twl_push_group_anchors(L);
  sweep state = {L, self};
  size_t count = 0;
  lua_pushboolean(L, false);
  if (!handle)
    count = tw_clear(core, release, &state);
  else if (twl_open_group(handle))
    count = tw_group_clear(core, handle->group, release, &state);
  end_tasks(L);
  twl_push_integer(L, count);
  return 1;
}

static int clear(lua_State *L) { return twl_clear(L, twl_check_self(L), NULL); }

const luaL_Reg twl_cancel_calls[] = {{"cancel", cancel}, {"clear", clear}, {NULL, NULL}};
