/* The `cyclic` argument of add, and the `change` argument of reset. */
#ifndef TWL_OPTIONS_H
#define TWL_OPTIONS_H

#include "compat.h"

enum { TWL_MAX_NAME = 1000 };

/* If there is a name, each sets TWL_NAMED in the tag, and puts the name in the argument's place. */
TW_API void twl_read_cyclic(lua_State *L, int index, tw_options *options);
TW_API void twl_read_change(lua_State *L, int index, tw_options *change);

/* True if the options repeat but name no period, so that the delay must serve as one. */
static inline bool twl_lacks_period(const tw_options *options) {
  return options->period == 0 && (options->times || options->catchup);
}

#endif
