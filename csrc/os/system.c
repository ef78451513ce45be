#if !defined(_WIN32) && !defined(_POSIX_C_SOURCE)
#define _POSIX_C_SOURCE 200809L /* NOLINT: the reserved name is the interface */
#endif

#include "system.h"

#define SECOND (1000 * TW_MILLISECOND)

static tw_date in_range(tw_date date) {
  return date < 0 ? 0 : date > TW_MAX_DATE ? TW_MAX_DATE : date;
}

#ifdef _WIN32

#define WIN32_LEAN_AND_MEAN
#include <windows.h>

tw_time tw_system_monotonic(void) {
  LARGE_INTEGER counter;
  LARGE_INTEGER frequency;
  QueryPerformanceCounter(&counter);
  QueryPerformanceFrequency(&frequency);
  uint64_t ticks = (uint64_t)counter.QuadPart;
  uint64_t rate = (uint64_t)frequency.QuadPart;
  /* In two parts, because ticks * SECOND overflows after half an hour at 10 MHz. */
  return ticks / rate * SECOND + ticks % rate * SECOND / rate;
}

/* Windows counts tenths of a microsecond from 1601. */
tw_date tw_system_date(void) {
  FILETIME now;
  GetSystemTimeAsFileTime(&now);
  uint64_t ticks = (uint64_t)now.dwHighDateTime << 32 | now.dwLowDateTime;
  return in_range((tw_date)(ticks / 10) - INT64_C(11644473600000000));
}

void tw_system_sleep(uint32_t milliseconds) { Sleep(milliseconds); }

#else

#include <time.h>

tw_time tw_system_monotonic(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (tw_time)now.tv_sec * SECOND + (tw_time)now.tv_nsec;
}

tw_date tw_system_date(void) {
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  return in_range((tw_date)now.tv_sec * 1000000 + now.tv_nsec / 1000);
}

void tw_system_sleep(uint32_t milliseconds) {
  struct timespec span = {.tv_sec = (time_t)(milliseconds / 1000),
                          .tv_nsec = (long)(milliseconds % 1000) * 1000000};
  nanosleep(&span, NULL);
}

#endif
