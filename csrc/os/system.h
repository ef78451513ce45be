/* All that the module asks of the operating system. */
#ifndef TW_SYSTEM_H
#define TW_SYSTEM_H

#include "../core/tickwheel.h"

/* Nanoseconds since some fixed moment. Changing the system's date has no effect on it. */
TW_API tw_time tw_system_monotonic(void);

/* The system's date, kept within what the core takes. */
TW_API tw_date tw_system_date(void);

/* May return early, as when a signal arrives. */
TW_API void tw_system_sleep(uint32_t milliseconds);

#endif
