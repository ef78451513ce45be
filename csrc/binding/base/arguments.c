/* Checks of arguments and options. Each returns a value in range, or raises and names the cause. */
#include <float.h>
#include <string.h>

#include "base.h"

enum { MAX_CALL_CHAIN = 15 };

#define MAX_DELAY_MS ((double)TW_MAX_DELAY / 1e6)
#define MAX_CLOCK_SPEED 1e6
#define DOT_NOT_COLON "call the module's functions with a dot, not a colon"

/* ---- Raising ---- */

int twl_refuse(lua_State *L, twl_value value, const char *reason) {
  if (value.option)
    reason = lua_pushfstring(L, "option '%s': %s", value.option, reason);
  if (!value.function)
    return luaL_argerror(L, value.argument, reason);
  luaL_where(L, 2);
  lua_pushfstring(L, "bad argument #%d to '%s' (%s)", value.argument, value.function, reason);
  lua_concat(L, 2);
  return lua_error(L);
}

static bool is_module(lua_State *L, int index) {
  if (lua_type(L, index) != LUA_TTABLE)
    return false;
  lua_getfield(L, LUA_REGISTRYINDEX, TWL_CORE_TABLE);
  lua_getfield(L, -1, "timer");
  bool same = lua_rawequal(L, index, -1);
  lua_pop(L, 2);
  return same;
}

/* Not luaL_argerror, which in some versions drops the reason for a method's first argument. */
void twl_refuse_colon(lua_State *L) {
  lua_Debug call;
  if (is_module(L, 1) && lua_getstack(L, 0, &call) && lua_getinfo(L, "n", &call))
    luaL_error(L, "bad argument #1 to '%s' (" DOT_NOT_COLON ")", call.name ? call.name : "?");
}

int twl_refuse_type(lua_State *L, twl_value value, const char *expected) {
  if (value.function && is_module(L, 1))
    twl_refuse(L, value, DOT_NOT_COLON);
  twl_refuse_colon(L);
  const char *actual = luaL_typename(L, value.index);
  return twl_refuse(L, value, lua_pushfstring(L, "%s expected, got %s", expected, actual));
}

int twl_raise(lua_State *L, tw_status status) {
  if (status == TW_LIMIT)
    return luaL_error(L, "too many timers in one scheduler");
  if (status == TW_CLOSED)
    return luaL_error(L, "the scheduler is closed");
  lua_pushliteral(L, "not enough memory");
  return lua_error(L);
}

TW_HOT int twl_return_status(lua_State *L, tw_status status) {
  if (status > TW_NONE)
    return twl_raise(L, status);
  lua_pushboolean(L, status == TW_OK);
  return 1;
}

/* ---- Numbers ---- */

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

bool twl_is_endless(lua_State *L, int index) { return lua_tonumber(L, index) > DBL_MAX; }

int64_t twl_check_integer(lua_State *L, twl_value value) {
  int64_t integer = 0;
  twl_check_number(L, value);
  if (!twl_to_integer(L, value.index, &integer))
    twl_refuse(L, value, "number has no integer representation");
  return integer;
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

/* `ms` is 0 to TW_MAX_TIME. The fraction is scaled apart, because a double cannot hold years
 * of nanoseconds. */
static TW_HOT tw_time floor_ns(double ms) {
  int64_t whole = (int64_t)ms;
  return (tw_time)whole * TW_MILLISECOND + (tw_time)(int64_t)((ms - (double)whole) * 1e6);
}

/* Text with a digit in it (0xBC is part of each full-width one) was probably meant as a
 * duration. */
double twl_check_ms(lua_State *L, twl_value value) {
  int type = lua_type(L, value.index);
  double ms = lua_tonumber(L, value.index);
  if (type == LUA_TNUMBER && isfinite(ms))
    return ms;
  if (type == LUA_TSTRING && !lua_isnumber(L, value.index) &&
      strpbrk(lua_tostring(L, value.index), "0123456789\xBC"))
    twl_refuse(L, value,
               "number expected, got string; for text such as \"15m\", use "
               "require(\"timer.calendar\").duration(text)");
  return twl_check_number(L, value);
}

static TW_HOT tw_time scaled(const twl_scheduler *scheduler, double ms) {
  return twl_fps(scheduler) ? twl_frames_of(twl_fps(scheduler), ms) : floor_ns(ms);
}

TW_COLD tw_time twl_check_any_delay(lua_State *L, const twl_scheduler *scheduler, twl_value value) {
  double ms = twl_check_ms(L, value);
  if (ms > MAX_DELAY_MS)
    twl_refuse(L, value, "delay is past the limit of 100 years");
  return ms > 0 ? scaled(scheduler, ms) : 0;
}

tw_time twl_check_period(lua_State *L, const twl_scheduler *scheduler, twl_value value) {
  double ms = twl_check_ms(L, value);
  if (ms < 1)
    twl_refuse(L, value, "period is under 1 ms");
  if (ms > MAX_DELAY_MS)
    twl_refuse(L, value, "period is past the limit of 100 years");
  return scaled(scheduler, ms);
}

/* `ms` is 0 to TW_MAX_TIME. */
static tw_time ceiling_ns(double ms) {
  tw_time whole = floor_ns(ms);
  double fraction = (ms - (double)(int64_t)ms) * 1e6;
  return whole + (fraction > (double)(int64_t)fraction);
}

tw_time twl_check_span(lua_State *L, const twl_scheduler *scheduler, twl_value value) {
  double ms = twl_check_ms(L, value);
  if (ms < 0)
    twl_refuse(L, value, "time is negative");
  tw_time most = twl_fps(scheduler) ? TW_MAX_TIME / 1000 * twl_fps(scheduler) : TW_MAX_TIME;
  tw_time span = ms > (double)TW_MAX_TIME / 1e6 ? TW_NEVER
                 : twl_fps(scheduler)           ? scaled(scheduler, ms)
                                                : ceiling_ns(ms);
  if (span > most || (scheduler && twl_read_clock(scheduler) > most - span))
    twl_refuse(L, value, "the clock would pass its limit of 250 years");
  return span;
}

double twl_check_clock_speed(lua_State *L, twl_value value) {
  double speed = twl_check_number(L, value);
  if (speed < 0)
    twl_refuse(L, value, "speed is negative");
  if (speed > MAX_CLOCK_SPEED)
    twl_refuse(L, value, "speed is past the limit of 1000000");
  return speed;
}

static TW_COLD tw_time check_unusual_delay(lua_State *L, const twl_scheduler *scheduler,
                                           int index) {
  return twl_check_any_delay(L, scheduler, twl_argument(index));
}

TW_HOT tw_time twl_check_delay(lua_State *L, const twl_scheduler *scheduler, int index) {
#if LUA_VERSION_NUM >= 503 /* where an integer is much quicker to read as one */
  uint64_t whole = (uint64_t)lua_tointeger(L, index);
  if (whole - 1 < TW_MAX_DELAY / TW_MILLISECOND && !scheduler->game_time)
    return whole * TW_MILLISECOND;
#endif
  double ms = lua_tonumber(L, index);
  return ms > 0 && ms <= MAX_DELAY_MS && !scheduler->game_time
             ? floor_ns(ms)
             : check_unusual_delay(L, scheduler, index);
}

static TW_COLD tw_id check_unusual_id(lua_State *L, int index) {
  return lua_toboolean(L, index) ? (tw_id)twl_check_integer(L, twl_argument(index)) : 0;
}

TW_HOT tw_id twl_check_id(lua_State *L, int index) {
  int64_t id;
  return twl_to_integer(L, index, &id) ? (tw_id)id : check_unusual_id(L, index);
}

double twl_check_seconds(lua_State *L, twl_value value) {
  double seconds = twl_check_number(L, value);
  if (seconds >= (double)(TW_MAX_DATE + 1) / 1e6)
    twl_refuse(L, value, "past the year 9999; wall time is in seconds, not milliseconds");
  return seconds;
}

/* Text is replaced by its seconds. */
tw_date twl_check_date(lua_State *L, int index) {
  if (lua_type(L, index) == LUA_TSTRING) {
    twl_ask_lua(L, TWL_LUA_WALL_TIME, twl_push_copies(L, index, index), 1, index);
    lua_replace(L, index);
  }
  return twl_date_of(twl_check_seconds(L, twl_argument(index)));
}

/* ---- Other values ---- */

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

TW_COLD bool twl_is_callable(lua_State *L, int index) {
  if (lua_isnone(L, index))
    return false;
  lua_pushvalue(L, index);
  bool is_callable = twl_find_function(L);
  lua_pop(L, 1);
  return is_callable;
}

void twl_check_callable(lua_State *L, int index) {
  if (!twl_is_callable(L, index))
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

void twl_check_name(lua_State *L, twl_value value) {
  if (lua_type(L, value.index) != LUA_TSTRING)
    twl_refuse_type(L, value, "string");
  if (lua_rawlen(L, value.index) > TWL_MAX_NAME)
    twl_refuse(L, value, lua_pushfstring(L, "longer than the limit of %d bytes", TWL_MAX_NAME));
}

/* ---- Tables of options ---- */

/* The position in `names` of the key below the top of the stack; or that of their closing NULL. */
static int find_option(lua_State *L, const char *const names[]) {
  size_t length = 0;
  const char *key = lua_type(L, -2) == LUA_TSTRING ? lua_tolstring(L, -2, &length) : "";
  int which = 0;
  while (names[which] && (strcmp(names[which], key) != 0 || strlen(key) != length))
    which++;
  return which;
}

int twl_find_options(lua_State *L, int table, const char *const names[], twl_value given[],
                     const char *hint) {
  if (!lua_istable(L, table))
    twl_refuse_type(L, twl_argument(table), "table");
  if (lua_getmetatable(L, table))
    luaL_argerror(L, table, lua_pushfstring(L, "options must be a plain table%s", hint));
  int count = 0;
  bool has_others = false;
  for (lua_pushnil(L); lua_next(L, table); count++) {
    int which = find_option(L, names);
    has_others |= !names[which];
    if (names[which] && lua_toboolean(L, -1)) {
      lua_insert(L, -2);
      given[which] = (twl_value){lua_gettop(L) - 1, table, names[which], NULL};
    } else {
      lua_pop(L, 1);
    }
  }
  return has_others ? TWL_OTHER_OPTIONS : count;
}

void twl_read_options(lua_State *L, int table, const char *const names[], twl_value given[]) {
  if (twl_find_options(L, table, names, given, "") != TWL_OTHER_OPTIONS)
    return;
  for (lua_pushnil(L); lua_next(L, table) && names[find_option(L, names)];)
    lua_pop(L, 1);
  lua_pushliteral(L, "option");
  lua_pushvalue(L, -3);
  twl_call_lua(L, TWL_LUA_UNKNOWN, 2, 1);
  luaL_argerror(L, table, lua_tostring(L, -1));
}
