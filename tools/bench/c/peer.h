/* One C timer library, as driver.c uses it. Each is linked into a program of its own. */
#ifndef PEER_H
#define PEER_H

#include <stddef.h>
#include <stdint.h>

/* Timer memory is not touched here, so every library pays for that in peer_add. */
void peer_open(size_t count);

/* Delays count from the library's cached time, as is usual inside an event loop. */
void peer_add(const uint32_t *delays, size_t count);

/* Runs what is due, and returns the callbacks made. */
size_t peer_expire(void);

#endif
