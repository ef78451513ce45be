/* The class of cooldowns, which run on the time of a scheduler or of a group. */
#include "api.h"

/* Its `full_at` counts from the mark, so the core's cooldown is always asked about time 0. */
typedef struct cooldown_object {
  twl_scheduler *scheduler;
  const tw_group *group; /* kept alive by TWL_LINK_FIELD, or NULL */
  tw_mark mark;
  tw_cooldown cooldown;
} cooldown_object;

static tw_cooldown *bring_up_to_now(cooldown_object *object) {
  tw_time elapsed =
      tw_group_elapsed(object->group, twl_read_clock(object->scheduler), &object->mark);
  object->cooldown.full_at = tw_cooldown_debt(&object->cooldown, elapsed);
  return &object->cooldown;
}

/* The arguments (ms [, charges]), of which `period` is the first. */
static tw_cooldown check_rate(lua_State *L, int period, uint64_t usual_charges) {
  tw_cooldown rate = {.period = twl_check_period(L, twl_argument(period)),
                      .charges = usual_charges};
  twl_value charges = twl_argument(period + 1);
  if (!lua_isnoneornil(L, charges.index))
    rate.charges = (uint64_t)twl_check_range(L, charges, 1, UINT32_MAX);
  if (rate.charges > TW_MAX_DELAY / rate.period)
    twl_refuse(L, charges, "refilling all charges is past the limit of 100 years");
  return rate;
}

int twl_new_cooldown(lua_State *L) {
  twl_self self = twl_check_self(L);
  tw_cooldown rate = check_rate(L, self.first, 1);
  self = twl_with_roots(L, self);
  cooldown_object *object =
      twl_new_object(L, sizeof *object, self.roots, self.group ? TWL_LINK_FIELD : 1);
  *object = (cooldown_object){.scheduler = self.scheduler, .group = self.group, .cooldown = rate};
  bring_up_to_now(object);
  twl_set_class(L, self.scheduler->state, TWL_COOLDOWN_CLASS);
  if (self.group) {
    lua_pushvalue(L, 1);
    twl_set_field(L, lua_gettop(L) - 1, TWL_LINK_FIELD);
  }
  return 1;
}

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
  tw_cooldown rate = check_rate(L, 2, cooldown->charges);
  tw_cooldown_change(cooldown, 0, rate.period, rate.charges);
  return 0;
}

const luaL_Reg *twl_cooldown_calls(void) {
  static const luaL_Reg calls[] = {{"try", try_to_spend},
                                   {"remaining", cooldown_remaining},
                                   {"charges", cooldown_charges},
                                   {"reset", refill_cooldown},
                                   {"debt", cooldown_debt},
                                   {"set", change_cooldown},
                                   {NULL, NULL}};
  return calls;
}
