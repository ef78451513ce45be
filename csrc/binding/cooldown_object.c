/* Cooldowns as Lua objects, on the time of a scheduler or of a group. */
#include "binding.h"

/* Its `full_at` counts from the mark, so the core's cooldown is always asked about time 0. */
typedef struct cooldown_object {
  twl_scheduler *scheduler;
  const tw_group *group; /* kept alive by TWL_PARENT_FIELD, or NULL */
  tw_mark mark;
  tw_cooldown cooldown;
} cooldown_object;

static tw_cooldown *bring_up_to_now(cooldown_object *object) {
  tw_time elapsed = tw_group_elapsed(object->group, twl_now(object->scheduler), &object->mark);
  object->cooldown.full_at = tw_cooldown_debt(&object->cooldown, elapsed);
  return &object->cooldown;
}

/* The arguments (ms [, charges]), of which `period` is the first. */
static tw_cooldown check_rate(lua_State *L, twl_value period, uint64_t usual_charges) {
  tw_cooldown rate = {.period = twl_check_period(L, period), .charges = usual_charges};
  twl_value charges = {.index = period.index + 1, .argument = period.argument + 1};
  if (!lua_isnoneornil(L, charges.index))
    rate.charges = (uint64_t)twl_check_range(L, charges, 1, UINT32_MAX);
  if (rate.charges > TW_MAX_DELAY / rate.period)
    twl_refuse(L, charges, "refilling all charges is past the limit of 100 years");
  return rate;
}

static int make_cooldown(lua_State *L, twl_self self) {
  tw_cooldown rate = check_rate(L, twl_nth(self, 0), 1);
  cooldown_object *object = twl_new_object(L, sizeof *object, self.anchors,
                                           self.group ? TWL_PARENT_FIELD : TWL_ANCHORS_FIELD);
  *object = (cooldown_object){.scheduler = self.scheduler, .group = self.group, .cooldown = rate};
  bring_up_to_now(object);
  luaL_setmetatable(L, TWL_COOLDOWN);
  if (self.group) {
    lua_pushvalue(L, 1);
    twl_set_field(L, lua_gettop(L) - 1, TWL_PARENT_FIELD);
  }
  return 1;
}

static int scheduler_cooldown(lua_State *L) { return make_cooldown(L, twl_quick_self(L)); }
static int group_cooldown(lua_State *L) { return make_cooldown(L, twl_check_group(L)); }

static tw_cooldown *check_cooldown(lua_State *L) {
  return bring_up_to_now(twl_check_object(L, "cooldown"));
}

static int try_to_spend(lua_State *L) {
  tw_cooldown *cooldown = check_cooldown(L);
  uint64_t count =
      lua_isnoneornil(L, 2) ? 1 : (uint64_t)twl_check_range(L, twl_argument(2), 1, INT64_MAX);
  luaL_argcheck(L, count <= cooldown->charges, 2, "more charges than this cooldown can hold");
  tw_time wait = tw_cooldown_spend(cooldown, 0, count);
  lua_pushboolean(L, wait == 0);
  if (wait == 0)
    return 1;
  twl_push_integer(L, twl_ceiling_ms(wait));
  return 2;
}

static int cooldown_remaining(lua_State *L) {
  twl_push_integer(L, twl_ceiling_ms(tw_cooldown_wait(check_cooldown(L), 0)));
  return 1;
}

static int cooldown_charges(lua_State *L) {
  twl_push_integer(L, tw_cooldown_charges(check_cooldown(L), 0));
  return 1;
}

static int refill_cooldown(lua_State *L) {
  tw_cooldown *cooldown = check_cooldown(L);
  luaL_argcheck(L, lua_isnone(L, 2), 2, "no argument expected; debt(ms) sets the time left");
  cooldown->full_at = 0;
  return 0;
}

static int cooldown_debt(lua_State *L) {
  tw_cooldown *cooldown = check_cooldown(L);
  if (!lua_isnoneornil(L, 2))
    cooldown->full_at = twl_check_any_delay(L, twl_argument(2));
  twl_push_integer(L, twl_ceiling_ms(tw_cooldown_debt(cooldown, 0)));
  return 1;
}

static int change_cooldown(lua_State *L) {
  tw_cooldown *cooldown = check_cooldown(L);
  tw_cooldown rate = check_rate(L, twl_argument(2), cooldown->charges);
  tw_cooldown_change(cooldown, 0, rate.period, rate.charges);
  return 0;
}

const luaL_Reg twl_cooldown_makers[] = {{"cooldown", scheduler_cooldown}, {NULL, NULL}};
const luaL_Reg twl_group_cooldown_calls[] = {{"cooldown", group_cooldown}, {NULL, NULL}};
const luaL_Reg twl_cooldown_calls[] = {{"try", try_to_spend},
                                       {"remaining", cooldown_remaining},
                                       {"charges", cooldown_charges},
                                       {"reset", refill_cooldown},
                                       {"debt", cooldown_debt},
                                       {"set", change_cooldown},
                                       {NULL, NULL}};
