/* How long a host may sleep on a scheduler, and the hook that tells it to wake sooner.
 *
 * A host sets its alarm by `next_due`. With a hook set, that call notes the due time and the date
 * that it went by. A call that brings either forward calls the hook, once: the hook is then spent,
 * until the next `next_due`. */
#include "calls.h"

/* The game's clock may jump, so a loop looks at it this often. */
#define GAME_CLOCK_CHECK (1000 * TW_MILLISECOND)

/* The core's wait is for a clock at real speed, so only its part for the system's date is used. */
tw_time twl_next_wait(twl_scheduler *scheduler) {
  tw_scheduler *core = twl_core(scheduler);
  tw_time now = twl_with_date(scheduler, twl_read_clock(scheduler));
  tw_time due = tw_next_due(core);
  tw_time wait =
      due == TW_NEVER ? TW_NEVER : twl_real_span(&scheduler->clock, due > now ? due - now : 0);
  const twl_game_time *game = scheduler->game_time;
  if (game && game->fps && wait != TW_NEVER)
    wait = wait > game->carry ? (wait - game->carry + game->fps - 1) / game->fps * 1000 : 0;
  if (game && game->has_clock && wait != TW_NEVER && wait > GAME_CLOCK_CHECK)
    wait = GAME_CLOCK_CHECK;
  if (tw_next_date(core) == TW_NO_DATE)
    return wait;
  if (scheduler->crons & (TWL_DATE_STEPPED | TWL_REPLANNING))
    return 0;
  tw_time dated = !tw_date_is_tied(core)    ? tw_date_wait(core)
                  : game && game->has_clock ? GAME_CLOCK_CHECK
                                            : TW_MAX_DELAY;
  return dated < wait ? dated : wait;
}

/* As an unsigned number, "no date" is later than any. */
static uint64_t next_date(twl_scheduler *scheduler) {
  return (uint64_t)tw_next_date(twl_core(scheduler));
}

/* With no hook `alarm_due` is 0, which no deadline is before. */
void twl_note_alarm(twl_scheduler *scheduler) {
  bool has_hook = scheduler->hook != TWL_NO_HOOK;
  scheduler->hook = has_hook ? TWL_HOOK_ARMED : TWL_NO_HOOK;
  scheduler->alarm_due = has_hook ? tw_next_due(twl_core(scheduler)) : 0;
  scheduler->alarm_date = next_date(scheduler);
}

void twl_forget_alarm(twl_scheduler *scheduler) {
  if (scheduler->hook == TWL_NO_HOOK)
    return;
  scheduler->hook = TWL_HOOK_ARMED;
  scheduler->alarm_due = scheduler->alarm_date = TW_NEVER;
}

/* The call that brought a timer forward has succeeded, so the hook's error is reported, not
 * raised. If it is an adapter's, it may have set no alarm, so the next change calls it again. */
static void call_hook(lua_State *L, twl_self self) {
  twl_state *state = self.scheduler->state;
  int top = lua_gettop(L);
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  twl_push_shared(L, state, TWL_CATCHER);
  self = twl_with_roots(L, self);
  lua_rawgeti(L, self.roots, TWL_HOOK);
  int status = self.scheduler->hook_is_hosts ? lua_pcall(L, 0, 0, top + 1)
                                             : twl_guarded_call(L, state, 0, 0, top + 1);
  if (status != LUA_OK) {
    twl_take_traceback(L, state);
    twl_report_nameless(L, self, 0);
    if (self.scheduler->hook_is_hosts)
      twl_forget_alarm(self.scheduler);
  }
  lua_settop(L, top);
}

/* A run tells the hook later: when it blocks or ends. */
static TW_COLD void check_alarm(lua_State *L, twl_scheduler *scheduler, tw_group *group,
                                int roots) {
  if (scheduler->hook != TWL_HOOK_ARMED || scheduler->call ||
      (tw_next_due(twl_core(scheduler)) >= scheduler->alarm_due &&
       next_date(scheduler) >= scheduler->alarm_date))
    return;
  scheduler->hook = TWL_HOOK_SPENT;
  scheduler->alarm_due = 0;
  call_hook(L, (twl_self){.scheduler = scheduler, .group = group, .roots = roots});
}

TW_HOT void twl_check_alarm(lua_State *L, twl_self self) {
  check_alarm(L, self.scheduler, self.group, self.roots);
}

int twl_return_change(lua_State *L, twl_self self, tw_status status) {
  twl_check_alarm(L, self);
  return twl_return_status(L, status);
}

TW_HOT void twl_timer_started(lua_State *L, twl_self self, tw_time deadline) {
  if (deadline < self.scheduler->alarm_due)
    twl_check_alarm(L, self);
}

void twl_clock_moved(lua_State *L, twl_self self) {
  if (self.scheduler->hook != TWL_HOOK_ARMED)
    return;
  twl_forget_alarm(self.scheduler);
  twl_check_alarm(L, self);
}
