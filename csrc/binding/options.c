#include "options.h"

#include "arguments.h"
#include "store.h"

#define ARGUMENT_HINT "; the callback's arguments go after 'cyclic': add(ms, fn, false, ...)"

enum { EVERY, TIMES, CATCHUP, NAME };
static const char *const names[] = {"every", "times", "catchup", "name", NULL};

static void read_option(lua_State *L, twl_value value, int which, void *target) {
  tw_options *options = target;
  if (which == EVERY) {
    options->period = twl_check_period(L, value);
  } else if (which == TIMES) {
    options->times = (uint32_t)twl_check_range(L, value, 1, UINT32_MAX);
  } else if (which == CATCHUP) {
    options->catchup = twl_check_boolean(L, value);
  } else {
    options->tag |= TWL_NAMED;
  }
}

static void replace_by_name(lua_State *L, int index) {
  lua_getfield(L, index, names[NAME]);
  twl_value name = {lua_gettop(L), index, names[NAME]};
  if (lua_type(L, -1) != LUA_TSTRING)
    twl_refuse_type(L, name, "string");
  if (lua_rawlen(L, -1) > TWL_MAX_NAME)
    twl_refuse(L, name, "longer than the limit of 1000 bytes");
  lua_replace(L, index);
}

static void read_table(lua_State *L, int index, const char *hint, tw_options *options) {
  if (twl_read_options(L, index, names, hint, read_option, options) == 0)
    luaL_argerror(L, index, lua_pushfstring(L, "the table of options is empty%s", hint));
  if (options->tag & TWL_NAMED)
    replace_by_name(L, index);
}

void twl_read_cyclic(lua_State *L, int index, tw_options *options) {
  if (!lua_toboolean(L, index))
    return;
  bool every_delay = lua_isboolean(L, index);
  if (lua_istable(L, index))
    read_table(L, index, ARGUMENT_HINT, options);
  else if (!every_delay)
    luaL_argerror(L, index,
                  lua_pushfstring(L, "boolean or table of options expected, got %s" ARGUMENT_HINT,
                                  luaL_typename(L, index)));
  if (every_delay || twl_lacks_period(options))
    options->period = twl_check_period(L, twl_argument(index - 2));
}

void twl_read_change(lua_State *L, int index, tw_options *change) {
  if (lua_istable(L, index))
    read_table(L, index, "", change);
  else if (lua_isnumber(L, index))
    change->period = twl_check_period(L, twl_argument(index));
  else
    twl_refuse_type(L, twl_argument(index), "period or table of options");
}
