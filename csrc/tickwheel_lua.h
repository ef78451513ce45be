/* tickwheel for a program that embeds Lua.
 *
 * Link the CMake target tickwheel::embedded; or compile the tickwheel_lua.c that `make single`
 * writes, as C11 and with your Lua's headers. Then call luaopen_tickwheel once in each state, as
 * Lua calls any C function. It returns the module, and from then on scripts can require "timer",
 * "tickwheel" and the parts such as "timer.calendar". It reads no file, and needs no `package`
 * library. */
#ifndef TICKWHEEL_LUA_H
#define TICKWHEEL_LUA_H

struct lua_State;

#ifdef __cplusplus
extern "C"
#endif
    int
    luaopen_tickwheel(struct lua_State *L);

#endif
