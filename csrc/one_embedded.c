/* The module with its Lua files inside: see tickwheel_lua.h. The build writes embedded_files.h,
 * which has a row for each file. */
#include "one_module.c"

static const struct embedded_file {
  const char *name, *path;
  const unsigned char *text;
  size_t size;
} embedded_files[] = {
#include "embedded_files.h"
    {NULL, NULL, NULL, 0}};

static int require_embedded(lua_State *L);

/* Gives a file a `require` of its own, on its first line, since a sandbox may have replaced
 * Lua's. */
static void run_embedded(lua_State *L, const struct embedded_file *file) {
  lua_pushliteral(L, "local require = ... ");
  lua_pushlstring(L, (const char *)file->text, file->size);
  lua_concat(L, 2);
  if (luaL_loadbuffer(L, lua_tostring(L, -1), lua_rawlen(L, -1), file->path) != LUA_OK)
    lua_error(L);
  lua_pushcfunction(L, require_embedded);
  lua_call(L, 1, 1);
}

/* As `require`. What is not the module's own, such as a host's library, is left to the global
 * one. */
static int require_embedded(lua_State *L) {
  const char *name = luaL_checkstring(L, 1);
  lua_settop(L, 1);
  lua_getfield(L, LUA_REGISTRYINDEX, "_LOADED");
  lua_getfield(L, 2, name);
  if (lua_istable(L, -1) || lua_isfunction(L, -1))
    return 1;
  const struct embedded_file *file = embedded_files;
  while (file->name && strcmp(file->name, strcmp(name, "timer") == 0 ? "timer.init" : name) != 0)
    file++;
  if (file->name) {
    run_embedded(L, file);
  } else {
    if (strcmp(name, "timer.core") == 0)
      lua_pushcfunction(L, luaopen_timer_core);
    else
      lua_getglobal(L, "require");
    lua_pushvalue(L, 1);
    lua_call(L, 1, 1);
  }
  lua_pushvalue(L, -1);
  lua_setfield(L, 2, name);
  return 1;
}

/* In the table on top of the stack. A game's own module of that name is left alone. */
static void preload(lua_State *L, const char *name) {
  lua_getfield(L, -1, name);
  if (lua_isnil(L, -1)) {
    lua_pushcfunction(L, require_embedded);
    lua_setfield(L, -3, name);
  }
  lua_pop(L, 1);
}

TWL_EXPORT int luaopen_tickwheel(lua_State *L);

int luaopen_tickwheel(lua_State *L) {
  luaL_checkversion(L);
  lua_getglobal(L, "package");
  if (lua_istable(L, -1))
    lua_getfield(L, -1, "preload");
  if (lua_istable(L, -1)) {
    preload(L, "timer");
    preload(L, "timer.core");
    for (const struct embedded_file *file = embedded_files; file->name; file++)
      preload(L, file->name);
  }
  lua_pushcfunction(L, require_embedded);
  lua_pushliteral(L, "timer.init");
  lua_call(L, 1, 1);
  return 1;
}
