/* Groups that change speed, move and pause, beside a model in whole numbers. */
#ifndef SPEEDS_H
#define SPEEDS_H

#include "choices.h"
#include "tickwheel.h"

/* Plays a random script, and aborts at the first difference. From the `fail_at`th allocation on,
 * unless that is 0, memory fails now and then. Returns the calls made. */
uint64_t speeds_play(choices *source, tw_queue_kind queue, unsigned steps, uint64_t fail_at);

#endif
