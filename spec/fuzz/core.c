/* libFuzzer: operations on each queue against the model, some with failing memory. */
#include "../core/support/script.h"
#include "../core/support/speeds.h"

static model world;
static const tw_queue_kind queues[] = {TW_WHEEL, TW_HEAP, TW_HEAP_THEN_WHEEL};

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
  choices source = {.bytes = bytes, .left = size};
  if (size % 3 == 1) {
    uint64_t fail_at = choose(&source, 30);
    speeds_play(&source, queues[size / 3 % 3], 300, fail_at);
    return 0;
  }
  script_open(&world, &source, (tw_config){.queue = queues[choose(&source, 3)]});
  if (choose(&source, 2)) {
    uint64_t nth = 1 + choose(&source, 100);
    ledger_fail(&world.accounts, nth, choose(&source, 2));
  }
  script_run(&world, &source, size ? 200 : 0);
  ledger_recover(&world.accounts);
  script_drain(&world);
  model_close(&world);
  return 0;
}
