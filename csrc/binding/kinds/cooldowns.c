/* A cooldown's charges, on the own time of its group.
 *
 * While that group is being restored, a keyed cooldown has two sets. The restore's calls use the
 * past. Other coroutines spend from the present, which starts full; they see the two debts added
 * together, and that sum is what remains when the restore ends. */
#include "kinds.h"

static tw_cooldown *bring_up_to(twl_charges *charges, tw_mark time, double *rest) {
  charges->cooldown.full_at =
      tw_cooldown_debt(&charges->cooldown, tw_mark_advance(&charges->mark, time, rest));
  return &charges->cooldown;
}

static bool has_past(twl_cooldown *object) {
  return object->is_restoring && !twl_is_closed(object->scheduler);
}

/* NULL unless `L` is inside the restore. */
static tw_cooldown *past_for(lua_State *L, twl_cooldown *object, double *rest) {
  tw_scheduler *core = twl_core(object->scheduler);
  if (!has_past(object) || !twl_follow_asker(L, object->scheduler) ||
      !tw_replay_is_active(core, object->group))
    return NULL;
  return bring_up_to(&object->past->charges, tw_replay_time(core, TW_NEVER, object->group), rest);
}

tw_cooldown twl_cooldown_at(twl_cooldown *object, tw_time now, double *rest) {
  tw_cooldown present = *bring_up_to(&object->present, tw_group_time(object->group, now), rest);
  if (!has_past(object))
    return present;
  twl_charges copy = object->past->charges;
  tw_cooldown *sum =
      bring_up_to(&copy, tw_replay_time(twl_core(object->scheduler), now, object->group), rest);
  if (object->past->rate_is_final)
    tw_cooldown_change(sum, 0, present.period, present.charges);
  sum->full_at = present.full_at + (object->past->debt_is_final ? 0 : sum->full_at);
  sum->full_at = sum->full_at < TW_MAX_DELAY ? sum->full_at : TW_MAX_DELAY;
  return *sum;
}

tw_cooldown twl_cooldown_seen(lua_State *L, twl_cooldown *object, double *rest) {
  const tw_cooldown *past = past_for(L, object, rest);
  return past ? *past : twl_cooldown_at(object, twl_read_clock(object->scheduler), rest);
}

tw_cooldown *twl_cooldown_to_change(lua_State *L, twl_cooldown *object, bool sets_rate,
                                    bool sets_debt) {
  double rest;
  tw_cooldown *past = past_for(L, object, &rest);
  if (past)
    return past;
  if (has_past(object)) {
    object->past->rate_is_final |= sets_rate;
    object->past->debt_is_final |= sets_debt;
  }
  return bring_up_to(&object->present,
                     tw_group_time(object->group, twl_read_clock(object->scheduler)), &rest);
}

void twl_cooldown_join(twl_cooldown *object, twl_charges past) {
  *object->past = (twl_cooldown_past){.charges = past};
  object->present.cooldown =
      (tw_cooldown){.period = past.cooldown.period, .charges = past.cooldown.charges};
  object->is_restoring = true;
}

void twl_cooldown_leave(twl_cooldown *object) {
  tw_time now = twl_read_clock(object->scheduler);
  double rest;
  object->present.cooldown = twl_cooldown_at(object, now, &rest);
  object->present.mark = tw_mark_before(tw_group_time(object->group, now), rest);
  object->is_restoring = false;
}
