/* The calls that add, change and cancel timers. */
#include "binding.h"

#define ARGUMENT_HINT "; the callback's arguments go after 'cyclic': add(ms, fn, false, ...)"

/* ---- Cancelling ---- */

/* What a cancel or a clear has to do once all its timers are gone. */
typedef struct sweep {
  lua_State *L;
  twl_self self;
  void (*after_ending)(lua_State *L, twl_world *world);
} sweep;

static TW_COLD void note_ending(sweep *state, tw_timer ended) {
  const twl_kind *kind = twl_kind_of(state->self.scheduler, ended.tag);
  twl_run *run = state->self.scheduler->run;
  if (run && run->call.timer.id == ended.id) {
    twl_note_subject(state->L, state->self.anchors, run);
    run->is_cancelled = true;
  }
  if (kind->ended) {
    kind->ended(state->L, state->self, &ended);
    state->after_ending = kind->after_ending;
  }
}

static void release_cancelled(void *context, const tw_timer *ended) {
  sweep *state = context;
  if (ended->tag & TWL_KIND || state->self.scheduler->run)
    note_ending(state, *ended);
  twl_release(state->L, state->self, ended, NULL);
}

TW_COLD bool twl_cancel(lua_State *L, twl_self self, tw_id id) {
  sweep state = {L, self, NULL};
  tw_timer ended;
  bool prevented = tw_cancel(twl_core(self.scheduler), id, &ended);
  if (ended.id)
    release_cancelled(&state, &ended);
  if (state.after_ending)
    state.after_ending(L, self.scheduler->world);
  return prevented;
}

static TW_COLD bool cancel_with_care(lua_State *L, twl_scheduler *scheduler, int anchors,
                                     tw_id id) {
  return twl_cancel(L, (twl_self){.scheduler = scheduler, .anchors = anchors}, id);
}

static int cancel_by_id(lua_State *L) {
  twl_self self = twl_quick_self(L);
  tw_scheduler *core = twl_core(self.scheduler);
  tw_id id = twl_check_id(L, self.first);
  const twl_run *run = self.scheduler->run;
  tw_timer ended;
  if (!tw_find(core, id, &ended)) {
    lua_pushboolean(L, false);
  } else if (ended.tag & TWL_SLEEPER || (run && run->call.timer.id == id)) {
    lua_pushboolean(L, cancel_with_care(L, self.scheduler, self.anchors, id));
  } else {
    bool prevented = tw_cancel(core, id, &ended);
    twl_release(L, self, &ended, NULL);
    lua_pushboolean(L, prevented);
  }
  return 1;
}

size_t twl_clear(lua_State *L, twl_self self, bool closing) {
  tw_scheduler *core = twl_core(self.scheduler);
  sweep state = {L, self, NULL};
  if (tw_is_closed(core))
    return 0;
  size_t count = self.group ? tw_group_clear(core, self.group, release_cancelled, &state)
                            : tw_clear(core, release_cancelled, &state);
  if (closing) {
    tw_close(core);
    twl_drop_store(L, self.anchors);
  }
  if (state.after_ending)
    state.after_ending(L, self.scheduler->world);
  return count;
}

static int clear_timers(lua_State *L, twl_self self) {
  if (!lua_isnone(L, self.first))
    twl_refuse(L, twl_nth(self, 0), "no argument expected; cancel(id) ends one timer");
  twl_push_integer(L, twl_clear(L, self, false));
  return 1;
}

static int clear_scheduler(lua_State *L) { return clear_timers(L, twl_check_self(L)); }
static int clear_group(lua_State *L) { return clear_timers(L, twl_check_group(L)); }

/* ---- Options: the `cyclic` argument of add, and the `change` argument of reset ---- */

enum { EVERY_OPTION, TIMES_OPTION, CATCHUP_OPTION, NAME_OPTION };
static const char *const option_names[] = {"every", "times", "catchup", "name", NULL};

/* What a `cyclic` argument says. */
typedef struct repetition {
  tw_options options;
  int name;
} repetition;

/* A name goes to the stack slot that read_option_table has left for it. */
static TW_HOT void read_option(lua_State *L, twl_value value, int which, void *target) {
  repetition *read = target;
  if (which == EVERY_OPTION) {
    read->options.period = twl_check_period(L, value);
  } else if (which == TIMES_OPTION) {
    read->options.times = (uint32_t)twl_check_range(L, value, 1, UINT32_MAX);
  } else if (which == CATCHUP_OPTION) {
    read->options.catchup = twl_check_boolean(L, value);
  } else {
    twl_check_name(L, value);
    read->options.tag |= TWL_NAMED;
    read->name = value.index - 2;
    lua_copy(L, value.index, read->name);
  }
}

/* Pushes one value. */
static TW_HOT void read_option_table(lua_State *L, twl_value table, const char *hint,
                                     repetition *read) {
  lua_pushnil(L);
  if (twl_read_options(L, table, option_names, hint, read_option, read) == 0)
    twl_refuse(L, table, lua_pushfstring(L, "the table of options is empty%s", hint));
}

/* True if the options repeat but name no period, so that the delay must serve as one. */
static bool lacks_period(const tw_options *options) {
  return options->period == 0 && (options->times || options->catchup);
}

/* For a `cyclic` that is not nil or false; the delay is two arguments before it. Leaves values on
 * the stack. */
static TW_COLD void read_repetition(lua_State *L, twl_value cyclic, tw_time delay,
                                    repetition *read) {
  int type = lua_type(L, cyclic.index);
  if (type == LUA_TTABLE)
    read_option_table(L, cyclic, ARGUMENT_HINT, read);
  else if (type != LUA_TBOOLEAN)
    twl_refuse(L, cyclic,
               lua_pushfstring(L, "boolean or table of options expected, got %s" ARGUMENT_HINT,
                               lua_typename(L, type)));
  if (type == LUA_TBOOLEAN || lacks_period(&read->options))
    read->options.period = delay >= TW_MILLISECOND
                               ? delay
                               : twl_check_period(L, (twl_value){.index = cyclic.index - 2,
                                                                 .argument = cyclic.argument - 2});
}

static TW_HOT void read_cyclic(lua_State *L, twl_value cyclic, twl_request *request) {
  repetition read = {0};
  read_repetition(L, cyclic, request->delay, &read);
  request->options.period = read.options.period;
  request->options.times = read.options.times;
  request->options.catchup = read.options.catchup;
  request->options.tag |= read.options.tag & TWL_NAMED;
  request->values.name = read.name;
}

/* ---- Adding ---- */

void twl_take_arguments(lua_State *L, twl_request *request, twl_value first) {
  int count = lua_gettop(L) - first.index + 1;
  request->values.arguments = first.index;
  if (count > TWL_MAX_ARGUMENTS) {
    first.argument += TWL_MAX_ARGUMENTS;
    twl_refuse(L, first,
               lua_pushfstring(L, "too many arguments: the limit is %d", TWL_MAX_ARGUMENTS));
  }
  if (count > TWL_INLINE_ARGUMENTS)
    twl_pack(L, count);
  request->options.tag |= (uint16_t)(count > TWL_INLINE_ARGUMENTS ? TWL_PACKED | 1
                                     : count > 0                  ? count
                                                                  : 0);
}

TW_HOT void twl_take_key(lua_State *L, twl_self self, twl_request *request) {
  request->label = twl_check_key(L, self.group, self.first);
  request->values.key = self.first;
  request->options.tag |= TWL_KEYED;
}

/* One attempt to add a timer, which runs no Lua code. TW_NONE means that a page of the store is
 * missing. `top` is the index of the top of the stack. */
static TW_HOT tw_status try_insert(lua_State *L, twl_self self, const twl_request *request, int top,
                                   tw_time *now, tw_id *id) {
  tw_scheduler *core = twl_core(self.scheduler);
  tw_options options = request->options;
  options.group = self.group;
  uint32_t slot = 0;
  tw_status status = options.tag & (TWL_SHAPE | TWL_CRON) ? tw_next_slot(core, &slot) : TW_OK;
  if (status != TW_OK)
    return status;
  if (!twl_push_pages(L, self, slot, options.tag))
    return TW_NONE;
  if (options.tag & TWL_KEYED && !tw_reserve_label(core, slot))
    return TW_NO_MEMORY;
  tw_timer old;
  old.id = 0;
  bool replaces =
      options.tag & TWL_KEYED && twl_find_key(L, self, request->values.key, request->label, &old);
  *now = twl_now(self.scheduler);
  status = request->date == TW_NO_DATE ? tw_add(core, *now, request->delay, &options, id)
                                       : tw_add_at(core, *now, request->date, &options, id);
  if (status != TW_OK)
    return status;
  twl_store(L, self, top, slot, options.tag, request->values);
  if (options.tag & TWL_KEYED)
    tw_set_label(core, slot, request->label);
  if (replaces)
    cancel_with_care(L, self.scheduler, self.anchors, old.id);
  return TW_OK;
}

/* What picks a callback's cell, or NULL for one that is no function and no name. */
static const void *address_of(lua_State *L, int index) {
  if (lua_type(L, index) == LUA_TSTRING && !lua_topointer(L, index))
    return lua_tostring(L, index);
  return lua_type(L, index) == LUA_TSTRING || lua_isfunction(L, index) ? lua_topointer(L, index)
                                                                       : NULL;
}

/* Finalizers can give a cell to another callback, so each attempt asks for it again. */
tw_id twl_insert(lua_State *L, twl_self self, twl_request *request) {
  const void *callback = address_of(L, request->values.callback);
  unsigned tag = request->options.tag;
  bool collected = false;
  for (unsigned place = 0;;) {
    if (place != TWL_OWN_CALLBACK)
      place = twl_choose_cell(self.scheduler, callback, tag & TWL_METHOD);
    request->options.tag = (uint16_t)(tag | place);
    luaL_checkstack(L, LUA_MINSTACK, NULL);
    int top = lua_gettop(L);
    tw_time now;
    tw_id id;
    uint32_t slot;
    tw_status status = try_insert(L, self, request, top, &now, &id);
    lua_settop(L, top);
    if (status == TW_OK)
      return id;
    if (status == TW_NONE && (status = tw_next_slot(twl_core(self.scheduler), &slot)) == TW_OK)
      twl_make_pages(L, self, slot, request->options.tag);
    else if (!twl_should_retry(L, status, &collected))
      twl_raise(L, status);
  }
}

int twl_return_inserted(lua_State *L, twl_self self, twl_request *request) {
  tw_id id = twl_insert(L, self, request);
  twl_check_promise(L, self);
  twl_push_integer(L, id);
  return 1;
}

/* Any add or set: (ms, fn, cyclic, ...), after the key if there is one. */
static TW_COLD int add_with_care(lua_State *L, twl_self self, bool keyed) {
  twl_request request = {.date = TW_NO_DATE};
  if (keyed)
    twl_take_key(L, self, &request);
  twl_value delay = twl_nth(self, keyed);
  twl_value cyclic = twl_nth(self, keyed + 2);
  request.delay = twl_check_any_delay(L, delay);
  request.values.callback = delay.index + 1;
  request.options.tag |= (uint16_t)twl_check_callback(L, self, twl_nth(self, keyed + 1));
  twl_take_arguments(L, &request, twl_nth(self, keyed + 3));
  if (lua_toboolean(L, cyclic.index))
    read_cyclic(L, cyclic, &request);
  return twl_return_inserted(L, self, &request);
}

/* The tag for a function, or for a method's name that is in a cell; -1 for anything else. */
static TW_HOT int quick_callback(lua_State *L, twl_self self, int index, int *top) {
  const void *callback = lua_topointer(L, index);
  int tag = twl_find_cell(self.scheduler, callback);
  if (tag < 0)
    return lua_isfunction(L, index) ? (int)twl_choose_cell(self.scheduler, callback, TWL_FUNCTION)
                                    : -1;
  if (!(tag & TWL_METHOD))
    return tag;
  *top += 2;
  bool found = self.group && twl_has_method(L, self.scheduler->world, index);
  return found && twl_find_cell(self.scheduler, callback) == tag ? tag : -1;
}

/* `shape` is the tag's bits below its kind. Where it is a constant, the compiler drops what the
 * store and the core would do for other shapes. */
static TW_HOT bool finish_quickly(lua_State *L, twl_self self, twl_request *request, int tag,
                                  unsigned shape, int top) {
  request->options.tag = (uint16_t)(((unsigned)tag & ~(unsigned)(TWL_SHAPE | TWL_CRON)) | shape);
  tw_time now;
  tw_id id;
  if (try_insert(L, self, request, top, &now, &id) != TW_OK)
    return false;
  twl_armed(L, self, self.group ? now : now + request->delay);
  twl_push_integer(L, id);
  return true;
}

/* The usual add, which finds its pages and memory ready. It returns false, having changed nothing,
 * if it does not. The call has `given` arguments, and the stack `top` values. */
static TW_HOT bool add_quickly(lua_State *L, twl_self self, int given, int top, bool keyed) {
  int callback = self.first + keyed + 1;
  int count = given - callback - 1;
  if (given < callback || count > TWL_INLINE_ARGUMENTS)
    return false;
  twl_request request = {.date = TW_NO_DATE,
                         .values = {.callback = callback, .arguments = callback + 2}};
  if (keyed)
    twl_take_key(L, self, &request);
  request.delay = twl_check_delay(L, callback - 1);
  int tag = quick_callback(L, self, callback, &top);
  if (tag < 0)
    return false;
  unsigned key = keyed ? TWL_KEYED : 0;
  unsigned shape =
      ((unsigned)tag & TWL_OWN_CALLBACK) | (count > 0 ? (unsigned)count & TWL_ARGUMENT_COUNT : 0);
  if (count >= 0 && lua_toboolean(L, callback + 1)) {
    read_cyclic(L, twl_argument(callback + 1), &request);
    unsigned name = request.options.tag & TWL_NAMED;
    if (shape == 1 && name)
      return finish_quickly(L, self, &request, tag, 1 | TWL_NAMED | key, lua_gettop(L));
    return finish_quickly(L, self, &request, tag, shape | name | key, lua_gettop(L));
  }
  switch (shape) {
  case 0:
    return finish_quickly(L, self, &request, tag, key, top);
  case 1:
    return finish_quickly(L, self, &request, tag, key | 1, top);
  case TWL_INLINE_ARGUMENTS:
    return finish_quickly(L, self, &request, tag, key | TWL_INLINE_ARGUMENTS, top);
  case TWL_OWN_CALLBACK:
    return finish_quickly(L, self, &request, tag, key | TWL_OWN_CALLBACK, top);
  default:
    return finish_quickly(L, self, &request, tag, key | shape, top);
  }
}

static TW_COLD int add_to_scheduler_with_care(lua_State *L, twl_scheduler *scheduler, int first) {
  return add_with_care(L, (twl_self){scheduler, NULL, first == 1 ? TWL_CONTEXT : 1, first}, false);
}

static int add_to_scheduler(lua_State *L) {
  twl_self self = twl_quick_self(L);
  int given = lua_gettop(L);
  if (add_quickly(L, self, given, given, false))
    return 1;
  lua_settop(L, given);
  return add_to_scheduler_with_care(L, self.scheduler, self.first);
}

static TW_HOT int add_or_set(lua_State *L, bool keyed) {
  int given = lua_gettop(L);
  if (add_quickly(L, twl_quick_group(L, given), given, given + 2, keyed))
    return 1;
  lua_settop(L, given);
  return add_with_care(L, twl_check_group(L), keyed);
}

static int add_to_group(lua_State *L) { return add_or_set(L, false); }
static int set_in_group(lua_State *L) { return add_or_set(L, true); }

/* ---- Changing ---- */

static TW_COLD int reset_with_care(lua_State *L, twl_self self, tw_id id, tw_time delay) {
  tw_scheduler *core = twl_core(self.scheduler);
  twl_value given = twl_nth(self, 2);
  repetition change = {0};
  if (lua_istable(L, given.index))
    read_option_table(L, given, "", &change);
  else if (lua_isnumber(L, given.index))
    change.options.period = twl_check_period(L, given);
  else if (lua_toboolean(L, given.index))
    twl_refuse_type(L, given, "period or table of options");
  tw_info info;
  tw_status status;
  bool collected = false;
  do {
    do {
      if (!tw_inspect(core, 0, id, &info))
        return twl_return_status(L, TW_NONE);
    } while (change.options.tag && !twl_has_name_page(L, self, info.timer.slot));
    if (info.dated)
      twl_refuse(L, twl_nth(self, 0),
                 "a calendar timer cannot be reset; reset_at moves an 'at' timer");
    if (info.period == 0 && lacks_period(&change.options))
      change.options.period = twl_check_period(L, twl_nth(self, 1));
    status = tw_reset(core, twl_now(self.scheduler), id, delay, &change.options);
  } while (twl_should_retry(L, status, &collected));
  if (status == TW_OK && change.options.tag) {
    twl_store_name(L, self.anchors, info.timer.slot, change.name);
    if (self.scheduler->run) /* so that a call in progress does not end by its old tag */
      self.scheduler->run->has_extras = true;
  }
  twl_check_promise(L, self);
  return twl_return_status(L, status);
}

static int reset_timer(lua_State *L) {
  twl_self self = twl_quick_self(L);
  tw_id id = twl_check_id(L, self.first);
  tw_hint_timer(twl_core(self.scheduler), id);
  tw_time delay = twl_check_delay(L, self.first + 1);
  if (lua_gettop(L) > self.first + 1)
    return reset_with_care(L, self, id, delay);
  tw_time now = twl_now(self.scheduler);
  tw_status status = tw_reset(twl_core(self.scheduler), now, id, delay, NULL);
  if (status > TW_NONE)
    return reset_with_care(L, self, id, delay);
  twl_armed(L, self, now);
  return twl_return_status(L, status);
}

static int set_timer_paused(lua_State *L, bool paused) {
  twl_self self = twl_quick_self(L);
  luaL_argcheck(L, !lua_isnone(L, self.first), self.first,
                "timer id expected; to hold all timers, use a group or speed(0)");
  tw_id id = twl_check_id(L, self.first);
  tw_status status;
  bool collected = false;
  do
    status = tw_set_paused(twl_core(self.scheduler), twl_now(self.scheduler), id, paused);
  while (twl_should_retry(L, status, &collected));
  twl_check_promise(L, self);
  return twl_return_status(L, status);
}

static int pause_timer(lua_State *L) { return set_timer_paused(L, true); }
static int resume_timer(lua_State *L) { return set_timer_paused(L, false); }

const luaL_Reg twl_arming_calls[] = {{"add", add_to_scheduler},
                                     {"cancel", cancel_by_id},
                                     {"clear", clear_scheduler},
                                     {"reset", reset_timer},
                                     {"pause", pause_timer},
                                     {"resume", resume_timer},
                                     {NULL, NULL}};
const luaL_Reg twl_group_arming_calls[] = {
    {"add", add_to_group}, {"set", set_in_group}, {"clear", clear_group}, {NULL, NULL}};
