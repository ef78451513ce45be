/* What the core asks of a compiler beyond C11, each with a plain fallback. */
#ifndef TW_COMPILER_H
#define TW_COMPILER_H

#include <stdint.h>

#ifdef __GNUC__

#ifdef __NO_INLINE__ /* debug and coverage builds */
#define TW_HOT static inline
#else
#define TW_HOT static inline __attribute__((always_inline))
#endif
#define TW_PREFETCH(address) __builtin_prefetch(address)

/* `bits` is not 0. */
static inline unsigned tw_lowest_bit(uint64_t bits) { return (unsigned)__builtin_ctzll(bits); }

#else

#define TW_HOT static inline
#define TW_PREFETCH(address) ((void)(address))

static inline unsigned tw_lowest_bit(uint64_t bits) {
  unsigned position = 0;
  while (!(bits >> position & 1))
    position++;
  return position;
}

#endif
#endif
