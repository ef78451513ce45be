/* A heap of timers. It holds next to nothing while it is small, where a wheel holds 16 KiB a
 * level. */
#include "queue.h"

enum { SMALLEST_ROOM = 10 };

static bool set_room(tw_heap *heap, uint32_t room) {
  tw_heap_entry *entries = tw_resize(heap->pool->memory, heap->entries,
                                     heap->room * sizeof *entries, room * sizeof *entries);
  if (!entries)
    return false;
  heap->entries = entries;
  heap->room = room;
  return true;
}

void tw_heap_close(tw_heap *heap) {
  tw_deallocate(heap->pool->memory, heap->entries, heap->room * sizeof(tw_heap_entry));
  *heap = (tw_heap){.pool = heap->pool};
}

bool tw_heap_reserve(tw_heap *heap, uint32_t more) {
  if (heap->count + more <= heap->room)
    return true;
  uint32_t room = SMALLEST_ROOM;
  while (room < heap->count + more)
    room *= 2;
  return set_room(heap, room);
}

static void put(tw_heap *heap, uint32_t position, tw_heap_entry entry) {
  heap->entries[position] = entry;
  tw_pool_node(heap->pool, entry.slot)->position = position;
}

/* Each moves a hole to where `entry` belongs, and returns that position. */
static uint32_t rise(tw_heap *heap, uint32_t hole, const tw_heap_entry *entry) {
  while (hole > 0) {
    uint32_t parent = (hole - 1) / TW_HEAP_ARITY;
    if (!tw_heap_before(entry, &heap->entries[parent]))
      break;
    put(heap, hole, heap->entries[parent]);
    hole = parent;
  }
  return hole;
}

static uint32_t sink(tw_heap *heap, uint32_t hole, const tw_heap_entry *entry) {
  for (uint32_t first; (first = hole * TW_HEAP_ARITY + 1) < heap->count;) {
    uint32_t least = first;
    for (uint32_t child = first + 1; child < first + TW_HEAP_ARITY && child < heap->count; child++)
      if (tw_heap_before(&heap->entries[child], &heap->entries[least]))
        least = child;
    if (!tw_heap_before(&heap->entries[least], entry))
      break;
    put(heap, hole, heap->entries[least]);
    hole = least;
  }
  return hole;
}

void tw_heap_insert(tw_heap *heap, tw_heap_entry entry) {
  put(heap, rise(heap, heap->count++, &entry), entry);
}

void tw_heap_remove(tw_heap *heap, const tw_node *node) {
  uint32_t hole = node->position;
  tw_heap_entry last = heap->entries[--heap->count];
  if (hole < heap->count)
    put(heap, sink(heap, rise(heap, hole, &last), &last), last);
  if (heap->room > SMALLEST_ROOM && heap->count < heap->room / 4)
    set_room(heap, heap->room / 2); /* if this fails, the larger array serves as well */
}
