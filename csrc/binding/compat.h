/* The parts of Lua's C API that differ between versions. The binding is written for 5.4, which 5.5
 * matches; this file makes up for what 5.3, 5.1 and LuaJIT lack. */
#ifndef TWL_COMPAT_H
#define TWL_COMPAT_H

#include <lauxlib.h>
#include <lua.h>

#include "../core/compiler.h"
#include "../core/tickwheel.h"

/* The registry's key for the table that `require "timer.core"` returns. */
#define TWL_SHARED "tickwheel"

#if LUA_VERSION_NUM == 502
#error "Lua 5.2 is not supported"
#endif

/* ---- Calls that 5.1 does not have, or has in an older form ---- */

#if LUA_VERSION_NUM == 501

#ifndef LUA_OK
#define LUA_OK 0
#endif
#define lua_rawlen lua_objlen
#define lua_rawgeti(L, table, key) (lua_rawgeti(L, table, key), twl_top_type(L))
#define luaL_setmetatable(L, name) (luaL_getmetatable(L, name), (void)lua_setmetatable(L, -2))
#define luaL_setfuncs twl_set_functions
#define luaL_testudata twl_test_userdata
#define luaL_traceback(L, thread, message, level) twl_traceback(L, level)

static inline int twl_top_type(lua_State *L) { return lua_type(L, -1); }

static inline void twl_set_functions(lua_State *L, const luaL_Reg *calls, int upvalues) {
  for (; calls->name; calls++) {
    for (int copied = 0; copied < upvalues; copied++)
      lua_pushvalue(L, -upvalues);
    lua_pushcclosure(L, calls->func, upvalues);
    lua_setfield(L, -upvalues - 2, calls->name);
  }
  lua_pop(L, upvalues);
}

static inline void *twl_test_userdata(lua_State *L, int index, const char *name) {
  if (!lua_getmetatable(L, index))
    return NULL;
  luaL_getmetatable(L, name);
  bool matches = lua_rawequal(L, -1, -2);
  lua_pop(L, 2);
  return matches ? lua_touserdata(L, index) : NULL;
}

/* Raises if the debug library is not loaded. */
static inline void twl_traceback(lua_State *L, int level) {
  lua_getglobal(L, "debug");
  lua_getfield(L, -1, "traceback");
  lua_pushliteral(L, "");
  lua_pushinteger(L, level + 1);
  lua_call(L, 2, 1);
  lua_pushstring(L, luaL_checkstring(L, -1) + 1); /* without the newline after the message */
}

#endif

/* ---- Integers. All that the binding pushes are within 2^53. ---- */

#if LUA_VERSION_NUM >= 503

static inline void twl_push_integer(lua_State *L, uint64_t value) {
  lua_pushinteger(L, (lua_Integer)value);
}

static inline bool twl_to_integer(lua_State *L, int index, int64_t *value) {
  int converted;
  *value = lua_tointegerx(L, index, &converted);
  return converted;
}

#else

static inline void twl_push_integer(lua_State *L, uint64_t value) {
  lua_pushnumber(L, (lua_Number)value);
}

static inline bool twl_to_integer(lua_State *L, int index, int64_t *value) {
  double number = lua_tonumber(L, index);
  *value = number >= -0x1p63 && number < 0x1p63 ? (int64_t)number : 0;
  return (double)*value == number && lua_isnumber(L, index);
}

#endif

/* Whole values become integers, so that they print without ".0". `value` is not negative. */
static inline void twl_push_number(lua_State *L, double value) {
  if (value == (double)(int64_t)value)
    twl_push_integer(L, (uint64_t)value);
  else
    lua_pushnumber(L, value);
}

/* ---- An object is a userdata that keeps one table alive. ---- */

#if LUA_VERSION_NUM >= 503

static inline void twl_get_table(lua_State *L, int object) { lua_getuservalue(L, object); }
static inline void twl_set_table(lua_State *L, int object) { lua_setuservalue(L, object); }

/* From a finalizer: asks for it to be called again, at a later collection. */
static inline void twl_finalize_again(lua_State *L, int object) {
  lua_getmetatable(L, object);
  lua_setmetatable(L, object);
}

#else

static inline void twl_get_table(lua_State *L, int object) { lua_getfenv(L, object); }
static inline void twl_set_table(lua_State *L, int object) { lua_setfenv(L, object); }

/* See timer/compat.lua. */
static inline void twl_finalize_again(lua_State *L, int object) {
  lua_getfield(L, LUA_REGISTRYINDEX, TWL_SHARED);
  lua_getfield(L, -1, "finalize_again");
  lua_pushvalue(L, object);
  luaL_getmetafield(L, object, "__gc");
  lua_call(L, 2, 0);
}

#endif

/* ---- A page is a fixed array of Lua values; storing into it never allocates. ---- */

#if LUA_VERSION_NUM >= 504

/* User values are faster than a table's entries, because a store does not read the old value. */
enum { TWL_PAGE_TYPE = LUA_TUSERDATA };

static inline void twl_new_page(lua_State *L, int size) { lua_newuserdatauv(L, 0, size); }
static inline void twl_page_get(lua_State *L, int page, int at) { lua_getiuservalue(L, page, at); }
static inline void twl_page_set(lua_State *L, int page, int at) { lua_setiuservalue(L, page, at); }

#else

enum { TWL_PAGE_TYPE = LUA_TTABLE };

static inline void twl_new_page(lua_State *L, int size) { lua_createtable(L, size, 0); }
static inline void twl_page_get(lua_State *L, int page, int at) { lua_rawgeti(L, page, at); }
static inline void twl_page_set(lua_State *L, int page, int at) { lua_rawseti(L, page, at); }

#endif

/* A guess at where the values of the page on top of the stack are, or 0: Lua keeps user values just
 * before the memory block. It is only ever prefetched, so a wrong guess costs only speed. */
static inline uintptr_t twl_page_address(lua_State *L, size_t bytes) {
  uintptr_t block = (uintptr_t)lua_touserdata(L, -1);
  return block ? block - bytes : 0;
}

#endif
