/* An allocator that keeps accounts, and fails on request. */
#ifndef LEDGER_H
#define LEDGER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* All zeros never fail. Growth is what counts as a request: shrinking and freeing always work. */
typedef struct ledger {
  size_t bytes, limit; /* growth past the limit is refused, unless that is 0 */
  uint64_t requests, refusals;
  uint64_t fail_first, fail_last; /* requests in this range, counted from 1, are refused */
} ledger;

/* Aborts if `old_size` is not the size that the block was given. */
void *ledger_allocate(void *context, void *block, size_t old_size, size_t new_size);

/* Refuses the `nth` request from now, and if `persistent` all after it. */
void ledger_fail(ledger *accounts, uint64_t nth, bool persistent);
void ledger_recover(ledger *accounts);

#endif
