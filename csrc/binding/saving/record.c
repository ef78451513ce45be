/* Turns a twl_record into a Lua table, and back. Stored data is input, so reading checks it all. */
#include "saving.h"

typedef enum field_kind { WHOLE, FRACTION, FLAG } field_kind;

static const struct record_field {
  const char *name;
  size_t offset;
  double least, most, absent;
  field_kind kind;
  unsigned records;
} record_fields[] = {
#define TWL_RECORD_ROW(name, kind, least, most, absent, records)                                   \
  {#name, offsetof(twl_record, name), least, most, absent, kind, records},
    TWL_RECORD_FIELDS(TWL_RECORD_ROW)};

enum { RECORD_FIELD_COUNT = sizeof record_fields / sizeof *record_fields };

twl_record twl_empty_record(void) {
#define TWL_RECORD_ABSENCE(name, kind, least, most, absent, records) absent,
  return (twl_record){TWL_RECORD_FIELDS(TWL_RECORD_ABSENCE)};
}

static double value_of(const twl_record *record, const struct record_field *field) {
  return *(const double *)((const char *)record + field->offset);
}

void twl_push_record(lua_State *L, const twl_record *record, int more) {
  const struct record_field *end = record_fields + RECORD_FIELD_COUNT;
  for (const struct record_field *field = record_fields; field < end; field++)
    more += value_of(record, field) != field->absent;
  lua_createtable(L, 0, more);
  for (const struct record_field *field = record_fields; field < end; field++) {
    if (value_of(record, field) == field->absent)
      continue;
    if (field->kind == FLAG)
      twl_set_boolean(L, field->name, true);
    else
      twl_set_number(L, field->name, value_of(record, field));
  }
}

/* JSON libraries give null as a userdata, a function, or an empty table with a metatable. */
static bool is_null(lua_State *L) {
  int top = lua_gettop(L);
  int type = lua_type(L, top);
  bool is_empty_object = type == LUA_TTABLE && lua_getmetatable(L, top);
  lua_pushnil(L);
  is_empty_object = is_empty_object && !lua_next(L, top);
  lua_settop(L, top);
  return is_empty_object ||
         (type != LUA_TTABLE && type != LUA_TNUMBER && type != LUA_TSTRING && type != LUA_TBOOLEAN);
}

/* Takes the value on top of the stack. False if it is wrong. */
static bool read_field(lua_State *L, const struct record_field *field, double *value) {
  if (lua_type(L, -1) != (field->kind == FLAG ? LUA_TBOOLEAN : LUA_TNUMBER))
    return is_null(L);
  *value = field->kind == FLAG ? lua_toboolean(L, -1) : lua_tonumber(L, -1);
  return *value >= field->least && *value <= field->most &&
         (field->kind != WHOLE || *value == (double)(int64_t)*value);
}

const char *twl_read_record(lua_State *L, unsigned kind, twl_record *record) {
  static const char *const problems[] = {[WHOLE] = "a whole number within its limits",
                                         [FRACTION] = "a number from 0 to 1000000",
                                         [FLAG] = "a boolean"};
  int table = lua_gettop(L);
  *record = twl_empty_record();
  luaL_checkstack(L, RECORD_FIELD_COUNT + LUA_MINSTACK, NULL);
  for (const struct record_field *field = record_fields; field < record_fields + RECORD_FIELD_COUNT;
       field++)
    if (field->records & kind && lua_getfield(L, table, field->name) != LUA_TNIL &&
        !read_field(L, field, (double *)((char *)record + field->offset)))
      return lua_pushfstring(L, "%s is not %s", field->name, problems[field->kind]);
  lua_settop(L, table);
  return NULL;
}

/* read_record(record, kind): a copy of the numbers and flags of a "timer" or a "cooldown"; or nil,
 * and what is wrong. */
int twl_core_read_record(lua_State *L) {
  unsigned kind = twl_is_text(L, 2, "timer") ? TWL_OF_TIMER : TWL_OF_COOLDOWN;
  twl_record record;
  lua_settop(L, 1);
  if (twl_read_record(L, kind, &record)) {
    lua_pushnil(L);
    lua_insert(L, -2);
    return 2;
  }
  twl_push_record(L, &record, 0);
  return 1;
}

void twl_split_date(tw_date date, double *whole, double *millionths) {
  int64_t left_over = (date % 1000000 + 1000000) % 1000000;
  int64_t units = (date - left_over) / 1000000;
  *whole = (double)units;
  *millionths = (double)left_over;
}

tw_date twl_join_date(double whole, double millionths) {
  return (int64_t)whole * 1000000 + (int64_t)millionths;
}

/* A whole nanosecond is finer than a millionth of a frame, so such spans come back exactly. */
void twl_split_span(const twl_scheduler *scheduler, int64_t span, double fraction, double *whole,
                    double *millionths) {
  int64_t one_ms = twl_fps(scheduler) ? 1000 * (int64_t)twl_fps(scheduler) : 1000000;
  int64_t left_over = (span % one_ms + one_ms) % one_ms;
  int64_t ms = (span - left_over) / one_ms;
  double ns =
      ((double)left_over + (fraction == TWL_ABSENT ? 0 : fraction)) * (1e6 / (double)one_ms);
  *whole = (double)ms < TWL_MOST_MS ? (double)ms : TWL_MOST_MS;
  *millionths = *whole == TWL_MOST_MS    ? 0
                : fraction == TWL_ABSENT ? (double)(int64_t)(ns + 0.5)
                : ns < 1e6               ? ns
                                         : 1e6;
}

/* The error that scaling and 14 digits leave is dropped. */
int64_t twl_join_span(const twl_scheduler *scheduler, double whole, double millionths,
                      double *fraction) {
  int64_t one_ms = twl_fps(scheduler) ? 1000 * (int64_t)twl_fps(scheduler) : 1000000;
  double part = millionths * ((double)one_ms / 1e6);
  int64_t nearest = (int64_t)(part + 0.5);
  double error = part - (double)nearest;
  if (!fraction || (one_ms < 1000000 && error < 1e-7 && error > -1e-7))
    part = (double)nearest;
  if (fraction)
    *fraction = part - (double)(int64_t)part;
  return (int64_t)whole * one_ms + (int64_t)part;
}
