/* A stream of decisions: endless from a seed, or read from a fuzzer's bytes. */
#ifndef CHOICES_H
#define CHOICES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct choices {
  uint64_t seed;
  const uint8_t *bytes; /* NULL: use the seed */
  size_t left;
} choices;

static inline bool choices_spent(const choices *source) { return source->bytes && !source->left; }

/* A number below `bound`. Spent bytes give 0. */
static inline uint64_t choose(choices *source, uint64_t bound) {
  uint64_t value = 0;
  if (source->bytes) {
    for (uint64_t range = bound - 1; range && source->left; range >>= 8, source->left--)
      value = value << 8 | *source->bytes++;
  } else {
    for (int half = 0; half < 2; half++) {
      source->seed = source->seed * UINT64_C(6364136223846793005) + 1;
      value = value << 32 | source->seed >> 32;
    }
  }
  return value % bound;
}

#endif
