/* Groups as Lua objects. A group lives in its userdata, keeps its parent alive, and has no
 * finalizer: the store keeps it alive while it has timers, and an empty one is in no list of the
 * core's. */
#include "binding.h"

static int refuse_depth(lua_State *L) {
  return luaL_error(L, "groups are nested past the limit of %d", TW_MAX_DEPTH);
}

static void check_group_open(lua_State *L, twl_self self) {
  if (twl_is_closed(self.scheduler))
    luaL_error(L, "the group is closed");
}

/* ---- Making ---- */

static bool can_be_indexed(lua_State *L, int index) {
  if (lua_istable(L, index))
    return true;
  bool has_index = lua_isuserdata(L, index) && luaL_getmetafield(L, index, "__index");
  lua_pop(L, has_index ? 1 : 0);
  return has_index;
}

/* Leaves the owner and the methods on top of the stack, with nil for none. */
static void choose_owner(lua_State *L, twl_self self) {
  int owner = self.first;
  int methods = owner + 1;
  lua_settop(L, methods);
  bool has_methods = lua_toboolean(L, methods);
  if (has_methods && !can_be_indexed(L, methods))
    twl_refuse_type(L, twl_nth(self, 1), "table of methods");
  if (lua_toboolean(L, owner)) {
    lua_pushvalue(L, owner);
    lua_pushvalue(L, has_methods ? methods : owner);
  } else if (self.group && twl_get_field(L, 1, TWL_OWNER_FIELD) > LUA_TNIL) {
    if (has_methods)
      lua_pushvalue(L, methods);
    else
      twl_get_field(L, 1, TWL_METHODS_FIELD);
  } else if (has_methods) {
    twl_refuse_type(L, twl_nth(self, 0), "an owner for these methods");
  } else {
    lua_pushnil(L);
    lua_pushnil(L);
  }
}

static int make_group(lua_State *L, twl_self self) {
  choose_owner(L, self);
  int owner = lua_gettop(L) - 1;
  int fields = !lua_isnil(L, owner) ? TWL_METHODS_FIELD
               : self.group         ? TWL_PARENT_FIELD
                                    : TWL_ANCHORS_FIELD;
  twl_group *group = twl_new_object(L, sizeof *group + tw_group_size(), self.anchors, fields);
  int object = owner + 2;
  group->scheduler = self.scheduler;
  if (self.group) {
    check_group_open(L, self);
    lua_pushvalue(L, 1);
    twl_set_field(L, object, TWL_PARENT_FIELD);
  }
  if (fields == TWL_METHODS_FIELD) {
    lua_pushvalue(L, owner);
    twl_set_field(L, object, TWL_OWNER_FIELD);
  }
  if (can_be_indexed(L, owner + 1)) {
    lua_pushvalue(L, owner + 1);
    twl_set_field(L, object, TWL_METHODS_FIELD);
  }
  tw_status status = tw_group_init(twl_core(self.scheduler), self.group, twl_core_group(group));
  if (status != TW_OK)
    return status == TW_LIMIT ? refuse_depth(L) : twl_raise(L, status);
  luaL_setmetatable(L, TWL_GROUP);
  return 1;
}

static int outer_group(lua_State *L) { return make_group(L, twl_check_self(L)); }
static int inner_group(lua_State *L) { return make_group(L, twl_check_group(L)); }

static int close_group(lua_State *L) {
  twl_clear(L, twl_check_group(L), false);
  return 0;
}

/* ---- Its own time ---- */

static int set_group_paused(lua_State *L, bool paused) {
  twl_self self = twl_check_group(L);
  if (!lua_isnone(L, self.first))
    twl_refuse(L, twl_nth(self, 0),
               "no argument expected; one timer is paused and resumed through its scheduler");
  tw_status status;
  bool collected = false;
  do
    status = twl_is_closed(self.scheduler)
                 ? TW_NONE
                 : tw_group_set_paused(twl_core(self.scheduler), twl_now(self.scheduler),
                                       self.group, paused);
  while (twl_should_retry(L, status, &collected));
  twl_check_promise(L, self);
  return twl_return_status(L, status);
}

static int pause_group(lua_State *L) { return set_group_paused(L, true); }
static int resume_group(lua_State *L) { return set_group_paused(L, false); }

static int group_speed(lua_State *L) {
  twl_self self = twl_check_group(L);
  double previous = tw_group_speed(self.group);
  if (!lua_isnoneornil(L, self.first)) {
    double speed = twl_check_number(L, twl_nth(self, 0));
    tw_status status;
    bool collected = false;
    do {
      check_group_open(L, self);
      status =
          tw_group_set_speed(twl_core(self.scheduler), twl_now(self.scheduler), self.group, speed);
    } while (twl_should_retry(L, status, &collected));
    if (status == TW_INVALID)
      twl_refuse(L, twl_nth(self, 0),
                 speed == 0 ? "a group's speed cannot be 0; pause() stops its time"
                            : "a group's speed is from 0.001 to 1000");
    if (status != TW_OK)
      twl_raise(L, status);
    twl_check_promise(L, self);
  }
  twl_push_number(L, previous);
  return 1;
}

static tw_group *check_parent(lua_State *L, twl_self self) {
  if (!lua_toboolean(L, self.first))
    return NULL;
  twl_group *parent = luaL_testudata(L, self.first, TWL_GROUP);
  if (!parent)
    twl_refuse_type(L, twl_nth(self, 0), "group");
  else if (parent->scheduler != self.scheduler)
    twl_refuse(L, twl_nth(self, 0),
               "that group belongs to another scheduler; save and restore cross schedulers");
  return twl_core_group(parent);
}

static int move_group(lua_State *L) {
  twl_self self = twl_check_group(L);
  lua_settop(L, self.first);
  tw_group *parent = check_parent(L, self);
  bool had_parent;
  if (parent && !tw_group_parent(self.group)) { /* so that setting the field later cannot fail */
    lua_pushboolean(L, false);
    twl_set_second_field(L, 1);
  }
  tw_status status;
  bool collected = false;
  do {
    check_group_open(L, self);
    had_parent = tw_group_parent(self.group) != NULL;
    status = tw_group_move(twl_core(self.scheduler), twl_now(self.scheduler), self.group, parent);
  } while (twl_should_retry(L, status, &collected));
  if (status == TW_INVALID)
    twl_refuse(L, twl_nth(self, 0), "that would make a cycle: a group cannot be inside itself");
  if (status != TW_OK)
    return status == TW_LIMIT ? refuse_depth(L) : twl_raise(L, status);
  if (parent || had_parent)
    twl_set_second_field(L, 1);
  twl_check_promise(L, self);
  return 0;
}

const luaL_Reg twl_group_makers[] = {{"group", outer_group}, {NULL, NULL}};
const luaL_Reg twl_group_calls[] = {{"group", inner_group},   {"pause", pause_group},
                                    {"resume", resume_group}, {"speed", group_speed},
                                    {"move", move_group},     {NULL, NULL}};
const luaL_Reg twl_group_events[] = {{"__close", close_group}, {NULL, NULL}};
