/* The core for C and C++, as one file to compile. */
#include "core/core.c"
