#include "ledger.h"

#include <stdlib.h>

typedef union header {
  size_t size;
  long double alignment;
} header;

static bool refuses(ledger *accounts, size_t growth) {
  uint64_t request = ++accounts->requests;
  bool refused = request >= accounts->fail_first && request <= accounts->fail_last;
  refused |= accounts->limit && accounts->bytes + growth > accounts->limit;
  accounts->refusals += refused;
  return refused;
}

void *ledger_allocate(void *context, void *block, size_t old_size, size_t new_size) {
  ledger *accounts = context;
  header *start = block ? (header *)block - 1 : NULL;
  size_t held = start ? start->size : 0;
  if (start && held != old_size)
    abort();
  if (new_size == 0) {
    accounts->bytes -= held;
    free(start);
    return NULL;
  }
  if (new_size > held && refuses(accounts, new_size - held))
    return NULL;
  start = realloc(start, sizeof(header) + new_size);
  if (!start)
    abort();
  start->size = new_size;
  accounts->bytes += new_size - held;
  return start + 1;
}

void ledger_fail(ledger *accounts, uint64_t nth, bool persistent) {
  accounts->fail_first = accounts->requests + nth;
  accounts->fail_last = persistent ? UINT64_MAX : accounts->fail_first;
}

void ledger_recover(ledger *accounts) { accounts->fail_first = accounts->fail_last = 0; }
