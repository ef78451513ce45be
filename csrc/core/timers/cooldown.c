/* A cooldown is one number, the time at which it is full again: each charge spent adds a period. */
#include "timers.h"

tw_time tw_cooldown_debt(const tw_cooldown *cooldown, tw_time now) {
  return cooldown->full_at > now ? cooldown->full_at - now : 0;
}

static tw_time wait_for_charges(const tw_cooldown *cooldown, tw_time now, uint64_t count) {
  tw_time debt = tw_cooldown_debt(cooldown, now);
  tw_time allowed = (cooldown->charges - count) * cooldown->period;
  return debt > allowed ? debt - allowed : 0;
}

tw_time tw_cooldown_wait(const tw_cooldown *cooldown, tw_time now) {
  return wait_for_charges(cooldown, now, 1);
}

tw_time tw_cooldown_spend(tw_cooldown *cooldown, tw_time now, uint64_t count) {
  tw_time wait = wait_for_charges(cooldown, now, count);
  if (wait == 0)
    cooldown->full_at = now + tw_cooldown_debt(cooldown, now) + count * cooldown->period;
  return wait;
}

tw_time tw_cooldown_try(tw_cooldown *cooldown, tw_time now) {
  return tw_cooldown_spend(cooldown, now, 1);
}

uint64_t tw_cooldown_charges(const tw_cooldown *cooldown, tw_time now) {
  uint64_t spent = (tw_cooldown_debt(cooldown, now) + cooldown->period - 1) / cooldown->period;
  return spent < cooldown->charges ? cooldown->charges - spent : 0;
}

/* A lock-out, which is a debt of more than all the charges, scales with the period too. */
void tw_cooldown_change(tw_cooldown *cooldown, tw_time now, tw_time period, uint64_t charges) {
  tw_time debt = tw_cooldown_debt(cooldown, now);
  tw_exact owed = tw_exact_divide(tw_exact_of(debt), (double)cooldown->period);
  owed = tw_exact_add(owed, (tw_exact){(double)charges - (double)cooldown->charges, 0});
  debt = tw_exact_floor(tw_exact_add(tw_exact_multiply(owed, (double)period), (tw_exact){0.5, 0}),
                        TW_MAX_DELAY);
  *cooldown = (tw_cooldown){.period = period, .charges = charges, .full_at = debt ? now + debt : 0};
}
