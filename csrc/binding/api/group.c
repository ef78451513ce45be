/* The class of groups. A group lives in its userdata, keeps its parent alive, and has no
 * finalizer: the store keeps it alive while it has timers, and an empty one is in no list of the
 * core's. */
#include "api.h"

int twl_spawn_in_group(lua_State *L) {
  twl_check_keeping(L, twl_check_self(L), "task");
  return twl_spawn(L);
}

int twl_close_group(lua_State *L) {
  twl_clear(L, twl_with_roots(L, twl_check_self(L)), false);
  return 0;
}

static int set_group_paused(lua_State *L, bool paused) {
  twl_self self = twl_check_self(L);
  twl_expect(L, lua_isnone(L, self.first), self.first,
             "no argument expected; one timer is paused and resumed through its scheduler");
  twl_check_change(L, self.scheduler, self.group);
  tw_status status;
  TWL_ATTEMPT(L, status,
              tw_group_set_paused(twl_core(self.scheduler), twl_read_clock(self.scheduler),
                                  self.group, paused));
  return twl_return_change(L, self, status);
}

int twl_pause_group(lua_State *L) { return set_group_paused(L, true); }
int twl_resume_group(lua_State *L) { return set_group_paused(L, false); }

int twl_group_speed(lua_State *L) {
  twl_self self = twl_check_self(L);
  double previous = tw_group_speed(self.group);
  if (!lua_isnoneornil(L, self.first)) {
    double speed = twl_check_number(L, twl_argument(self.first));
    twl_expect(L, speed >= TW_MIN_SPEED && speed <= TW_MAX_SPEED, self.first,
               speed == 0 ? "a group's speed cannot be 0; pause() stops its time"
                          : "a group's speed is from 0.001 to 1000");
    twl_check_change(L, self.scheduler, self.group);
    tw_status status;
    TWL_ATTEMPT(L, status,
                tw_group_set_speed(twl_core(self.scheduler), twl_read_clock(self.scheduler),
                                   self.group, speed));
    twl_check_group_open(L, self);
    if (status != TW_OK)
      twl_raise(L, status);
    twl_check_alarm(L, self);
  }
  twl_push_number(L, previous);
  return 1;
}

int twl_save_group(lua_State *L) {
  twl_check_keeping(L, twl_check_self(L), NULL);
  lua_settop(L, 2);
  return twl_ask_lua(L, TWL_LUA_SAVE, 2, 1, 0);
}

int twl_list_failures(lua_State *L) {
  twl_self self = twl_check_self(L);
  lua_settop(L, 2);
  if (!lua_isnil(L, 2) && twl_check_boolean(L, twl_argument(2)))
    twl_check_keeping(L, self, NULL);
  return twl_ask_lua(L, TWL_LUA_FAILURES, 2, 1, 0);
}
