/* The one path by which every kind of timer is added. */
#include "kinds.h"

static TW_COLD int pack_arguments(lua_State *L, int first, int count) {
  if (count > TWL_MAX_ARGUMENTS)
    luaL_argerror(L, first + TWL_MAX_ARGUMENTS,
                  lua_pushfstring(L, "too many arguments: the limit is %d", TWL_MAX_ARGUMENTS));
  twl_pack(L, first, count);
  return lua_gettop(L);
}

TW_HOT void twl_take_arguments(lua_State *L, twl_request *request, int first, int last) {
  int count = last - first + 1;
  if (count > TWL_ARGUMENT_COUNT) {
    request->values.arguments = pack_arguments(L, first, count);
    request->options.tag |= TWL_PACKED | 1;
  } else if (count > 0) {
    request->values.arguments = first;
    request->options.tag |= (uint16_t)count;
  }
}

TW_HOT void twl_take_key(lua_State *L, twl_self self, twl_request *request, int index) {
  request->label = twl_check_key(L, self.group, index);
  request->values.key = index;
  request->options.tag |= TWL_KEYED;
}

/* Finds the next slot, and pushes the store's page for it. Making room can run finalizers, which
 * may take that slot or the callback's common place, so both are then asked for again. */
static TW_HOT tw_status find_room(lua_State *L, twl_self self, const twl_request *request,
                                  unsigned *tag, uint32_t *slot) {
  unsigned place = twl_place_callback(self.scheduler, request->callback);
  for (;;) {
    *tag = request->options.tag | place;
    tw_status status = *tag & TWL_VALUES ? tw_next_slot(twl_core(self.scheduler), slot) : TW_OK;
    if (status != TW_OK || twl_push_room(L, self, *slot, *tag))
      return status;
    twl_make_room(L, self, *slot, *tag);
    if (place != TWL_OWN_CALLBACK)
      place = twl_place_callback(self.scheduler, request->callback);
  }
}

static TW_COLD tw_status add_dated(tw_scheduler *core, tw_time now, tw_date date,
                                   tw_options options, tw_id *id) {
  return tw_add_at(core, now, date, &options, id);
}

/* Once it has room, it runs no Lua code until the timer is whole. */
static TW_HOT tw_status try_insert(lua_State *L, twl_self self, const twl_request *request,
                                   tw_time *now, tw_id *id) {
  tw_scheduler *core = twl_core(self.scheduler);
  unsigned tag;
  uint32_t slot = 0;
  tw_status status = find_room(L, self, request, &tag, &slot);
  if (status != TW_OK)
    return status;
  if (tag & TWL_KEYED && !tw_reserve_label(core, slot))
    return TW_NO_MEMORY;
  tw_timer old;
  old.id = 0;
  bool replaces =
      tag & TWL_KEYED && twl_find_key(L, self, request->values.key, request->label, &old);
  tw_options options = request->options;
  options.tag = (uint16_t)tag;
  options.group = self.group;
  options.data = NULL;
  *now = twl_now(L, self.scheduler);
  status = request->date == TW_NO_DATE ? tw_add(core, *now, request->delay, &options, id)
                                       : add_dated(core, *now, request->date, options, id);
  if (status != TW_OK)
    return status;
  twl_store(L, self, slot, tag, &request->values);
  if (tag & TWL_KEYED)
    tw_set_label(core, slot, request->label);
  if (tag & TWL_KEYED && !options.period)
    tw_keep_duration(core, slot, request->delay);
  if (replaces)
    twl_cancel(L, self, old.id);
  return TW_OK;
}

static TW_HOT tw_id insert(lua_State *L, twl_self self, const twl_request *request, tw_time *now) {
  tw_status status;
  tw_id id = 0;
  TWL_ATTEMPT(L, status, try_insert(L, self, request, now, &id));
  if (status != TW_OK)
    twl_raise(L, status);
  return id;
}

TW_COLD tw_id twl_insert(lua_State *L, twl_self self, const twl_request *request) {
  tw_time now;
  return insert(L, self, request, &now);
}

/* A timer in a group may have a speed, so only its start is known without asking the core. */
TW_HOT int twl_return_inserted(lua_State *L, twl_self self, const twl_request *request) {
  tw_time now = 0;
  tw_id id = insert(L, self, request, &now);
  twl_armed(L, self, self.group ? now : now + request->delay);
  twl_push_integer(L, id);
  return 1;
}
