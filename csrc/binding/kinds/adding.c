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

TW_HOT void twl_take_key(lua_State *L, twl_request *request, int index) {
  request->key = twl_check_key(L, index);
  request->values.key = index;
}

static TW_HOT unsigned callback_cell(lua_State *L, twl_self self, const twl_request *request) {
  twl_fingerprint callback = request->callback;
  if (request->options.tag & TWL_METHOD)
    return twl_find_common(self.scheduler, callback, 0, TWL_CALLBACK_BITS, TWL_STRING_CHOICES);
  unsigned cell =
      twl_find_common(self.scheduler, callback, 0, TWL_CALLBACK_BITS, TWL_FUNCTION_CHOICES);
  return cell != TWL_NOT_COMMON && twl_common_is(L, self, cell, callback.address) ? cell
                                                                                  : TWL_NOT_COMMON;
}

/* One attempt to add a timer. It runs no Lua code, unless the store lacks room. It then makes some,
 * which may run finalizers, and returns TW_NONE: all must be worked out again. */
typedef struct attempt {
  tw_options options; /* with the tag that the timer will have */
  tw_time now;
  tw_id id;
} attempt;

static TW_HOT bool push_room(lua_State *L, twl_self self, uint32_t slot, unsigned tag) {
  if (twl_push_room(L, self, slot, tag))
    return true;
  twl_make_room(L, self, slot, tag);
  return false;
}

/* The new timer takes the slot of the one that had its key. The key stays where it is. */
static TW_HOT tw_status renew(lua_State *L, twl_self self, const twl_request *request,
                              uint32_t slot, attempt *made) {
  tw_scheduler *core = twl_core(self.scheduler);
  unsigned old_tag = tw_tag_at(core, slot);
  made->options.tag |= old_tag & TWL_KEYED;
  if (!push_room(L, self, slot, made->options.tag))
    return TW_NONE;
  made->now = twl_read_clock(self.scheduler);
  tw_status status = tw_renew(core, made->now, slot, request->delay, &made->options, &made->id);
  if (status == TW_OK)
    twl_store_renewed(L, self, slot, old_tag, made->options.tag, &request->values);
  return status;
}

static TW_COLD tw_status add_dated(tw_scheduler *core, tw_time now, tw_date date,
                                   tw_options options, tw_id *id) {
  return tw_add_at(core, now, date, &options, id);
}

static TW_HOT tw_status add_new(lua_State *L, twl_self self, const twl_request *request,
                                attempt *made) {
  tw_scheduler *core = twl_core(self.scheduler);
  bool has_key = request->key.index;
  uint32_t slot = 0;
  unsigned key_cell = TWL_NOT_COMMON;
  tw_status status = has_key || made->options.tag & TWL_VALUES ? tw_next_slot(core, &slot) : TW_OK;
  if (status != TW_OK)
    return status;
  if (has_key && !twl_reserve_key(self, request->key, slot, &made->options.tag, &key_cell))
    return TW_NO_MEMORY;
  if (!push_room(L, self, slot, made->options.tag))
    return TW_NONE;
  made->now = twl_read_clock(self.scheduler);
  status = request->date == TW_NO_DATE
               ? tw_add(core, made->now, request->delay, &made->options, &made->id)
               : add_dated(core, made->now, request->date, made->options, &made->id);
  if (status != TW_OK)
    return status;
  twl_store(L, self, slot, made->options.tag, &request->values);
  if (has_key && !request->options.period)
    tw_keep_duration(core, slot, request->delay);
  if (has_key)
    twl_add_key(L, self, request->key, slot, key_cell);
  return TW_OK;
}

static TW_HOT tw_status try_insert(lua_State *L, twl_self self, const twl_request *request,
                                   attempt *made) {
  unsigned cell = callback_cell(L, self, request);
  made->options = request->options;
  made->options.tag |=
      (uint16_t)(cell == TWL_NOT_COMMON ? TWL_OWN_CALLBACK : cell << TWL_COMMON_SHIFT);
  made->options.group = self.group;
  made->options.data = NULL;
  uint32_t old_slot = 0;
  bool replaces = request->key.index && twl_find_key(L, self, request->key, &old_slot);
  if (replaces && request->delay > 0 && request->date == TW_NO_DATE && !request->options.kept &&
      tw_can_renew(twl_core(self.scheduler), old_slot, self.group))
    return renew(L, self, request, old_slot, made);
  tw_status status = add_new(L, self, request, made);
  if (status == TW_OK && replaces)
    twl_cancel_at(L, self, old_slot);
  return status;
}

static TW_HOT attempt insert(lua_State *L, twl_self self, const twl_request *request) {
  attempt made = {0};
  for (bool collected = false;;) {
    tw_status status = try_insert(L, self, request, &made);
    if (TW_USUALLY(status == TW_OK))
      return made;
    if (status != TW_NONE && !twl_collects_for(L, status, &collected))
      twl_raise(L, status);
  }
}

TW_COLD tw_id twl_insert(lua_State *L, twl_self self, const twl_request *request) {
  return insert(L, self, request).id;
}

/* A timer in a group may have a speed, so only its start is known without asking the core. */
TW_HOT int twl_return_inserted(lua_State *L, twl_self self, const twl_request *request) {
  attempt made = insert(L, self, request);
  twl_timer_started(L, self, self.group ? made.now : made.now + request->delay);
  twl_push_integer(L, made.id);
  return 1;
}
