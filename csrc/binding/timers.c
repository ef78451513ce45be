/* The calls that make and change timers. */
#include "timers.h"

#include "../core/timers.h"
#include "arguments.h"
#include "options.h"
#include "store.h"
#include "wakeup.h"

int twl_insert(lua_State *L, twl_self self, const twl_group *handle, twl_request *request) {
  tw_options *options = &request->options;
  if (handle)
    self.anchors = twl_push_group_anchors(L);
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
  twl_armed(L, self, request->date == TW_NO_DATE ? now + request->delay : 0);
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
  tw_time now = twl_clock_read(&scheduler->clock);
  tw_status status = tw_add_inline(twl_core(scheduler), now, delay, &options, &id);
  if (status != TW_OK)
    return twl_raise(L, status);
  scheduler->cells[cell].users++;
  twl_armed(L, self, now + delay);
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
  twl_check_promise(L, self);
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
  tw_status status = tw_reset_inline(twl_core(self.scheduler), now, id, delay, NULL);
  twl_armed(L, self, now + delay);
  return twl_return_status(L, status);
}

static int set_paused(lua_State *L, bool paused) {
  twl_self self = twl_quick_self(L);
  luaL_argcheck(L, !lua_isnone(L, self.first), self.first,
                "timer id expected; to hold all timers, use a group or speed(0)");
  tw_id id = twl_check_id(L, self.first);
  tw_time now = twl_clock_read(&self.scheduler->clock);
  tw_status status = tw_set_paused(twl_core(self.scheduler), now, id, paused);
  twl_check_promise(L, self);
  return twl_return_status(L, status);
}

static int pause_timer(lua_State *L) { return set_paused(L, true); }
static int resume_timer(lua_State *L) { return set_paused(L, false); }

const luaL_Reg twl_timer_calls[] = {
    {"add", add}, {"reset", reset}, {"pause", pause_timer}, {"resume", resume_timer}, {NULL, NULL},
};
