/* One copy of a function that many timers call.
 *
 * Most timers of a server share a few functions. Such a function is kept in a cell, with a count of
 * its timers, and each timer's tag names the cell. Those timers need no Lua value of their own:
 * less memory, a cache miss fewer in each operation, and nothing for the collector to scan.
 *
 * A function's address picks its cell. It moves in when the cell is free and it asks twice running,
 * which keeps out closures made for one timer. Without a cell it goes to the store, like them. */
#ifndef TWL_COMMON_H
#define TWL_COMMON_H

#include "compat.h"

enum { TWL_CELL_BITS = 7, TWL_CELLS = 1 << TWL_CELL_BITS };

typedef struct twl_cell {
  const void *function; /* the one it holds; or, with no users, the last that asked */
  uint32_t users;
} twl_cell;

static inline unsigned twl_cell_of(const void *function) {
  return (uint32_t)(uintptr_t)function * UINT32_C(0x9E3779B1) >> (32 - TWL_CELL_BITS);
}

/* True if the cell holds the function, or will take it. */
static inline bool twl_cell_admits(twl_cell *cell, const void *function) {
  if (cell->function == function)
    return true;
  if (cell->users == 0)
    cell->function = function;
  return false;
}

#endif
