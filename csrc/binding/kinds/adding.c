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

/* Where a new timer and its values will go. It holds until Lua code runs. */
typedef struct insertion {
  uint32_t slot, old_slot;
  unsigned tag, old_tag;
  unsigned common_key;   /* the cell of a new key, or TWL_NOT_COMMON */
  bool replaces, renews; /* an old timer has its key; and it takes that one's slot */
} insertion;

static TW_HOT unsigned callback_bits(lua_State *L, twl_self self, const twl_request *request) {
  unsigned cell = twl_find_common(self.scheduler, request->callback, 0, TWL_CALLBACK_BITS);
  bool is_common =
      cell != TWL_NOT_COMMON && (request->options.tag & TWL_METHOD ||
                                 twl_common_is(L, self, cell, request->callback.address));
  return is_common ? cell << TWL_COMMON_SHIFT : TWL_OWN_CALLBACK;
}

static TW_HOT tw_status plan_keyed(lua_State *L, twl_self self, const twl_request *request,
                                   insertion *at) {
  tw_scheduler *core = twl_core(self.scheduler);
  at->replaces = twl_find_key(L, self, request->key, &at->old_slot);
  at->renews = at->replaces && request->delay > 0 && request->date == TW_NO_DATE &&
               !request->options.kept && tw_can_renew(core, at->old_slot, self.group);
  if (at->renews) {
    at->slot = at->old_slot;
    at->old_tag = tw_tag_at(core, at->slot);
    at->tag |= at->old_tag & TWL_KEYED;
    return TW_OK;
  }
  tw_status status = tw_next_slot(core, &at->slot);
  if (status != TW_OK)
    return status;
  return twl_reserve_key(self, request->key, at->slot, &at->tag, &at->common_key) ? TW_OK
                                                                                  : TW_NO_MEMORY;
}

/* Also pushes the store's page. Making room can run finalizers, so all is then worked out again. */
static TW_HOT tw_status plan_insertion(lua_State *L, twl_self self, const twl_request *request,
                                       insertion *at) {
  for (;;) {
    unsigned callback = callback_bits(L, self, request);
    at->slot = 0;
    at->tag = request->options.tag | callback;
    at->common_key = TWL_NOT_COMMON;
    at->replaces = at->renews = false;
    tw_status status = request->key.index     ? plan_keyed(L, self, request, at)
                       : at->tag & TWL_VALUES ? tw_next_slot(twl_core(self.scheduler), &at->slot)
                                              : TW_OK;
    if (status != TW_OK || twl_push_room(L, self, at->slot, at->tag))
      return status;
    twl_make_room(L, self, at->slot, at->tag);
  }
}

static TW_COLD tw_status add_dated(tw_scheduler *core, tw_time now, tw_date date,
                                   tw_options options, tw_id *id) {
  return tw_add_at(core, now, date, &options, id);
}

/* Gives the key to the new timer, and ends the old one. */
static TW_HOT void hand_over_key(lua_State *L, twl_self self, const twl_request *request,
                                 const insertion *at) {
  tw_scheduler *core = twl_core(self.scheduler);
  if (!request->options.period)
    tw_keep_duration(core, at->slot, request->delay);
  if (at->renews) {
    twl_release_renewed(L, self, at->slot, at->old_tag, at->tag);
    return;
  }
  twl_add_key(L, self, request->key, at->slot, at->common_key);
  if (at->replaces)
    twl_cancel_at(L, self, at->old_slot);
}

/* Once it has room, it runs no Lua code until the timer is whole. */
static TW_HOT tw_status try_insert(lua_State *L, twl_self self, const twl_request *request,
                                   tw_time *now, tw_id *id) {
  tw_scheduler *core = twl_core(self.scheduler);
  insertion at = {0};
  tw_status status = plan_insertion(L, self, request, &at);
  if (status != TW_OK)
    return status;
  tw_options options = request->options;
  options.tag = (uint16_t)at.tag;
  options.group = self.group;
  options.data = NULL;
  *now = twl_read_clock(self.scheduler);
  status = at.renews ? tw_renew(core, *now, at.slot, request->delay, &options, id)
           : request->date == TW_NO_DATE ? tw_add(core, *now, request->delay, &options, id)
                                         : add_dated(core, *now, request->date, options, id);
  if (status != TW_OK)
    return status;
  twl_store(L, self, at.slot, at.tag, &request->values);
  if (request->key.index)
    hand_over_key(L, self, request, &at);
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
  twl_timer_started(L, self, self.group ? now : now + request->delay);
  twl_push_integer(L, id);
  return 1;
}
