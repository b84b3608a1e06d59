/* Lets the compiler turn the copy of an element into one instruction. */
#pragma once

#include <stdint.h>

/* Runs `loop`, in which `bytes` is the given size, and a constant if it is one of the usual small ones. */
#define TAUTO_BY_SIZE(given, loop)        \
  switch (given) {                        \
    TAUTO_SIZE_CASE(case 1, 1, loop)      \
    TAUTO_SIZE_CASE(case 2, 2, loop)      \
    TAUTO_SIZE_CASE(case 4, 4, loop)      \
    TAUTO_SIZE_CASE(case 8, 8, loop)      \
    TAUTO_SIZE_CASE(case 12, 12, loop)    \
    TAUTO_SIZE_CASE(case 16, 16, loop)    \
    TAUTO_SIZE_CASE(default, given, loop) \
  }
#define TAUTO_SIZE_CASE(label, value, loop) \
  label : {                                 \
    const int64_t bytes = (value);          \
    loop;                                   \
    break;                                  \
  }
