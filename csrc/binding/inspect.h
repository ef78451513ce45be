/* What the calls that describe timers share. */
#ifndef TWL_INSPECT_H
#define TWL_INSPECT_H

#include "scheduler.h"

/* Pushes what a timer goes by: its name, or else its callback. Never allocates. */
TW_API void twl_push_subject(lua_State *L, int anchors, const tw_timer *timer);

/* Turns the subject on top of the stack into text: a callback becomes its "file:line". */
TW_API void twl_subject_to_text(lua_State *L);

/* Sets a field of the table on top of the stack. */
static inline void twl_set_integer(lua_State *L, const char *field, uint64_t value) {
  twl_push_integer(L, value);
  lua_setfield(L, -2, field);
}

static inline void twl_set_ms(lua_State *L, const char *field, tw_time span) {
  tw_time whole = span / TW_MILLISECOND;
  twl_push_number(L, (double)whole + (double)(span % TW_MILLISECOND) / 1e6);
  lua_setfield(L, -2, field);
}

#endif
