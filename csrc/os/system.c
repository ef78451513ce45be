#if !defined(_WIN32) && !defined(_POSIX_C_SOURCE)
#define _POSIX_C_SOURCE 200809L /* NOLINT: the reserved name is the interface */
#endif

#include "system.h"

#include <time.h>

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

/* Windows counts tenths of a microsecond from 1601. The plainer call moves only every 16 ms. */
tw_date tw_system_date(void) {
  FILETIME now;
  GetSystemTimePreciseAsFileTime(&now);
  uint64_t ticks = (uint64_t)now.dwHighDateTime << 32 | now.dwLowDateTime;
  return in_range((tw_date)(ticks / 10) - INT64_C(11644473600000000));
}

static bool read_zones(time_t time, struct tm *local, struct tm *universal) {
  return localtime_s(local, &time) == 0 && gmtime_s(universal, &time) == 0;
}

/* It can end up to a tick of the system early, so the caller looks at the clock again. */
void tw_system_sleep(tw_time span) { Sleep((DWORD)((span + TW_MILLISECOND - 1) / TW_MILLISECOND)); }

#else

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

static bool read_zones(time_t time, struct tm *local, struct tm *universal) {
  return localtime_r(&time, local) && gmtime_r(&time, universal);
}

void tw_system_sleep(tw_time span) {
  nanosleep(&(struct timespec){.tv_sec = (time_t)(span / SECOND), .tv_nsec = (long)(span % SECOND)},
            NULL);
}

#endif

tw_date tw_system_shown_date(tw_date date) {
  tw_date latest = in_range((tw_date)time(NULL) * 1000000 + 999999);
  return date < latest ? date : latest;
}

bool tw_system_local_offset(int64_t seconds, int32_t *offset) {
  struct tm local;
  struct tm universal;
  if ((time_t)seconds != seconds || !read_zones((time_t)seconds, &local, &universal))
    return false;
  int days = local.tm_year == universal.tm_year ? local.tm_yday - universal.tm_yday
                                                : local.tm_year - universal.tm_year;
  int minutes =
      (days * 24 + local.tm_hour - universal.tm_hour) * 60 + local.tm_min - universal.tm_min;
  *offset = minutes * 60 + local.tm_sec - universal.tm_sec;
  return true;
}
