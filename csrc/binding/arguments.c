#include "arguments.h"

#include <float.h>
#include <string.h>

#include "scheduler.h"

enum { MAX_CALL_CHAIN = 15 };

int twl_refuse(lua_State *L, twl_value value, const char *reason) {
  if (value.option)
    reason = lua_pushfstring(L, "option '%s': %s", value.option, reason);
  return luaL_argerror(L, value.argument, reason);
}

int twl_refuse_type(lua_State *L, twl_value value, const char *expected) {
  twl_refuse_colon(L);
  const char *actual = luaL_typename(L, value.index);
  return twl_refuse(L, value, lua_pushfstring(L, "%s expected, got %s", expected, actual));
}

double twl_check_number(lua_State *L, twl_value value) {
  if (!lua_isnumber(L, value.index))
    twl_refuse_type(L, value, "number");
  double number = lua_tonumber(L, value.index);
  if (number > DBL_MAX || number < -DBL_MAX)
    twl_refuse(L, value, "number is infinite");
  if (!(number <= DBL_MAX))
    twl_refuse(L, value, "number is NaN");
  return number;
}

int64_t twl_check_integer(lua_State *L, twl_value value) {
  int64_t integer = 0;
  twl_check_number(L, value);
  if (!twl_to_integer(L, value.index, &integer))
    twl_refuse(L, value, "number has no integer representation");
  return integer;
}

double twl_check_speed(lua_State *L, twl_value value) {
  double speed = twl_check_number(L, value);
  if (speed < 0)
    twl_refuse(L, value, "speed is negative");
  if (speed > TWL_MAX_SPEED)
    twl_refuse(L, value, "speed is past the limit of 1000000");
  return speed;
}

int64_t twl_check_range(lua_State *L, twl_value value, int64_t least, int64_t most) {
  int64_t integer = twl_check_integer(L, value);
  if (integer < least)
    twl_refuse(L, value, lua_pushfstring(L, "must be at least %d", (int)least));
  if (integer > most) {
    twl_push_integer(L, (uint64_t)most);
    twl_refuse(L, value, lua_pushfstring(L, "past the limit of %s", lua_tostring(L, -1)));
  }
  return integer;
}

bool twl_check_boolean(lua_State *L, twl_value value) {
  if (!lua_isboolean(L, value.index))
    twl_refuse_type(L, value, "boolean");
  return lua_toboolean(L, value.index);
}

bool twl_find_function(lua_State *L) {
  for (int depth = 0; depth < MAX_CALL_CHAIN && !lua_isfunction(L, -1); depth++)
    if (luaL_getmetafield(L, -1, "__call"))
      lua_remove(L, -2);
  return lua_isfunction(L, -1);
}

void twl_check_callable(lua_State *L, int index) {
  if (!lua_isnone(L, index)) {
    lua_pushvalue(L, index);
    bool callable = twl_find_function(L);
    lua_pop(L, 1);
    if (callable)
      return;
  }
  twl_refuse_type(L, twl_argument(index), "function or callable value");
}

bool twl_optional_callable(lua_State *L, int index) {
  lua_settop(L, index);
  bool given = !lua_isnil(L, index);
  if (given) {
    twl_check_callable(L, index);
  } else {
    lua_pop(L, 1);
    lua_pushboolean(L, false);
  }
  return given;
}

bool twl_is_text(lua_State *L, int index, const char *text) {
  return lua_type(L, index) == LUA_TSTRING && lua_rawlen(L, index) == strlen(text) &&
         strcmp(lua_tostring(L, index), text) == 0;
}

tw_time twl_check_any_delay(lua_State *L, twl_value value) {
  double ms = twl_check_number(L, value);
  if (ms > TWL_MAX_DELAY_MS)
    twl_refuse(L, value, "delay is past the limit of 100 years");
  return ms > 0 ? twl_floor_ns(ms) : 0;
}

tw_time twl_check_period(lua_State *L, twl_value value) {
  double ms = twl_check_number(L, value);
  if (ms < 1)
    twl_refuse(L, value, "period is under 1 ms");
  if (ms > TWL_MAX_DELAY_MS)
    twl_refuse(L, value, "period is past the limit of 100 years");
  return twl_floor_ns(ms);
}

/* `ms` is 0 to TW_MAX_TIME. */
static tw_time ceiling_ns(double ms) {
  tw_time floor = twl_floor_ns(ms);
  double fraction = (ms - (double)(int64_t)ms) * 1e6;
  return floor + (fraction > (double)(int64_t)fraction);
}

tw_time twl_check_span(lua_State *L, twl_value value, tw_time most) {
  double ms = twl_check_number(L, value);
  if (ms < 0)
    twl_refuse(L, value, "time is negative");
  if (ms > (double)TW_MAX_TIME / 1e6 || ceiling_ns(ms) > most)
    twl_refuse(L, value, "the clock would pass its limit of 250 years");
  return ceiling_ns(ms);
}

/* The position in `names` of the key below the top of the stack. */
static int find_option(lua_State *L, int index, const char *const names[], const char *hint) {
  if (lua_type(L, -2) != LUA_TSTRING)
    luaL_argerror(L, index,
                  lua_pushfstring(L, "unknown option (a %s key)%s", luaL_typename(L, -2), hint));
  size_t length;
  const char *key = lua_tolstring(L, -2, &length);
  for (int which = 0; names[which]; which++)
    if (twl_is_text(L, -2, names[which]))
      return which;
  lua_pushlstring(L, key, length < 40 ? length : 40);
  return luaL_argerror(L, index,
                       lua_pushfstring(L, "unknown option '%s'%s", lua_tostring(L, -1), hint));
}

int twl_read_options(lua_State *L, int index, const char *const names[], const char *hint,
                     twl_option_reader *read, void *target) {
  if (!lua_istable(L, index))
    twl_refuse_type(L, twl_argument(index), "table");
  if (lua_getmetatable(L, index))
    luaL_argerror(L, index, lua_pushfstring(L, "options must be a plain table%s", hint));
  int count = 0;
  for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1), count++) {
    int which = find_option(L, index, names, hint);
    if (lua_toboolean(L, -1))
      read(L, (twl_value){lua_gettop(L), index, names[which]}, which, target);
  }
  return count;
}
