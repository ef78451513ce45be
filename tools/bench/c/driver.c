/* Usage: PROGRAM SIZE. Prints the nanoseconds to add one timer and expire it. */
#include <stdio.h>
#include <stdlib.h>

#include "../../../csrc/os/system.h"
#include "../../../spec/core/support/choices.h"
#include "peer.h"

int main(int argc, char **argv) {
  size_t count = argc == 2 ? strtoul(argv[1], NULL, 10) : 0;
  uint32_t *delays = count >= 100 ? malloc(count * sizeof *delays) : NULL;
  if (!delays)
    return 2;
  uint32_t longest = count < 100000 ? (uint32_t)count / 100 : 1000;
  choices source = {.seed = 1};
  for (size_t index = 0; index < count; index++)
    delays[index] = 1 + (uint32_t)choose(&source, longest);
  peer_open(count);

  tw_time start = tw_system_monotonic();
  peer_add(delays, count);
  tw_time adding = tw_system_monotonic() - start;
  tw_system_sleep((longest + 20) * TW_MILLISECOND);
  start = tw_system_monotonic();
  size_t calls = peer_expire();
  tw_time expiring = tw_system_monotonic() - start;

  free(delays);
  printf("core\t%f\n", (double)(adding + expiring) / (double)count);
  return calls == count ? 0 : 1;
}
