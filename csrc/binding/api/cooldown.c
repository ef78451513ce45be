/* The class of cooldowns, which run on the time of a scheduler or of a group. */
#include "api.h"

static tw_cooldown check_rate(lua_State *L, const twl_scheduler *scheduler, int period,
                              uint64_t usual_charges) {
  tw_cooldown rate = {.period = twl_check_period(L, scheduler, twl_argument(period)),
                      .charges = usual_charges};
  twl_value charges = twl_argument(period + 1);
  if (!lua_isnoneornil(L, charges.index))
    rate.charges = (uint64_t)twl_check_range(L, charges, 1, UINT32_MAX);
  if (rate.charges > TW_MAX_DELAY / twl_check_period(L, NULL, twl_argument(period)))
    twl_refuse(L, charges, "refilling all charges is past the limit of 100 years");
  return rate;
}

void twl_push_cooldown(lua_State *L, twl_self self, int period) {
  tw_cooldown rate = check_rate(L, self.scheduler, period, 1);
  self = twl_with_roots(L, self);
  twl_cooldown *object =
      twl_new_object(L, sizeof *object, self.roots, self.group ? TWL_LINK_FIELD : 1);
  *object = (twl_cooldown){.scheduler = self.scheduler,
                           .group = self.group,
                           .mark = tw_group_time(self.group, twl_read_clock(self.scheduler)),
                           .charges = rate,
                           .made_period = rate.period,
                           .made_charges = (uint32_t)rate.charges};
  twl_set_class(L, self.scheduler->state, TWL_COOLDOWN_CLASS);
  if (self.group) {
    lua_pushvalue(L, 1);
    twl_set_field(L, lua_gettop(L) - 1, TWL_LINK_FIELD);
  }
}

/* One with no key cannot be saved, so its group notes where it was made: see timer/unkeyed.lua. */
int twl_new_cooldown(lua_State *L) {
  twl_self self = twl_check_self(L);
  twl_check_keeping(L, self, "unkeyed cooldown");
  twl_push_cooldown(L, self, self.first);
  if (self.group) {
    lua_pushvalue(L, 1);
    luaL_where(L, 1);
    twl_call_lua(L, TWL_LUA_NOTE_COOLDOWN, 2, 0);
  }
  return 1;
}

static tw_cooldown *charges_of(twl_cooldown *object) {
  double fraction;
  return twl_update_cooldown(object, twl_read_clock(object->scheduler), &fraction);
}

static tw_cooldown *charges_to_change(lua_State *L, twl_cooldown *object) {
  twl_check_change(L, object->scheduler, object->group);
  return charges_of(object);
}

void twl_change_cooldown(lua_State *L, twl_cooldown *object, int period) {
  tw_cooldown rate = check_rate(L, object->scheduler, period, object->charges.charges);
  if (rate.period != object->charges.period || rate.charges != object->charges.charges)
    tw_cooldown_change(charges_to_change(L, object), 0, rate.period, rate.charges);
}

static twl_cooldown *own_cooldown(lua_State *L) {
  twl_cooldown *object = twl_check_object(L, TWL_COOLDOWN_CLASS);
  twl_ask_game_time(L, object->scheduler);
  return object;
}

static twl_scheduler *own_scheduler(lua_State *L) {
  return ((twl_cooldown *)lua_touserdata(L, 1))->scheduler;
}

static tw_cooldown check_cooldown(lua_State *L) { return *charges_of(own_cooldown(L)); }

int twl_cooldown_try(lua_State *L) {
  tw_cooldown *charges = charges_to_change(L, own_cooldown(L));
  uint64_t count =
      lua_isnoneornil(L, 2) ? 1 : (uint64_t)twl_check_range(L, twl_argument(2), 1, INT64_MAX);
  twl_expect(L, count <= charges->charges, 2, "more charges than this cooldown can hold");
  tw_time wait = tw_cooldown_spend(charges, 0, count);
  lua_pushboolean(L, wait == 0);
  if (wait == 0)
    return 1;
  twl_push_time_left(L, own_scheduler(L), wait);
  return 2;
}

int twl_cooldown_remaining(lua_State *L) {
  tw_cooldown seen = check_cooldown(L);
  twl_push_time_left(L, own_scheduler(L), tw_cooldown_wait(&seen, 0));
  return 1;
}

/* In a lock-out, the first charge is more than a period away. */
int twl_cooldown_next_charge(lua_State *L) {
  tw_cooldown seen = check_cooldown(L);
  uint64_t held = tw_cooldown_charges(&seen, 0);
  if (held == seen.charges)
    lua_pushnil(L);
  else
    twl_push_time_left(L, own_scheduler(L), tw_cooldown_spend(&seen, 0, held + 1));
  return 1;
}

int twl_cooldown_charges(lua_State *L) {
  tw_cooldown seen = check_cooldown(L);
  twl_push_integer(L, tw_cooldown_charges(&seen, 0));
  return 1;
}

int twl_cooldown_reset(lua_State *L) {
  twl_cooldown *object = own_cooldown(L);
  twl_expect(L, lua_isnone(L, 2), 2, "no argument expected; debt(ms) sets the time left");
  charges_to_change(L, object)->full_at = 0;
  return 0;
}

int twl_cooldown_debt(lua_State *L) {
  tw_time debt = check_cooldown(L).full_at;
  if (!lua_isnoneornil(L, 2)) {
    debt = twl_check_any_delay(L, own_scheduler(L), twl_argument(2));
    charges_to_change(L, lua_touserdata(L, 1))->full_at = debt;
  }
  twl_push_time_left(L, own_scheduler(L), debt);
  return 1;
}

int twl_cooldown_set(lua_State *L) {
  twl_change_cooldown(L, own_cooldown(L), 2);
  return 0;
}
