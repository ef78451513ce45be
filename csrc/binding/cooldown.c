/* Cooldowns as Lua objects. They are in C because they need the clock's nanoseconds. */
#include "arguments.h"
#include "scheduler.h"

typedef struct handle {
  const twl_clock *clock;
  tw_cooldown cooldown;
} handle;

static int new_cooldown(lua_State *L) {
  twl_self self = twl_quick_self(L);
  tw_cooldown cooldown = {.period = twl_check_period(L, twl_argument(self.first)), .charges = 1};
  twl_value charges = twl_argument(self.first + 1);
  if (!lua_isnoneornil(L, charges.index))
    cooldown.charges = (uint64_t)twl_check_range(L, charges, 1, UINT32_MAX);
  if (cooldown.charges > TW_MAX_DELAY / cooldown.period)
    twl_refuse(L, charges, "refilling all charges is past the limit of 100 years");
  handle *made = twl_new_member(L, self.anchors, sizeof *made);
  *made = (handle){.clock = &self.scheduler->clock, .cooldown = cooldown};
  luaL_setmetatable(L, TWL_COOLDOWN);
  return 1;
}

static tw_cooldown *check_cooldown(lua_State *L, tw_time *now) {
  handle *self = twl_check_object(L, "cooldown");
  *now = twl_clock_read(self->clock);
  return &self->cooldown;
}

static int try_to_spend(lua_State *L) {
  tw_time now;
  tw_cooldown *cooldown = check_cooldown(L, &now);
  luaL_argcheck(L, lua_isnone(L, 2), 2, "no argument expected; each try spends one charge");
  tw_time wait = tw_cooldown_try(cooldown, now);
  lua_pushboolean(L, wait == 0);
  if (wait == 0)
    return 1;
  twl_push_integer(L, twl_ceiling_ms(wait));
  return 2;
}

static int remaining(lua_State *L) {
  tw_time now;
  const tw_cooldown *cooldown = check_cooldown(L, &now);
  twl_push_integer(L, twl_ceiling_ms(tw_cooldown_wait(cooldown, now)));
  return 1;
}

static int charges(lua_State *L) {
  tw_time now;
  const tw_cooldown *cooldown = check_cooldown(L, &now);
  twl_push_integer(L, tw_cooldown_charges(cooldown, now));
  return 1;
}

static int reset(lua_State *L) {
  tw_time now;
  tw_cooldown *cooldown = check_cooldown(L, &now);
  luaL_argcheck(L, lua_isnone(L, 2), 2, "no argument expected; debt(ms) sets the time left");
  cooldown->full_at = 0;
  return 0;
}

static int debt(lua_State *L) {
  tw_time now;
  tw_cooldown *cooldown = check_cooldown(L, &now);
  if (!lua_isnoneornil(L, 2)) {
    tw_time owed = twl_check_delay(L, 2);
    cooldown->full_at = owed ? now + owed : 0;
  }
  twl_push_integer(L, twl_ceiling_ms(tw_cooldown_debt(cooldown, now)));
  return 1;
}

const luaL_Reg twl_cooldown_makers[] = {{"cooldown", new_cooldown}, {NULL, NULL}};

const luaL_Reg twl_cooldown_calls[] = {
    {"try", try_to_spend}, {"remaining", remaining}, {"charges", charges},
    {"reset", reset},      {"debt", debt},           {NULL, NULL},
};
