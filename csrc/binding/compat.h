/* The parts of Lua's C API that differ between versions. */
#ifndef TWL_COMPAT_H
#define TWL_COMPAT_H

#include <lauxlib.h>
#include <lua.h>

#include "../core/compiler.h"
#include "../core/tickwheel.h"

static inline void twl_push_integer(lua_State *L, uint64_t value) {
  lua_pushinteger(L, (lua_Integer)value);
}

/* Whole values become integers, so that they print without ".0". `value` is within 2^53. */
static inline void twl_push_number(lua_State *L, double value) {
  if (value == (double)(int64_t)value)
    lua_pushinteger(L, (lua_Integer)value);
  else
    lua_pushnumber(L, value);
}

static inline bool twl_to_integer(lua_State *L, int index, int64_t *value) {
  int converted;
  *value = lua_tointegerx(L, index, &converted);
  return converted;
}

/* An object is a userdata that keeps one table alive. */
static inline void *twl_new_object(lua_State *L, size_t size) {
  return lua_newuserdatauv(L, size, 1);
}

static inline void twl_get_table(lua_State *L, int object) { lua_getiuservalue(L, object, 1); }
static inline void twl_set_table(lua_State *L, int object) { lua_setiuservalue(L, object, 1); }

/* From a finalizer: asks for it to be called again, at a later collection. */
static inline void twl_finalize_again(lua_State *L, int object) {
  lua_getmetatable(L, object);
  lua_setmetatable(L, object);
}

/* A page is a fixed array of Lua values; storing into it never allocates. User values are faster
 * than a table's entries, because a store does not first read the old value. */
enum { TWL_PAGE_TYPE = LUA_TUSERDATA };

static inline void twl_new_page(lua_State *L, int size) { lua_newuserdatauv(L, 0, size); }

/* A guess at where the values of the page on top of the stack are, or 0: Lua keeps user values just
 * before the memory block. It is only ever prefetched, so a wrong guess costs only speed. */
static inline uintptr_t twl_page_address(lua_State *L, size_t bytes) {
  return (uintptr_t)lua_touserdata(L, -1) - bytes;
}

static inline void twl_page_get(lua_State *L, int page, int position) {
  lua_getiuservalue(L, page, position);
}

static inline void twl_page_set(lua_State *L, int page, int position) {
  lua_setiuservalue(L, page, position);
}

#endif
