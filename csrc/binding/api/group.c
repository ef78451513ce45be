/* The class of groups. A group lives in its userdata, keeps its parent alive, and has no
 * finalizer: the store keeps it alive while it has timers, and an empty one is in no list of the
 * core's. */
#include "api.h"

/* ---- Making ---- */

int twl_new_group(lua_State *L) {
  twl_push_new_group(L, twl_check_self(L));
  return 1;
}

static int close_group(lua_State *L) {
  twl_clear(L, twl_with_roots(L, twl_check_self(L)), false);
  return 0;
}

/* ---- By key ---- */

static int find_by_key(lua_State *L) {
  twl_self self = twl_check_self(L);
  tw_id id = twl_check_keyed(L, &self);
  if (id)
    twl_push_integer(L, id);
  else
    lua_pushnil(L);
  return 1;
}

static int cancel_by_key(lua_State *L) {
  twl_self self = twl_check_self(L);
  tw_id id = twl_check_keyed(L, &self);
  lua_pushboolean(L, twl_cancel(L, self, id));
  return 1;
}

/* ---- Its own time ---- */

static int set_group_paused(lua_State *L, bool paused) {
  twl_self self = twl_check_self(L);
  twl_expect(L, lua_isnone(L, self.first), self.first,
             "no argument expected; one timer is paused and resumed through its scheduler");
  tw_status status;
  TWL_ATTEMPT(L, status,
              tw_group_set_paused(twl_core(self.scheduler), twl_now(L, self.scheduler), self.group,
                                  paused));
  twl_check_alarm(L, self);
  return twl_return_status(L, status);
}

static int pause_group(lua_State *L) { return set_group_paused(L, true); }
static int resume_group(lua_State *L) { return set_group_paused(L, false); }

static int group_speed(lua_State *L) {
  twl_self self = twl_check_self(L);
  twl_follow_asker(L, self.scheduler);
  double previous = tw_group_state(twl_core(self.scheduler), self.group).speed;
  if (!lua_isnoneornil(L, self.first)) {
    double speed = twl_check_number(L, twl_argument(self.first));
    twl_expect(L, speed >= TW_MIN_SPEED && speed <= TW_MAX_SPEED, self.first,
               speed == 0 ? "a group's speed cannot be 0; pause() stops its time"
                          : "a group's speed is from 0.001 to 1000");
    tw_status status;
    TWL_ATTEMPT(L, status,
                tw_group_set_speed(twl_core(self.scheduler), twl_now(L, self.scheduler), self.group,
                                   speed));
    twl_check_group_open(L, self);
    if (status != TW_OK)
      twl_raise(L, status);
    twl_check_alarm(L, self);
  }
  twl_push_number(L, previous);
  return 1;
}

static tw_group *check_parent(lua_State *L, twl_self self) {
  if (!lua_toboolean(L, self.first))
    return NULL;
  twl_group *parent = twl_test_object(L, self.scheduler->state, self.first, TWL_GROUP_CLASS);
  if (!parent)
    twl_refuse_type(L, twl_argument(self.first), "group");
  else if (parent->scheduler != self.scheduler)
    luaL_argerror(L, self.first,
                  "that group belongs to another scheduler; save and restore cross schedulers");
  for (const tw_group *outer = twl_core_group(parent); outer; outer = tw_group_parent(outer))
    twl_expect(L, outer != self.group, self.first,
               "that would make a cycle: a group cannot be inside itself");
  return twl_core_group(parent);
}

static int move_group(lua_State *L) {
  twl_self self = twl_check_self(L);
  twl_state *state = self.scheduler->state;
  lua_settop(L, self.first);
  tw_group *parent = check_parent(L, self);
  twl_check_group_open(L, self);
  if (parent && !twl_make_room_inside(L, state, 1, self.first))
    return twl_refuse_depth(L);
  if (twl_push_link(L, state, 1) == LUA_TNIL) { /* so that setting it later cannot fail */
    lua_pushboolean(L, false);
    twl_set_link(L, state, 1);
  }
  lua_settop(L, self.first);
  tw_status status;
  TWL_ATTEMPT(
      L, status,
      tw_group_move(twl_core(self.scheduler), twl_now(L, self.scheduler), self.group, parent));
  if (status != TW_OK)
    return status == TW_LIMIT || status == TW_INVALID ? twl_refuse_depth(L) : twl_raise(L, status);
  twl_set_parent(L, state, 1);
  state->moves++;
  twl_check_alarm(L, self);
  return 0;
}

static const luaL_Reg group_calls[] = {/* Adding */
                                       {"add", twl_add_to_group},
                                       {"set", twl_set_in_group},
                                       {"at", twl_at},
                                       {"set_at", twl_set_at},
                                       {"cron", twl_cron},
                                       {"set_cron", twl_set_cron},
                                       {"spawn", twl_spawn},
                                       {"group", twl_new_group},
                                       {"cooldown", twl_new_cooldown},
                                       {"set_group", twl_set_group},
                                       {"set_cooldown", twl_set_cooldown},
                                       /* By key */
                                       {"find", find_by_key},
                                       {"cancel", cancel_by_key},
                                       {"remaining", twl_remaining},
                                       {"info", twl_info},
                                       {"shorten", twl_shorten},
                                       /* The group as a whole */
                                       {"clear", twl_clear_timers},
                                       {"pause", pause_group},
                                       {"resume", resume_group},
                                       {"speed", group_speed},
                                       {"move", move_group},
                                       {"count", twl_count},
                                       {"list", twl_list},
                                       {"when", twl_when},
                                       {"busy", twl_busy},
                                       {"save", twl_save_group},
                                       {"restore", twl_restore_group},
                                       {"__close", close_group},
                                       {NULL, NULL}};

const luaL_Reg *twl_group_calls(void) { return group_calls; }
