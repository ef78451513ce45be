/* The calls that make, change and end timers. */
#include "timers.h"

#include "../core/timers.h"
#include "arguments.h"
#include "options.h"
#include "store.h"

static int push_group_anchors(lua_State *L) {
  twl_get_table(L, 1);
  return lua_gettop(L);
}

int twl_insert(lua_State *L, twl_self self, const twl_group *handle, twl_request *request) {
  tw_options *options = &request->options;
  if (handle)
    self.anchors = push_group_anchors(L);
  options->tag = twl_store_prepare(L, self, options->tag, request->callback);
  options->group = handle ? twl_check_open(L, handle) : NULL;
  tw_scheduler *core = twl_core(self.scheduler);
  tw_time now = twl_clock_read(&self.scheduler->clock);
  tw_id id;
  tw_status status = request->date == TW_NO_DATE
                         ? tw_add_inline(core, now, request->delay, options, &id)
                         : tw_add_at(core, now, request->date, options, &id);
  if (status != TW_OK)
    return twl_raise(L, status);
  twl_store_put(L, self, tw_pool_slot(&core->pool, id), options->tag, request->callback);
  twl_push_integer(L, id);
  return 1;
}

int twl_add(lua_State *L, twl_self self, const twl_group *handle) {
  int callback = self.first + 1;
  twl_request request = {
      .delay = twl_check_delay(L, self.first), .date = TW_NO_DATE, .callback = callback};
  if (!lua_isfunction(L, callback))
    twl_check_callable(L, callback);
  if (lua_gettop(L) > callback) {
    twl_read_cyclic(L, callback + 1, &request.options);
    request.options.tag |= twl_store_pack(L, callback + 2);
  }
  return twl_insert(L, self, handle, &request);
}

/* A one-shot whose function is in a cell already has nothing to store, and is done here. */
static int add(lua_State *L) {
  twl_self self = twl_quick_self(L);
  twl_scheduler *scheduler = self.scheduler;
  if (lua_gettop(L) != self.first + 1 || !scheduler->has_cells)
    return twl_add(L, self, NULL);
  const void *function = lua_topointer(L, self.first + 1);
  unsigned cell = twl_cell_of(function);
  if (scheduler->cells[cell].function != function || scheduler->cells[cell].users == 0)
    return twl_add(L, self, NULL);
  tw_time delay = twl_check_delay(L, self.first);
  tw_options options = {.tag = (uint16_t)(cell << TWL_CELL_SHIFT)};
  tw_id id;
  tw_status status =
      tw_add_inline(twl_core(scheduler), twl_clock_read(&scheduler->clock), delay, &options, &id);
  if (status != TW_OK)
    return twl_raise(L, status);
  scheduler->cells[cell].users++;
  twl_push_integer(L, id);
  return 1;
}

static tw_status reset_and_change(lua_State *L, twl_self self, tw_id id, tw_time delay) {
  tw_scheduler *core = twl_core(self.scheduler);
  int index = self.first + 2;
  tw_options change = {0};
  twl_read_change(L, index, &change);
  tw_info info;
  do {
    if (!tw_inspect(core, 0, id, &info))
      return TW_NONE;
  } while (change.tag && !twl_store_has_pages(L, self, info.timer.slot, change.tag));
  if (info.period == 0 && twl_lacks_period(&change))
    change.period = twl_check_period(L, twl_argument(self.first + 1));
  tw_status status = tw_reset(core, twl_clock_read(&self.scheduler->clock), id, delay, &change);
  if (status == TW_OK)
    twl_store_set_extras(L, self.anchors, info.timer.slot, change.tag, index);
  return status;
}

static int reset(lua_State *L) {
  twl_self self = twl_quick_self(L);
  tw_id id = twl_check_id(L, self.first);
  tw_pool_prefetch(&self.scheduler->core.pool, id);
  tw_time delay = twl_check_delay(L, self.first + 1);
  if (lua_toboolean(L, self.first + 2))
    return twl_return_status(L, reset_and_change(L, self, id, delay));
  tw_time now = twl_clock_read(&self.scheduler->clock);
  return twl_return_status(L, tw_reset_inline(twl_core(self.scheduler), now, id, delay, NULL));
}

static int set_paused(lua_State *L, bool paused) {
  twl_self self = twl_quick_self(L);
  luaL_argcheck(L, !lua_isnone(L, self.first), self.first,
                "timer id expected; to hold all timers, use a group or speed(0)");
  tw_id id = twl_check_id(L, self.first);
  tw_time now = twl_clock_read(&self.scheduler->clock);
  return twl_return_status(L, tw_set_paused(twl_core(self.scheduler), now, id, paused));
}

static int pause_timer(lua_State *L) { return set_paused(L, true); }
static int resume_timer(lua_State *L) { return set_paused(L, false); }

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
    self.anchors = push_group_anchors(L);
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

const luaL_Reg twl_timer_calls[] = {
    {"add", add},       {"reset", reset}, {"pause", pause_timer}, {"resume", resume_timer},
    {"cancel", cancel}, {"clear", clear}, {NULL, NULL},
};
