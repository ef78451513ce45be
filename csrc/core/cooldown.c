/* A cooldown is one number, the time at which it is full again: each charge spent adds a period. */
#include "tickwheel.h"

tw_time tw_cooldown_debt(const tw_cooldown *cooldown, tw_time now) {
  return cooldown->full_at > now ? cooldown->full_at - now : 0;
}

tw_time tw_cooldown_wait(const tw_cooldown *cooldown, tw_time now) {
  tw_time debt = tw_cooldown_debt(cooldown, now);
  tw_time allowed = (cooldown->charges - 1) * cooldown->period;
  return debt > allowed ? debt - allowed : 0;
}

tw_time tw_cooldown_try(tw_cooldown *cooldown, tw_time now) {
  tw_time wait = tw_cooldown_wait(cooldown, now);
  if (wait == 0)
    cooldown->full_at = now + tw_cooldown_debt(cooldown, now) + cooldown->period;
  return wait;
}

uint64_t tw_cooldown_charges(const tw_cooldown *cooldown, tw_time now) {
  uint64_t spent = (tw_cooldown_debt(cooldown, now) + cooldown->period - 1) / cooldown->period;
  return spent < cooldown->charges ? cooldown->charges - spent : 0;
}
