/* How deeply groups nest. The core cannot see an empty group in Lua's memory, so the module keeps
 * the height of each group that has had inner ones, in a table with weak keys. A height only grows,
 * until a move comes near the limit; timer/groups.lua then counts the groups that are left. */
#include "api.h"

/* Pushes a group's parent, or nil. */
static bool push_parent(lua_State *L, const twl_state *state, int object) {
  if (twl_push_link(L, state, object) == LUA_TUSERDATA)
    return true;
  lua_pop(L, 1);
  lua_pushnil(L);
  return false;
}

/* parent_of(group): the group that it is inside, or nil. */
int twl_core_parent_of(lua_State *L) {
  push_parent(L, twl_own_state(L), 1);
  return 1;
}

/* moves(): how many times a group has been moved. */
int twl_core_moves(lua_State *L) {
  twl_push_integer(L, twl_own_state(L)->moves);
  return 1;
}

static int height_of(lua_State *L, const twl_state *state, int object) {
  twl_push_shared(L, state, TWL_HEIGHTS);
  lua_pushvalue(L, object);
  lua_rawget(L, -2);
  int height = (int)lua_tointeger(L, -1);
  lua_pop(L, 2);
  return height;
}

void twl_raise_heights(lua_State *L, const twl_state *state, int object, int height) {
  twl_push_shared(L, state, TWL_HEIGHTS);
  lua_pushvalue(L, object);
  int group = lua_gettop(L);
  for (bool goes_on = true; goes_on && height_of(L, state, group) < height; height++) {
    lua_pushvalue(L, group);
    lua_pushinteger(L, height);
    lua_rawset(L, group - 1);
    goes_on = push_parent(L, state, group);
    lua_replace(L, group);
  }
  lua_pop(L, 2);
}

bool twl_make_room_inside(lua_State *L, const twl_state *state, int object, int parent) {
  int room = TW_MAX_DEPTH;
  for (const tw_group *outer = twl_core_group(lua_touserdata(L, parent)); outer;
       outer = tw_group_parent(outer))
    room--;
  if (room > 0 && height_of(L, state, object) >= room) {
    twl_push_shared(L, state, TWL_HEIGHTS);
    lua_pushvalue(L, object);
    twl_call_lua(L, state, TWL_LUA_HEIGHT, 2, 0);
  }
  int height = height_of(L, state, object);
  if (height < room)
    twl_raise_heights(L, state, parent, height + 1);
  return height < room;
}
