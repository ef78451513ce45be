/* The class of cooldowns, which run on the time of a scheduler or of a group. */
#include "api.h"

tw_cooldown twl_check_rate(lua_State *L, int period, uint64_t usual_charges) {
  tw_cooldown rate = {.period = twl_check_period(L, twl_argument(period)),
                      .charges = usual_charges};
  twl_value charges = twl_argument(period + 1);
  if (!lua_isnoneornil(L, charges.index))
    rate.charges = (uint64_t)twl_check_range(L, charges, 1, UINT32_MAX);
  if (rate.charges > TW_MAX_DELAY / rate.period)
    twl_refuse(L, charges, "refilling all charges is past the limit of 100 years");
  return rate;
}

twl_cooldown *twl_push_cooldown(lua_State *L, twl_self self, tw_cooldown rate, bool has_key) {
  self = twl_with_roots(L, self);
  twl_cooldown *object = twl_new_object(L, sizeof *object + (has_key ? sizeof *object->past : 0),
                                        self.roots, self.group ? TWL_LINK_FIELD : 1);
  *object =
      (twl_cooldown){.scheduler = self.scheduler,
                     .group = self.group,
                     .present = {tw_group_time(self.group, twl_read_clock(self.scheduler)), rate}};
  twl_set_class(L, self.scheduler->state, TWL_COOLDOWN_CLASS);
  if (self.group) {
    lua_pushvalue(L, 1);
    twl_set_field(L, lua_gettop(L) - 1, TWL_LINK_FIELD);
  }
  return object;
}

int twl_new_cooldown(lua_State *L) {
  twl_self self = twl_check_self(L);
  twl_push_cooldown(L, self, twl_check_rate(L, self.first, 1), false);
  return 1;
}

void twl_change_cooldown(lua_State *L, twl_cooldown *object, int period) {
  double rest;
  tw_cooldown rate = twl_check_rate(L, period, twl_cooldown_seen(L, object, &rest).charges);
  tw_cooldown *cooldown = twl_cooldown_to_change(L, object, true, false);
  bool is_full_present =
      object->is_restoring && cooldown == &object->present.cooldown && cooldown->full_at == 0;
  if (is_full_present) /* the debt for added charges is the past's */
    *cooldown = rate;
  else
    tw_cooldown_change(cooldown, 0, rate.period, rate.charges);
}

static tw_cooldown check_cooldown(lua_State *L) {
  double rest;
  return twl_cooldown_seen(L, twl_check_object(L, "cooldown"), &rest);
}

static int try_to_spend(lua_State *L) {
  tw_cooldown seen = check_cooldown(L);
  uint64_t count =
      lua_isnoneornil(L, 2) ? 1 : (uint64_t)twl_check_range(L, twl_argument(2), 1, INT64_MAX);
  twl_expect(L, count <= seen.charges, 2, "more charges than this cooldown can hold");
  tw_time wait = tw_cooldown_spend(&seen, 0, count);
  lua_pushboolean(L, wait == 0);
  if (wait > 0) {
    twl_push_integer(L, twl_ceiling_ms(wait));
    return 2;
  }
  twl_cooldown *object = lua_touserdata(L, 1);
  tw_cooldown *own = object->is_restoring ? twl_cooldown_to_change(L, object, false, false)
                                          : &object->present.cooldown;
  own->full_at += count * seen.period;
  return 1;
}

static int cooldown_remaining(lua_State *L) {
  tw_cooldown seen = check_cooldown(L);
  twl_push_integer(L, twl_ceiling_ms(tw_cooldown_wait(&seen, 0)));
  return 1;
}

/* In a lock-out, the first charge is more than a period away. */
static int cooldown_next_charge(lua_State *L) {
  tw_cooldown seen = check_cooldown(L);
  uint64_t held = tw_cooldown_charges(&seen, 0);
  if (held == seen.charges)
    lua_pushnil(L);
  else
    twl_push_integer(L, twl_ceiling_ms(tw_cooldown_spend(&seen, 0, held + 1)));
  return 1;
}

static int cooldown_charges(lua_State *L) {
  tw_cooldown seen = check_cooldown(L);
  twl_push_integer(L, tw_cooldown_charges(&seen, 0));
  return 1;
}

static int refill_cooldown(lua_State *L) {
  twl_cooldown *object = twl_check_object(L, "cooldown");
  twl_expect(L, lua_isnone(L, 2), 2, "no argument expected; debt(ms) sets the time left");
  twl_cooldown_to_change(L, object, false, true)->full_at = 0;
  return 0;
}

static int cooldown_debt(lua_State *L) {
  tw_time debt = check_cooldown(L).full_at;
  if (!lua_isnoneornil(L, 2)) {
    debt = twl_check_any_delay(L, twl_argument(2));
    twl_cooldown_to_change(L, lua_touserdata(L, 1), false, true)->full_at = debt;
  }
  twl_push_integer(L, twl_ceiling_ms(debt));
  return 1;
}

static int change_cooldown(lua_State *L) {
  twl_change_cooldown(L, twl_check_object(L, "cooldown"), 2);
  return 0;
}

static const luaL_Reg cooldown_calls[] = {
    {"try", try_to_spend},         {"remaining", cooldown_remaining},
    {"charges", cooldown_charges}, {"next_charge", cooldown_next_charge},
    {"reset", refill_cooldown},    {"debt", cooldown_debt},
    {"set", change_cooldown},      {NULL, NULL}};

const luaL_Reg *twl_cooldown_calls(void) { return cooldown_calls; }
