/* Tracebacks, in the form of Lua's own. To name each frame, Lua's own searches every field of every
 * loaded module, which takes a fifth of a second beside a game's table of 100,000 items. These
 * name a function as its caller did, or else by its file and line. */
#include "calls.h"

enum { FIRST_FRAMES = 10, LAST_FRAMES = 11 };

static bool has_level(lua_State *thread, int level) {
  lua_Debug frame;
  return lua_getstack(thread, level, &frame);
}

/* Finding a level takes time in proportion to it, so this is a binary search. */
static int count_levels(lua_State *thread) {
  int least = 0;
  int most = 1;
  for (; has_level(thread, most); most *= 2)
    least = most + 1;
  while (least < most) {
    int middle = least + (most - least) / 2;
    if (has_level(thread, middle))
      least = middle + 1;
    else
      most = middle;
  }
  return least;
}

static void push_function_name(lua_State *L, const lua_Debug *frame) {
  if (*frame->namewhat)
    lua_pushfstring(L, "%s '%s'", strcmp(frame->namewhat, "global") ? frame->namewhat : "function",
                    frame->name);
  else if (frame->linedefined > 0)
    lua_pushfstring(L, "function <%s:%d>", frame->short_src, frame->linedefined);
  else
    lua_pushstring(L, frame->linedefined == 0 ? "main chunk" : "?");
}

/* Appends a frame's line to the text on top of the stack. */
static void append_frame(lua_State *L, lua_State *thread, int level) {
  lua_Debug frame;
  if (!lua_getstack(thread, level, &frame)) /* a finalizer has ended the thread */
    return;
  bool is_tail_call = twl_describe_frame(thread, &frame);
  lua_pushfstring(L, frame.currentline > 0 ? "\n\t%s:%d: in " : "\n\t%s: in ", frame.short_src,
                  frame.currentline);
  push_function_name(L, &frame);
  lua_pushstring(L, is_tail_call ? "\n\t(...tail calls...)" : "");
  lua_concat(L, 4);
}

void twl_push_traceback(lua_State *L, lua_State *thread, int first) {
  int end = count_levels(thread);
  lua_pushliteral(L, "stack traceback:");
  for (int level = first; level < end; level++) {
    if (level == first + FIRST_FRAMES && end - level > LAST_FRAMES) {
      lua_pushfstring(L, "\n\t...\t(skipping %d levels)", end - LAST_FRAMES - level);
      lua_concat(L, 2);
      level = end - LAST_FRAMES;
    }
    append_frame(L, thread, level);
  }
}
