/* cmocka, with the headers that it needs first. */
#pragma once

/* clang-format off */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <cmocka.h>
/* clang-format on */

#include "tauto.h"

#define assert_ok(call)                                         \
  do {                                                          \
    if ((call) != TAUTO_OK) fail_msg("%s", tauto_last_error()); \
  } while (0)
