/* What the kernels run on. */
#pragma once

#include "base/threads.h"
#include "kernels/isa.h"

typedef struct tauto_device {
  const tauto_isa *isa;
  tauto_threads *threads;
} tauto_device;
