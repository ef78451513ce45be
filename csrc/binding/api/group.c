/* The class of groups. A group lives in its userdata, keeps its parent alive, and has no
 * finalizer: the store keeps it alive while it has timers, and an empty one is in no list of the
 * core's. */
#include "api.h"

/* ---- Making ---- */

static bool has_parents_owner(lua_State *L, twl_self self) {
  if (!self.group || twl_is_marked(self.group, TWL_GROUP_OWN_OWNER))
    return false;
  bool has_owner = twl_push_owner(L, 1) > LUA_TNIL;
  lua_pop(L, 1);
  return has_owner;
}

/* Only a group whose owner can change needs to know its followers: see timer/unkeyed.lua. */
int twl_new_group(lua_State *L) {
  twl_self self = twl_check_self(L);
  twl_check_keeping(L, self, "unkeyed group");
  bool may_be_traded = has_parents_owner(L, self);
  twl_group *group = twl_push_new_group(L, self, false);
  if (may_be_traded && !twl_is_marked(twl_core_group(group), TWL_GROUP_OWN_OWNER)) {
    lua_pushvalue(L, -1);
    lua_pushvalue(L, 1);
    lua_pushboolean(L, true);
    twl_call_lua(L, self.scheduler->state, TWL_LUA_NOTE_FOLLOWER, 3, 0);
  }
  return 1;
}

static int spawn_in_group(lua_State *L) {
  twl_check_keeping(L, twl_check_self(L), "task");
  return twl_spawn(L);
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

static int list_keyed(lua_State *L) {
  twl_self self = twl_check_self(L);
  lua_settop(L, 1);
  twl_call_lua(L, self.scheduler->state, TWL_LUA_KEYED, 1, 2);
  return 2;
}

/* ---- Its own time ---- */

static int set_group_paused(lua_State *L, bool paused) {
  twl_self self = twl_check_self(L);
  twl_expect(L, lua_isnone(L, self.first), self.first,
             "no argument expected; one timer is paused and resumed through its scheduler");
  twl_check_change(L, self.scheduler, self.group);
  tw_status status;
  TWL_ATTEMPT(L, status,
              tw_group_set_paused(twl_core(self.scheduler), twl_read_clock(self.scheduler),
                                  self.group, paused));
  twl_check_alarm(L, self);
  return twl_return_status(L, status);
}

static int pause_group(lua_State *L) { return set_group_paused(L, true); }
static int resume_group(lua_State *L) { return set_group_paused(L, false); }

static int group_speed(lua_State *L) {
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

static const luaL_Reg group_calls[] = {/* Adding */
                                       {"add", twl_add_to_group},
                                       {"set", twl_set_in_group},
                                       {"at", twl_at},
                                       {"set_at", twl_set_at},
                                       {"cron", twl_cron},
                                       {"set_cron", twl_set_cron},
                                       {"spawn", spawn_in_group},
                                       {"group", twl_new_group},
                                       {"cooldown", twl_new_cooldown},
                                       {"set_group", twl_set_group},
                                       {"set_cooldown", twl_set_cooldown},
                                       {"transient", twl_transient},
                                       /* By key */
                                       {"find", find_by_key},
                                       {"cancel", twl_cancel_by_key},
                                       {"remaining", twl_remaining},
                                       {"info", twl_info},
                                       {"shorten", twl_shorten},
                                       /* The group as a whole */
                                       {"clear", twl_clear_timers},
                                       {"pause", pause_group},
                                       {"resume", resume_group},
                                       {"speed", group_speed},
                                       {"move", twl_move_group},
                                       {"count", twl_count},
                                       {"list", twl_list},
                                       {"parts", list_keyed},
                                       {"when", twl_when},
                                       {"busy", twl_busy},
                                       {"save", twl_save_group},
                                       {"restore", twl_restore_group},
                                       {"failures", twl_list_failures},
                                       {"__close", close_group},
                                       {NULL, NULL}};

const luaL_Reg *twl_group_calls(void) { return group_calls; }
