/* The way from an error in the game's code to the scheduler's handler. */
#include <stdio.h>
#include <string.h>

#include "binding.h"

enum { FIRST_LEVELS = 10, LAST_LEVELS = 11 };

/* ---- Tracebacks ----
 * They are written here because luaL_traceback searches every loaded module for each name. */

static int count_levels(lua_State *thread) {
  lua_Debug unused;
  int present = 0;
  int absent = 1;
  for (; lua_getstack(thread, absent, &unused); absent *= 2)
    present = absent;
  while (absent - present > 1) {
    int middle = present + (absent - present) / 2;
    *(lua_getstack(thread, middle, &unused) ? &present : &absent) = middle;
  }
  return absent;
}

static void push_level(lua_State *L, const lua_Debug *level) {
  if (level->currentline > 0)
    lua_pushfstring(L, "\n\t%s:%d: in ", level->short_src, level->currentline);
  else
    lua_pushfstring(L, "\n\t%s: in ", level->short_src);
  if (level->name && *level->namewhat)
    lua_pushfstring(L, "%s '%s'",
                    strcmp(level->namewhat, "global") == 0 ? "function" : level->namewhat,
                    level->name);
  else if (strcmp(level->what, "Lua") == 0)
    lua_pushfstring(L, "function <%s:%d>", level->short_src, level->linedefined);
  else
    lua_pushstring(L, strcmp(level->what, "main") == 0 ? "main chunk" : "?");
}

/* Takes a thread as a light userdata. On its own thread it leaves out itself and the catcher. */
static int make_traceback(lua_State *L) {
  lua_State *thread = lua_touserdata(L, 1);
  int first = thread == L ? 2 : 0;
  int last_part = count_levels(thread) - LAST_LEVELS;
  lua_Debug level;
  lua_pushliteral(L, "stack traceback:");
  for (int number = first; lua_getstack(thread, number, &level); number++) {
    if (number == first + FIRST_LEVELS && number < last_part) {
      lua_pushfstring(L, "\n\t...\t(skipping %d levels)", last_part - number);
      number = last_part - 1;
    } else {
      lua_getinfo(thread, "Sln", &level);
      push_level(L, &level);
    }
    lua_concat(L, lua_gettop(L) - 1);
  }
  return 1;
}

/* The interpreter's Ctrl-C is a hook that raises this text. A game raises it only through `error`
 * or `assert`. The error is on top of `L`, and was raised at `level` of `thread`. */
static bool is_interrupt(lua_State *L, const twl_world *world, lua_State *thread, int level) {
  static const char ending[] = ": interrupted!";
  size_t length = 0;
  const char *text = lua_type(L, -1) == LUA_TSTRING ? lua_tolstring(L, -1, &length) : "";
  size_t size = sizeof ending - 1;
  lua_Debug raiser;
  if (strcmp(text, ending + 2) != 0 && (length < size || strcmp(text + length - size, ending) != 0))
    return false;
  if (!lua_getstack(thread, level, &raiser) || !lua_checkstack(thread, 1))
    return false;
  lua_getinfo(thread, "f", &raiser);
  const void *function = lua_topointer(thread, -1);
  lua_pop(thread, 1);
  return function != world->raisers[0] && function != world->raisers[1];
}

/* The call is protected so that running out of memory here does not replace the error. */
void twl_trace_thread(lua_State *L, twl_world *world, lua_State *thread) {
  bool interrupted = is_interrupt(L, world, thread, thread == L ? 1 : 0);
  lua_pushcfunction(L, make_traceback);
  lua_pushlightuserdata(L, thread);
  if (lua_pcall(L, 1, 1, 0) != LUA_OK) {
    interrupted |= is_interrupt(L, world, L, 0);
    lua_pop(L, 1);
    lua_pushnil(L);
  }
  world->interrupted = interrupted;
}

static int catch_error(lua_State *L) {
  twl_trace_thread(L, twl_own_world(L), L);
  lua_replace(L, lua_upvalueindex(2));
  return 1;
}

void twl_define_catcher(lua_State *L, twl_world *world) {
  lua_pushlightuserdata(L, world);
  lua_pushnil(L);
  lua_pushcclosure(L, catch_error, 2);
  world->catcher = luaL_ref(L, LUA_REGISTRYINDEX);
}

void twl_push_catcher(lua_State *L, const twl_world *world) {
  lua_rawgeti(L, LUA_REGISTRYINDEX, world->catcher);
}

void twl_take_traceback(lua_State *L, const twl_world *world) {
  twl_push_catcher(L, world);
  lua_getupvalue(L, -1, 2);
  lua_pushnil(L);
  lua_setupvalue(L, -3, 2);
  lua_remove(L, -2);
}

/* ---- Reports ---- */

/* True if it is the default one. */
static bool push_handler(lua_State *L, int anchors) {
  twl_push_shared(L, "default_handler");
  lua_rawgeti(L, anchors, TWL_HANDLER);
  bool is_default = !lua_toboolean(L, -1) || lua_rawequal(L, -1, -2);
  lua_remove(L, is_default ? -1 : -2);
  return is_default;
}

/* The default handler alone gets two more arguments: the timer's name, and the scheduler. */
int twl_push_report(lua_State *L, twl_self self, tw_id id, const twl_run *run) {
  if (self.scheduler->world->interrupted) {
    self.scheduler->world->interrupted = false;
    lua_pop(L, 1);
    lua_error(L);
  }
  self.scheduler->errors += run == NULL;
  bool named = run && run->has_subject;
  if (lua_isnil(L, -1)) { /* Lua calls no message handler for a memory error */
    lua_pop(L, 1);
    twl_push_shared(L, "no_traceback");
  }
  bool is_default = push_handler(L, self.anchors);
  lua_insert(L, -3);
  twl_push_integer(L, id);
  if (!is_default)
    return 4;
  if (!named || lua_rawgeti(L, self.anchors, TWL_SUBJECT) != LUA_TSTRING) {
    lua_pop(L, named ? 1 : 0);
    lua_pushnil(L);
  }
  lua_rawgeti(L, self.anchors, TWL_SELF);
  return 6;
}

int twl_escape(lua_State *L, twl_scheduler *scheduler) {
  if (scheduler->run) {
    scheduler->run->escaping = true;
    lua_pushvalue(L, -1);
    twl_set_shared(L, "escaping");
  }
  return lua_error(L);
}

void twl_report(lua_State *L, twl_self self, tw_id id, const twl_run *run) {
  twl_world *world = self.scheduler->world;
  int count = twl_push_report(L, self, id, run);
  if (world->has_guards && count == 4) { /* the game's own handler, which may want to block */
    twl_push_shared(L, "report_later");
    lua_insert(L, -++count);
  }
  if (twl_guarded_call(L, world, count - 1, 0, 0) != LUA_OK)
    twl_escape(L, self.scheduler);
}

static int on_error(lua_State *L) {
  twl_self self = twl_check_self(L);
  twl_optional_callable(L, self.first);
  push_handler(L, self.anchors);
  lua_pushvalue(L, self.first);
  lua_rawseti(L, self.anchors, TWL_HANDLER);
  return 1;
}

/* For the default handler, in a state without the io library. */
static int write_error(lua_State *L) {
  size_t length;
  const char *text = luaL_checklstring(L, 1, &length);
  (void)fwrite(text, 1, length, stderr);
  return 0;
}

const luaL_Reg twl_error_helpers[] = {{"write_error", write_error}, {NULL, NULL}};
const luaL_Reg twl_error_calls[] = {{"on_error", on_error}, {NULL, NULL}};
