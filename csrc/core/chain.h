/* A list of timers linked by slot number. It needs no memory, so nothing here can fail. */
#ifndef TW_CHAIN_H
#define TW_CHAIN_H

#include "pool.h"

typedef struct tw_chain {
  uint32_t first, last;
} tw_chain;

#define TW_EMPTY_CHAIN ((tw_chain){TW_NO_SLOT, TW_NO_SLOT})

/* Says where a kind of chain keeps its links. */
typedef tw_links *tw_links_of(const tw_pool *pool, uint32_t slot);

TW_HOT void tw_chain_append(tw_chain *chain, const tw_pool *pool, tw_links_of *links,
                            uint32_t slot) {
  *links(pool, slot) = (tw_links){.previous = chain->last, .next = TW_NO_SLOT};
  *(chain->last == TW_NO_SLOT ? &chain->first : &links(pool, chain->last)->next) = slot;
  chain->last = slot;
}

TW_HOT void tw_chain_remove(tw_chain *chain, const tw_pool *pool, tw_links_of *links,
                            uint32_t slot) {
  tw_links own = *links(pool, slot);
  *(own.previous == TW_NO_SLOT ? &chain->first : &links(pool, own.previous)->next) = own.next;
  *(own.next == TW_NO_SLOT ? &chain->last : &links(pool, own.next)->previous) = own.previous;
}

#endif
