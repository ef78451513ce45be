/* The parts of Lua's C API that differ between versions. The binding is written for 5.4, which 5.5
 * matches; this file makes up for what 5.3, 5.1 and LuaJIT lack. */
#ifndef TWL_VERSIONS_H
#define TWL_VERSIONS_H

#include <luaconf.h>

/* A hot call makes some twenty calls of Lua's. This saves each a jump through the linker's table.
 */
#if defined(__ELF__) && defined(__GNUC__) && !defined(__clang__)
#undef LUA_API
#define LUA_API extern __attribute__((noplt))
#endif

#include <lauxlib.h>
#include <lua.h>
#include <math.h>
#include <string.h>

#include "../../core/tickwheel_host.h"

#if LUA_VERSION_NUM == 502
#error "tickwheel does not support Lua 5.2: use 5.4, 5.5, 5.3, 5.1 or LuaJIT"
#endif
#if LUA_VERSION_NUM >= 503 && (LUA_MAXINTEGER < INT64_MAX || defined(LUA_REAL_FLOAT) ||            \
                               (defined(LUA_FLOAT_TYPE) && LUA_FLOAT_TYPE == LUA_FLOAT_FLOAT))
#error                                                                                             \
    "tickwheel needs a Lua with 64-bit numbers: a timer's id has 53 bits, which LUA_32BITS would cut"
#endif

/* ---- Calls that 5.1 does not have, or has in an older form ---- */

#if LUA_VERSION_NUM == 501

#ifndef LUA_OK
#define LUA_OK 0
#endif
#define lua_rawlen lua_objlen
#define lua_copy twl_copy
#define luaL_checkversion(L) ((void)(L))

/* `to` is not negative. */
static inline void twl_copy(lua_State *L, int from, int to) {
  lua_pushvalue(L, from);
  lua_replace(L, to);
}

#ifdef __GNUC__ /* so that the compiler drops the call where nobody reads the type */
extern int lua_type(lua_State *L, int index) __attribute__((pure)); /* NOLINT: declared again */
#endif

static inline int twl_top_type(lua_State *L) { return lua_type(L, -1); }

/* These four return the type of what they push. */
#define lua_rawgeti(L, table, key) (lua_rawgeti(L, table, key), twl_top_type(L))
#define lua_rawget(L, table) (lua_rawget(L, table), twl_top_type(L))
#define lua_gettable(L, table) (lua_gettable(L, table), twl_top_type(L))
#define lua_getfield(L, table, name) (lua_getfield(L, table, name), twl_top_type(L))

#endif

/* Fills in where a frame is, and its function's name. True if a tail call has made it. */
static inline bool twl_describe_frame(lua_State *thread, lua_Debug *frame) {
#if LUA_VERSION_NUM >= 503
  lua_getinfo(thread, "Slnt", frame);
  return frame->istailcall;
#else
  lua_getinfo(thread, "Sln", frame);
  return false;
#endif
}

/* ---- Integers. Those of 5.1 are exact up to 2^53. ---- */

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

/* For a number: true if it is an integer and no float. In 5.1 that is any whole one but -0. */
static inline bool twl_is_integer(lua_State *L, int index, int64_t *value) {
#if LUA_VERSION_NUM >= 503
  return lua_isinteger(L, index) && twl_to_integer(L, index, value);
#else
  return twl_to_integer(L, index, value) && (*value != 0 || 1 / lua_tonumber(L, index) > 0);
#endif
}

/* For a number. An integer is much quicker to recognize than to read as a float. */
static inline bool twl_is_finite(lua_State *L, int index) {
#if LUA_VERSION_NUM >= 503
  if (lua_isinteger(L, index))
    return true;
#endif
  return isfinite(lua_tonumber(L, index));
}

static inline void twl_push_signed(lua_State *L, int64_t value) {
#if LUA_VERSION_NUM >= 503
  lua_pushinteger(L, (lua_Integer)value);
#else
  lua_pushnumber(L, (lua_Number)value);
#endif
}

/* Whole values become integers, so that they print without ".0". */
static inline void twl_push_number(lua_State *L, double value) {
  if (value == (double)(int64_t)value)
    twl_push_signed(L, (int64_t)value);
  else
    lua_pushnumber(L, value);
}

/* ---- An object is a userdata that keeps some values alive, its fields. `object` is never a
 * negative index. twl_get_field returns the type of what it pushes, and pushes nil for a field that
 * the object lacks. twl_set_field never allocates. ---- */

#if LUA_VERSION_NUM >= 504

/* A field that is lacking has the type LUA_TNONE. */
enum { TWL_RESERVED_ROOTS = 0, TWL_HAS_FIELD_TABLES = 0 };

#define twl_new_userdata lua_newuserdatauv
#define twl_get_field lua_getiuservalue
#define twl_set_field lua_setiuservalue

/* Code that asks TWL_HAS_FIELD_TABLES first still has to compile. */
#define twl_get_field_table(L, object) ((void)(object))
#define twl_set_field_table(L, object) ((void)(object))

#else

/* A userdata keeps one table alive, so the fields are in that. An object whose only field is the
 * roots has them in that table's place. So the roots begin as such a table would: with themselves,
 * and then nil. */
enum { TWL_RESERVED_ROOTS = 2, TWL_HAS_FIELD_TABLES = 1 };

#if LUA_VERSION_NUM == 501
#define twl_get_field_table lua_getfenv
#define twl_set_field_table lua_setfenv
#else
#define twl_get_field_table lua_getuservalue
#define twl_set_field_table lua_setuservalue
#endif

static inline void *twl_new_userdata(lua_State *L, size_t size, int fields) {
  void *object = lua_newuserdata(L, size);
  if (fields > 0) {
    lua_createtable(L, fields, 0);
    twl_set_field_table(L, -2);
  }
  return object;
}

static inline int twl_get_field(lua_State *L, int object, int field) {
  twl_get_field_table(L, object);
  int type = lua_rawgeti(L, -1, field);
  lua_replace(L, -2);
  return type;
}

static inline void twl_set_field(lua_State *L, int object, int field) {
  twl_get_field_table(L, object);
  lua_insert(L, -2);
  lua_rawseti(L, -2, field);
  lua_pop(L, 1);
}

#endif

/* Pushes an object whose field 1 is the roots, and which has room for `fields` in all. */
static inline void *twl_new_object(lua_State *L, size_t size, int roots, int fields) {
  bool has_only_roots = TWL_HAS_FIELD_TABLES && fields == 1;
  void *object = twl_new_userdata(L, size, has_only_roots ? 0 : fields);
  lua_pushvalue(L, roots);
  if (has_only_roots)
    twl_set_field_table(L, -2);
  else
    twl_set_field(L, lua_gettop(L) - 1, 1);
  return object;
}

/* ---- Coroutines ---- */

/* Pushes the state's main thread. In 5.1 only that thread itself can, and any other pushes false.
 */
static inline void twl_push_main_thread(lua_State *L) {
#if LUA_VERSION_NUM >= 503
  lua_rawgeti(L, LUA_REGISTRYINDEX, LUA_RIDX_MAINTHREAD);
#else
  if (!lua_pushthread(L)) {
    lua_pop(L, 1);
    lua_pushboolean(L, false);
  }
#endif
}

#if LUA_VERSION_NUM == 501 && defined(__ELF__)
/* OpenResty's LuaJIT keeps two addresses in each coroutine: nginx's request, and its record of the
 * coroutine. A new one inherits them, and a task may outlive both. So it is given its resumer's
 * request, and no record. In any other Lua these functions are NULL. */
extern void *lua_getexdata(lua_State *L) __attribute__((weak)); /* NOLINT: Lua may declare it too */
extern void lua_setexdata(lua_State *L, void *data) __attribute__((weak));  /* NOLINT: the same */
extern void *lua_getexdata2(lua_State *L) __attribute__((weak));            /* NOLINT: the same */
extern void lua_setexdata2(lua_State *L, void *data) __attribute__((weak)); /* NOLINT: the same */

static inline void twl_share_request(lua_State *thread, lua_State *from) {
  if (lua_setexdata && lua_getexdata)
    lua_setexdata(thread, lua_getexdata(from));
  if (lua_setexdata2)
    lua_setexdata2(thread, NULL);
}

static inline bool twl_is_unknown_to_nginx(lua_State *thread) {
  return lua_getexdata2 && !lua_getexdata2(thread);
}

/* LuaJIT 2.1 has this, and Lua 5.1 has not. */
extern int lua_isyieldable(lua_State *L) __attribute__((weak)); /* NOLINT: the same */

/* 1 or 0; or -1 where the C API cannot tell, or is not needed. */
static inline int twl_is_yieldable(lua_State *L) {
  return lua_isyieldable ? lua_isyieldable(L) : -1;
}
#else
#define twl_share_request(thread, from) ((void)(from))
#define twl_is_unknown_to_nginx(thread) ((void)(thread), false)
#define twl_is_yieldable(L) ((void)(L), -1)
#endif

/* `results` is how many values the thread has on top if it yields. */
static inline int twl_resume_thread(lua_State *thread, lua_State *from, int arguments,
                                    int *results) {
#if LUA_VERSION_NUM >= 504
  return lua_resume(thread, from, arguments, results);
#else
#if LUA_VERSION_NUM == 503
  int status = lua_resume(thread, from, arguments);
#else
  twl_share_request(thread, from);
  int status = lua_resume(thread, arguments);
#endif
  *results = lua_gettop(thread);
  return status;
#endif
}

/* Closes the to-be-closed variables of a thread that has yielded or failed. If it returns true, an
 * error is on top of the thread: the one that it failed with, or one from closing. */
static inline bool twl_reset_thread(lua_State *thread, lua_State *from) {
  (void)from;
#if LUA_VERSION_NUM < 504
  return lua_status(thread) != LUA_YIELD;
#elif LUA_VERSION_RELEASE_NUM >= 50406
  return lua_closethread(thread, from) != LUA_OK;
#else
  /* It has two arguments in 5.4.5, and in copies of Lua that call themselves 5.4.4. */
  typedef int with_one(lua_State *);
  typedef int with_two(lua_State *, lua_State *);
  with_one *one = _Generic(&lua_resetthread, with_one * : &lua_resetthread, default : NULL);
  with_two *two = _Generic(&lua_resetthread, with_two * : &lua_resetthread, default : NULL);
  return (one ? one(thread) : two(thread, from)) != LUA_OK;
#endif
}

/* ---- Addresses ---- */

/* Where a table keeps the pointers to its array and to its other entries, and the bytes of a value
 * in the array; or 0, where the layout is not known. Of the two 5.1s, only LuaJIT has luaL_newlib.
 */
#if UINTPTR_MAX > UINT32_MAX && (LUA_VERSION_NUM == 503 || LUA_VERSION_NUM == 504)
enum { TWL_ARRAY_AT = 16, TWL_ENTRIES_AT = 24, TWL_VALUE_SIZE = 16, TWL_FIRST_INDEX = 1 };
#elif UINTPTR_MAX > UINT32_MAX && LUA_VERSION_NUM == 501 && defined(luaL_newlib)
enum { TWL_ARRAY_AT = 16, TWL_ENTRIES_AT = 40, TWL_VALUE_SIZE = 8, TWL_FIRST_INDEX = 0 };
#else
enum { TWL_ARRAY_AT = 0, TWL_ENTRIES_AT = 0, TWL_VALUE_SIZE = 0, TWL_FIRST_INDEX = 1 };
#endif

static inline uintptr_t twl_pointer_in(const void *table, int offset) {
  uintptr_t address = 0;
  if (offset > 0)
    memcpy(&address, (const char *)table + offset, sizeof address);
  return address;
}

/* Where a table keeps the value at `index`: a guess, to be prefetched only. */
static inline uintptr_t twl_array_address(lua_State *L, int table, int index) {
  return twl_pointer_in(lua_topointer(L, table), TWL_ARRAY_AT) +
         (uintptr_t)(index - TWL_FIRST_INDEX) * TWL_VALUE_SIZE;
}

#endif
