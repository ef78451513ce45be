/* The tables in which timers, groups and cooldowns cross between C and Lua.
 * timer/saving/records.lua checks stored numbers before they come here, so this file only changes
 * their units. */
#include "saving.h"

#define MOST_MS ((double)TW_MAX_DELAY / 1e6)

/* The core's units in a millisecond. */
static int64_t one_ms(const twl_scheduler *scheduler) {
  return twl_fps(scheduler) ? 1000 * (int64_t)twl_fps(scheduler) : 1000000;
}

static void set_pair(lua_State *L, const char *name, const char *fine, double whole, double rest) {
  twl_set_number(L, name, whole);
  if (rest > 0)
    twl_set_number(L, fine, rest);
}

void twl_set_date_field(lua_State *L, const char *name, const char *fine, tw_date date) {
  tw_date seconds = date / 1000000;
  set_pair(L, name, fine, (double)seconds, (double)(date % 1000000));
}

/* A whole nanosecond is finer than a millionth of a frame, so such spans come back exactly. */
void twl_set_span(lua_State *L, const twl_scheduler *scheduler, const char *name, const char *fine,
                  int64_t span, const double *fraction) {
  int64_t unit = one_ms(scheduler);
  int64_t left_over = (span % unit + unit) % unit;
  int64_t ms = (span - left_over) / unit;
  double ns = ((double)left_over + (fraction ? *fraction : 0)) * (1e6 / (double)unit);
  if ((double)ms >= MOST_MS)
    set_pair(L, name, fine, MOST_MS, 0);
  else
    set_pair(L, name, fine, (double)ms,
             !fraction  ? (double)(int64_t)(ns + 0.5)
             : ns < 1e6 ? ns
                        : 1e6);
}

/* Any script can reach the functions that call this, so a wild number counts as 0. */
double twl_get_number(lua_State *L, const char *name) {
  double number = lua_getfield(L, -1, name) == LUA_TNUMBER ? lua_tonumber(L, -1) : 0;
  lua_pop(L, 1);
  return number >= -MOST_MS && number <= MOST_MS ? number : 0;
}

bool twl_get_flag(lua_State *L, const char *name) {
  bool is_set = lua_getfield(L, -1, name) != LUA_TNIL && lua_toboolean(L, -1);
  lua_pop(L, 1);
  return is_set;
}

tw_date twl_get_date(lua_State *L, const char *name, const char *fine) {
  return (tw_date)twl_get_number(L, name) * 1000000 + (tw_date)twl_get_number(L, fine);
}

/* A part that is absent is 0. The error that scaling and 14 digits leave is dropped. */
int64_t twl_get_span(lua_State *L, const twl_scheduler *scheduler, const char *name,
                     const char *fine, double *fraction) {
  int64_t unit = one_ms(scheduler);
  int64_t whole = (int64_t)twl_get_number(L, name);
  double part = twl_get_number(L, fine) * ((double)unit / 1e6);
  int64_t nearest = (int64_t)(part + 0.5);
  double error = part - (double)nearest;
  if (!fraction || (unit < 1000000 && error < 1e-7 && error > -1e-7))
    part = (double)nearest;
  if (fraction)
    *fraction = part - (double)(int64_t)part;
  return whole * unit + (int64_t)part;
}

void twl_set_extras(lua_State *L, int roots, const tw_timer *timer) {
  static const char *const names[] = {"key", "cron", "options"};
  for (unsigned which = 0; which < sizeof names / sizeof *names; which++) {
    twl_push_extra(L, roots, timer, (unsigned)TWL_KEYED << which);
    if (lua_isnil(L, -1))
      lua_pop(L, 1);
    else
      lua_setfield(L, -2, names[which]);
  }
}

void twl_push_lists(lua_State *L, int index, const char *const names[]) {
  luaL_checkstack(L, 2 * LUA_MINSTACK, NULL);
  for (; *names; names++)
    twl_expect(L, lua_getfield(L, index, *names) == LUA_TTABLE, index, "a wrong list");
}

void twl_push_record(lua_State *L, int list, size_t position) {
  twl_expect(L, lua_rawgeti(L, list, (int)position + 1) == LUA_TTABLE, list, "a wrong list");
}

void *twl_push_object(lua_State *L, twl_shared class, const twl_scheduler *scheduler) {
  lua_getfield(L, -1, "object");
  twl_group *object = twl_test_object(L, -1, class); /* each object starts with its scheduler */
  twl_expect(L, object && object->scheduler == scheduler, 1, "a wrong list");
  return object;
}

void *twl_push_listed(lua_State *L, int list, size_t position, twl_shared class,
                      const twl_scheduler *scheduler) {
  twl_push_record(L, list, position);
  void *object = twl_push_object(L, class, scheduler);
  lua_pop(L, 1);
  return object;
}
