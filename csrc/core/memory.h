/* The caller's allocator, with a count of the bytes held from it. */
#ifndef TW_MEMORY_H
#define TW_MEMORY_H

#include "tickwheel.h"

typedef struct tw_memory {
  tw_allocator *allocate;
  void *context;
  size_t bytes;
} tw_memory;

/* `new_size` is not 0. On failure returns NULL and leaves `block` as it was. */
static inline void *tw_resize(tw_memory *memory, void *block, size_t old_size, size_t new_size) {
  void *resized = memory->allocate(memory->context, block, old_size, new_size);
  if (resized)
    memory->bytes += new_size - old_size;
  return resized;
}

static inline void *tw_allocate(tw_memory *memory, size_t size) {
  return tw_resize(memory, NULL, 0, size);
}

static inline void tw_deallocate(tw_memory *memory, void *block, size_t size) {
  if (!block)
    return;
  memory->allocate(memory->context, block, size, 0);
  memory->bytes -= size;
}

#endif
