/* Checks of arguments and options. Each returns a value in range, or raises and names the cause. */
#ifndef TWL_ARGUMENTS_H
#define TWL_ARGUMENTS_H

#include "compat.h"

/* A value to check, and what to call it in an error. */
typedef struct twl_value {
  int index;
  int argument;
  const char *option; /* NULL for the argument itself */
} twl_value;

static inline twl_value twl_argument(int index) {
  return (twl_value){.index = index, .argument = index};
}

TW_API int twl_refuse(lua_State *L, twl_value value, const char *reason);
TW_API int twl_refuse_type(lua_State *L, twl_value value, const char *expected);

/* Finite; a numeric string counts. */
TW_API double twl_check_number(lua_State *L, twl_value value);
TW_API int64_t twl_check_integer(lua_State *L, twl_value value);
TW_API double twl_check_speed(lua_State *L, twl_value value);
TW_API int64_t twl_check_range(lua_State *L, twl_value value, int64_t least, int64_t most);
TW_API bool twl_check_boolean(lua_State *L, twl_value value);
TW_API void twl_check_callable(lua_State *L, int index);

/* For a last argument that is callable or nil. Leaves it on top of the stack, with false for nil.
 */
TW_API bool twl_optional_callable(lua_State *L, int index);

/* Follows `__call` from the value on top of the stack, and replaces it. False if no function is
 * there. */
TW_API bool twl_find_function(lua_State *L);

TW_API bool twl_is_text(lua_State *L, int index, const char *text);

/* Milliseconds as nanoseconds. Delays and periods round down, and spans that move a clock round up,
 * so that float error never makes a timer miss its millisecond. */
TW_API tw_time twl_check_any_delay(lua_State *L, twl_value value);
TW_API tw_time twl_check_period(lua_State *L, twl_value value);
TW_API tw_time twl_check_span(lua_State *L, twl_value value, tw_time most);

/* Is given each option that is not false; `which` is its position in the list of names. */
typedef void twl_option_reader(lua_State *L, twl_value value, int which, void *target);

/* Reads a table of options, and returns how many it has. `hint` follows the reason when the table
 * has no place here. */
TW_API int twl_read_options(lua_State *L, int index, const char *const names[], const char *hint,
                            twl_option_reader *read, void *target);

#define TWL_MAX_DELAY_MS ((double)TW_MAX_DELAY / 1e6)

/* `ms` is 0 to TW_MAX_TIME. The fraction is scaled apart, because a double cannot hold years
 * of nanoseconds. */
static inline tw_time twl_floor_ns(double ms) {
  int64_t whole = (int64_t)ms;
  return (tw_time)whole * TW_MILLISECOND + (tw_time)(int64_t)((ms - (double)whole) * 1e6);
}

TW_HOT tw_time twl_check_delay(lua_State *L, int index) {
  double ms = lua_tonumber(L, index);
  if (ms > 0 && ms <= TWL_MAX_DELAY_MS)
    return twl_floor_ns(ms);
  return twl_check_any_delay(L, twl_argument(index));
}

/* Nil and false give 0, which names no timer. */
TW_HOT tw_id twl_check_id(lua_State *L, int index) {
  int64_t id;
  if (twl_to_integer(L, index, &id))
    return (tw_id)id;
  return lua_toboolean(L, index) ? (tw_id)twl_check_integer(L, twl_argument(index)) : 0;
}

#endif
