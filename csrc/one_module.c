/* The Lua module as one unit, so that the compiler can inline the core into the binding. */
#define TW_HIDDEN

/* First, since it chooses which parts of the system's headers are declared. */
#include "os/system.c"

#include "core/core.c"

#include "binding/binding.c"
