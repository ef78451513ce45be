/* The groups of a replay, and their clocks there. A member goes by the speeds and pauses of the
 * members around it. Other groups have no effect: its timers were not inside them then.
 *
 * Groups are small and many, and few are ever in a replay. So a group has only a flag, and the
 * scheduler finds its replay in a hash table. */
#include "saving.h"

enum { FEWEST_MEMBERS = 8 };

static size_t table_bytes(size_t size) {
  return sizeof(tw_members) + size * sizeof(tw_replay_member *);
}

static tw_replay_member **bucket_of(tw_members *table, const tw_group *group) {
  uint64_t hash = (uint64_t)(uintptr_t)group * TW_SCRAMBLER;
  return &table->buckets[(hash >> 32) & (table->size - 1)];
}

static void link_member(tw_members *table, tw_replay_member *member) {
  tw_replay_member **bucket = bucket_of(table, member->group);
  member->collision = *bucket;
  *bucket = member;
  table->count++;
}

static bool reserve_member(tw_scheduler *scheduler) {
  tw_members *old = scheduler->replaying;
  if (old && old->count < old->size)
    return true;
  size_t size = old ? 2 * old->size : FEWEST_MEMBERS;
  tw_members *table = tw_allocate(&scheduler->memory, table_bytes(size));
  if (!table)
    return false;
  table->count = 0;
  for (table->size = 0; table->size < size; table->size++)
    table->buckets[table->size] = NULL;
  for (size_t bucket = 0; old && bucket < old->size; bucket++) {
    for (tw_replay_member *member = old->buckets[bucket], *next; member; member = next) {
      next = member->collision;
      link_member(table, member);
    }
  }
  tw_deallocate(&scheduler->memory, old, table_bytes(size / 2));
  scheduler->replaying = table;
  return true;
}

TW_HOT bool tw_group_is_replaying(const tw_group *group) { return group->flags & TW_GROUP_APART; }

tw_replay_member *tw_member_of(const tw_scheduler *scheduler, const tw_group *group) {
  if (!scheduler->replaying || !group || !tw_group_is_replaying(group))
    return NULL;
  tw_replay_member *member = *bucket_of(scheduler->replaying, group);
  while (member->group != group)
    member = member->collision;
  return member;
}

tw_group *tw_replay_top(const tw_scheduler *scheduler, const tw_group *group) {
  const tw_replay_member *member = tw_member_of(scheduler, group);
  return member ? member->replay->members->group : NULL;
}

tw_status tw_add_member(tw_scheduler *scheduler, tw_replay *replay, tw_group *group) {
  if (tw_group_is_replaying(group))
    return TW_INVALID;
  tw_replay_member *member = tw_allocate(&scheduler->memory, sizeof *member);
  if (!member || !reserve_member(scheduler)) {
    tw_deallocate(&scheduler->memory, member, sizeof *member);
    return TW_NO_MEMORY;
  }
  tw_replay_member **link = replay->members ? &replay->members->next : &replay->members;
  *member = (tw_replay_member){.group = group, .replay = replay, .next = *link};
  *link = member;
  link_member(scheduler->replaying, member);
  group->flags |= TW_GROUP_APART;
  tw_continue_apart(scheduler, group, (tw_exact){0, 0});
  return TW_OK;
}

void tw_free_members(tw_scheduler *scheduler, tw_replay *replay) {
  tw_members *table = scheduler->replaying;
  for (tw_replay_member *member; (member = replay->members); table->count--) {
    tw_replay_member **link = bucket_of(table, member->group);
    while (*link != member)
      link = &(*link)->collision;
    *link = member->collision;
    replay->members = member->next;
    tw_deallocate(&scheduler->memory, member, sizeof *member);
  }
  if (table && table->count == 0) {
    tw_deallocate(&scheduler->memory, table, table_bytes(table->size));
    scheduler->replaying = NULL;
  }
}

/* ---- A member's clock ---- */

static bool is_paused(const tw_replay_member *member) {
  return member->group->flags & TW_GROUP_PAUSED;
}

static const tw_replay_member *member_around(const tw_scheduler *scheduler,
                                             const tw_replay_member *member) {
  const tw_replay_member *outer = tw_member_of(scheduler, member->group->parent);
  return outer && outer->replay == member->replay ? outer : NULL;
}

tw_timer_clock tw_clock_apart(const tw_scheduler *scheduler, const tw_group *group) {
  const tw_replay_member *member = tw_member_of(scheduler, group);
  tw_timer_clock clock = {&member->replay->timeline, member->replay->now, 1, false, true};
  for (; member; member = member_around(scheduler, member)) {
    clock.speed *= member->group->speed;
    clock.held |= is_paused(member);
  }
  clock.speed = tw_limit_speed(clock.speed);
  return clock;
}

/* NOLINTNEXTLINE(misc-no-recursion): groups have a limit of depth */
static tw_exact member_time(const tw_scheduler *scheduler, const tw_replay_member *member,
                            tw_time now) {
  const tw_replay_member *outer = member_around(scheduler, member);
  return tw_own_time_from(outer ? member_time(scheduler, outer, now) : tw_exact_of(now),
                          is_paused(member) ? 0 : member->group->speed, member->offset);
}

tw_exact tw_time_apart(const tw_scheduler *scheduler, const tw_group *group) {
  const tw_replay_member *member = tw_member_of(scheduler, group);
  return member ? member_time(scheduler, member, member->replay->now) : (tw_exact){0, 0};
}

void tw_continue_apart(tw_scheduler *scheduler, const tw_group *group, tw_exact before) {
  tw_replay_member *member = tw_member_of(scheduler, group);
  if (!member)
    return;
  member->offset = (tw_exact){0, 0};
  member->offset = tw_exact_subtract(before, tw_time_apart(scheduler, group));
}

/* The members' last speeds count for all of that time, as if the replay had taken none. So do those
 * of the groups around them, if a callback has moved them to another. */
tw_exact tw_time_since_began(const tw_scheduler *scheduler, tw_time now, const tw_group *group) {
  const tw_replay_member *outermost = tw_member_of(scheduler, group);
  const tw_replay *replay = outermost->replay;
  while (member_around(scheduler, outermost))
    outermost = member_around(scheduler, outermost);
  const tw_group *outer = outermost->group->parent;
  bool has_stayed = outer && outer == replay->outer && outer->birth == replay->outer_birth;
  tw_exact passed = tw_exact_subtract(tw_group_time(outer, now - TW_ORIGIN),
                                      has_stayed ? replay->outer_time
                                                 : tw_group_time(outer, replay->began - TW_ORIGIN));
  tw_timer_clock clock = tw_clock_apart(scheduler, group);
  return tw_exact_multiply(passed, clock.held ? 0 : clock.speed);
}

tw_mark tw_replay_final_time(const tw_scheduler *scheduler, tw_time now, const tw_group *group) {
  const tw_replay_member *member = tw_member_of(scheduler, group);
  return tw_exact_add(member_time(scheduler, member, member->replay->present),
                      tw_time_since_began(scheduler, tw_clamp(scheduler, now), group));
}
