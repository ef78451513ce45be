/* A group in a replay has two states. The group itself is the present, which the world around it
 * sees. Its "past" is the speed, the pause and the own time that the replay's timers go by. The
 * groups outside the replay have no effect on a past: its timers were not inside them then.
 *
 * Groups are small and many, and few are ever in a replay. So a past is not in its group, but in a
 * hash table of the scheduler's. */
#include "timers.h"

enum { FEWEST_PASTS = 8 };

static size_t table_bytes(size_t size) { return sizeof(tw_pasts) + size * sizeof(tw_past *); }

static tw_past **bucket_of(tw_pasts *table, const tw_group *group) {
  uint64_t hash = (uint64_t)(uintptr_t)group * UINT64_C(0x9E3779B97F4A7C15);
  return &table->buckets[(hash >> 32) & (table->size - 1)];
}

static void link_past(tw_pasts *table, tw_past *past) {
  tw_past **bucket = bucket_of(table, past->group);
  past->collision = *bucket;
  *bucket = past;
  table->count++;
}

static bool reserve_past(tw_scheduler *scheduler) {
  tw_pasts *old = scheduler->pasts;
  if (old && old->count < old->size)
    return true;
  size_t size = old ? 2 * old->size : FEWEST_PASTS;
  tw_pasts *table = tw_allocate(&scheduler->memory, table_bytes(size));
  if (!table)
    return false;
  table->count = 0;
  for (table->size = 0; table->size < size; table->size++)
    table->buckets[table->size] = NULL;
  for (size_t bucket = 0; old && bucket < old->size; bucket++) {
    for (tw_past *past = old->buckets[bucket], *next; past; past = next) {
      next = past->collision;
      link_past(table, past);
    }
  }
  tw_deallocate(&scheduler->memory, old, table_bytes(size / 2));
  scheduler->pasts = table;
  return true;
}

tw_past *tw_past_of(const tw_scheduler *scheduler, const tw_group *group) {
  if (!scheduler->pasts || !group || !(group->flags & TW_GROUP_REPLAYS))
    return NULL;
  tw_past *past = *bucket_of(scheduler->pasts, group);
  while (past->group != group)
    past = past->collision;
  return past;
}

tw_status tw_past_add(tw_scheduler *scheduler, tw_replay *replay, const tw_part *part,
                      tw_time now) {
  tw_past *outer = replay->pasts ? tw_past_of(scheduler, part->group->parent) : NULL;
  if (part->group->flags & TW_GROUP_REPLAYS ||
      (replay->pasts && (!outer || outer->replay != replay)))
    return TW_INVALID;
  tw_past *past = tw_allocate(&scheduler->memory, sizeof *past);
  if (!past || !reserve_past(scheduler)) {
    tw_deallocate(&scheduler->memory, past, sizeof *past);
    return TW_NO_MEMORY;
  }
  tw_past **link = replay->pasts ? &replay->pasts->next : &replay->pasts;
  *past = (tw_past){.group = part->group,
                    .replay = replay,
                    .outer = outer,
                    .next = *link,
                    .speed = part->speed,
                    .outer_speed = 1,
                    .paused = part->paused};
  past->offset = tw_exact_subtract(past->offset, tw_past_time(past, now));
  *link = past;
  link_past(scheduler->pasts, past);
  part->group->flags |= TW_GROUP_REPLAYS;
  return TW_OK;
}

void tw_pasts_remove(tw_scheduler *scheduler, tw_replay *replay, bool has_groups) {
  tw_pasts *table = scheduler->pasts;
  for (tw_past *past; (past = replay->pasts); table->count--) {
    tw_past **link = bucket_of(table, past->group);
    while (*link != past)
      link = &(*link)->collision;
    *link = past->collision;
    replay->pasts = past->next;
    if (has_groups)
      past->group->flags &= (uint8_t)~TW_GROUP_REPLAYS;
    tw_deallocate(&scheduler->memory, past, sizeof *past);
  }
  if (table && table->count == 0) {
    tw_deallocate(&scheduler->memory, table, table_bytes(table->size));
    scheduler->pasts = NULL;
  }
}

tw_replay *tw_any_replay(const tw_scheduler *scheduler, size_t *bucket) {
  while (scheduler->pasts && !scheduler->pasts->buckets[*bucket])
    ++*bucket;
  return scheduler->pasts ? scheduler->pasts->buckets[*bucket]->replay : NULL;
}

/* ---- A past's clock ---- */

double tw_past_speed(const tw_past *past) {
  double speed = past->speed;
  for (; past->outer; past = past->outer)
    speed *= past->outer->speed;
  return tw_limit_speed(speed * past->outer_speed);
}

bool tw_past_is_held(const tw_past *past) {
  while (past->outer && !past->paused)
    past = past->outer;
  return past->paused || past->outer_held;
}

/* NOLINTNEXTLINE(misc-no-recursion): groups have a limit of depth */
tw_exact tw_past_time(const tw_past *past, tw_time now) {
  tw_exact outer =
      past->outer ? tw_past_time(past->outer, now)
                  : tw_exact_multiply(tw_exact_of(now), past->outer_held ? 0 : past->outer_speed);
  return tw_own_time_from(outer, past->paused ? 0 : past->speed, past->offset);
}

static void continue_past_time(tw_past *past, tw_exact before) {
  past->offset = (tw_exact){0, 0};
  past->offset = tw_exact_subtract(before, tw_past_time(past, past->replay->now));
}

void tw_past_change(tw_past *past, double speed, bool paused) {
  tw_exact before = tw_past_time(past, past->replay->now);
  past->speed = speed;
  past->paused = paused;
  continue_past_time(past, before);
}

void tw_past_detach(tw_past *past) {
  if (!past->outer)
    return;
  tw_exact before = tw_past_time(past, past->replay->now);
  past->outer_speed = tw_past_speed(past->outer);
  past->outer_held = tw_past_is_held(past->outer);
  past->outer = NULL;
  continue_past_time(past, before);
}

/* ---- The time since the replay began ---- */

/* That is taken to have passed at the group's present speed, back to when it was last settled. */
static tw_exact lived_by(const tw_past *past, tw_time now) {
  tw_exact since = tw_tree_time(past->group, past->replay->settled - TW_ORIGIN);
  return tw_exact_add(past->lived,
                      tw_exact_subtract(tw_tree_time(past->group, now - TW_ORIGIN), since));
}

void tw_replay_settle(tw_replay *replay, tw_time now) {
  if (now <= replay->settled)
    return;
  for (tw_past *past = replay->pasts; past; past = past->next)
    past->lived = lived_by(past, now);
  replay->settled = now;
}

tw_mark tw_replay_time(const tw_scheduler *scheduler, tw_time now, const tw_group *group) {
  const tw_past *past = tw_past_of(scheduler, group);
  if (now == TW_NEVER)
    return tw_past_time(past, past->replay->now);
  return tw_exact_add(tw_past_time(past, past->replay->present),
                      lived_by(past, tw_clamp(scheduler, now)));
}

tw_part tw_group_state(const tw_scheduler *scheduler, tw_group *group) {
  const tw_past *past = tw_past_of(scheduler, group);
  if (past && past->replay->active)
    return (tw_part){group, past->speed, past->paused};
  return (tw_part){group, group->speed, group->flags & TW_GROUP_PAUSED};
}
