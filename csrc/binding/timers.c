/* add, reset, cancel, clear, and the questions about timers. */
#include "arguments.h"
#include "store.h"

static void read_cyclic(lua_State *L, int first, tw_options *options) {
  int cyclic = first + 2;
  if (!lua_toboolean(L, cyclic))
    return;
  if (!lua_isboolean(L, cyclic))
    luaL_argerror(L, cyclic,
                  lua_pushfstring(L,
                                  "'cyclic' must be a boolean, got %s; the callback's "
                                  "arguments go after it: add(ms, fn, false, ...)",
                                  luaL_typename(L, cyclic)));
  options->period = twl_check_period(L, twl_argument(first));
}

static int add(lua_State *L) {
  twl_self self = twl_quick_self(L);
  tw_time delay = twl_check_delay(L, self.first);
  int callback = self.first + 1;
  if (!lua_isfunction(L, callback))
    twl_check_callable(L, callback);
  tw_options options = {0};
  if (lua_gettop(L) > callback) {
    read_cyclic(L, self.first, &options);
    options.tag = twl_store_pack(L, callback + 2);
  }
  uint32_t slot = twl_store_prepare(L, self, options.tag);
  tw_id id;
  tw_time now = twl_clock_read(&self.scheduler->clock);
  tw_status status = tw_add(twl_core(self.scheduler), now, delay, &options, &id);
  if (status != TW_OK)
    return twl_raise(L, status);
  twl_store_set(L, self.anchors, slot, TWL_CALLBACK, callback);
  for (int argument = 0; argument < (options.tag & TWL_ARGUMENT_COUNT); argument++)
    twl_store_set(L, self.anchors, slot, TWL_ARGUMENT + argument, callback + 2 + argument);
  twl_push_integer(L, id);
  return 1;
}

static int reset(lua_State *L) {
  twl_self self = twl_quick_self(L);
  tw_id id = twl_check_id(L, self.first);
  tw_time delay = twl_check_delay(L, self.first + 1);
  tw_options change = {0};
  if (lua_toboolean(L, self.first + 2))
    change.period = twl_check_period(L, twl_argument(self.first + 2));
  tw_time now = twl_clock_read(&self.scheduler->clock);
  tw_status status = tw_reset(twl_core(self.scheduler), now, id, delay, &change);
  if (status > TW_NONE)
    return twl_raise(L, status);
  lua_pushboolean(L, status == TW_OK);
  return 1;
}

static int cancel(lua_State *L) {
  twl_self self = twl_quick_self(L);
  tw_timer ended;
  bool prevented = tw_cancel(twl_core(self.scheduler), twl_check_id(L, self.first), &ended);
  if (ended.id)
    twl_store_release(L, self.anchors, &ended);
  lua_pushboolean(L, prevented);
  return 1;
}

typedef struct sweep {
  lua_State *L;
  int anchors;
} sweep;

static void release(void *context, const tw_timer *ended) {
  const sweep *state = context;
  twl_store_release(state->L, state->anchors, ended);
}

static int clear(lua_State *L) {
  twl_self self = twl_check_self(L);
  luaL_argcheck(L, lua_isnone(L, self.first), self.first,
                "no argument expected; cancel(id) ends one timer");
  sweep state = {L, self.anchors};
  twl_push_integer(L, tw_clear(twl_core(self.scheduler), release, &state));
  return 1;
}

static int remaining(lua_State *L) {
  twl_self self = twl_quick_self(L);
  tw_id id = twl_check_id(L, self.first);
  tw_time now = twl_clock_read(&self.scheduler->clock);
  tw_info info;
  if (tw_inspect(twl_core(self.scheduler), now, id, &info) && info.pending)
    twl_push_integer(L, twl_ceiling_ms(info.remaining));
  else
    lua_pushnil(L);
  return 1;
}

static int count(lua_State *L) {
  twl_push_integer(L, tw_get_stats(twl_core(twl_check_self(L).scheduler)).pending);
  return 1;
}

const luaL_Reg twl_timer_calls[] = {
    {"add", add},     {"reset", reset},         {"cancel", cancel}, {"clear", clear},
    {"count", count}, {"remaining", remaining}, {NULL, NULL},
};
