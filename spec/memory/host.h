/* A Lua state with the module linked in, on an allocator that keeps accounts. Its scripts get:
 *
 *   host.fail(nth, persistent)   refuses an allocation
 *   host.recover()               stops that, and says whether any was refused
 *   host.limit(bytes)            refuses to hold more than that; 0 for no limit
 *   host.count(list)             adds 1 to list[1], with no Lua instruction for a hook to stop at
 *   host.check(scheduler)        raises if an invariant of the core is broken */
#ifndef HOST_H
#define HOST_H

#include <lauxlib.h>
#include <lua.h>

#include "../core/support/ledger.h"

lua_State *host_open(ledger *accounts);

/* Returns "" or the error, which lasts as long as it stays on the stack. */
const char *host_run(lua_State *L, const char *source);

#endif
