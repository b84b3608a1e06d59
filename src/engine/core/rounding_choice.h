/* Asking an engine for the bfloat16 mode. */
#pragma once

#include <stdbool.h>

/* All zero rounds every product that the mode's rules allow. */
typedef struct tauto_rounding_choice {
  /* If this is set, it is asked about each of those, in the order in which they run. The name of the layer lasts only
   * for the call. */
  bool (*admits)(void *context, const char *layer);
  void *context;
} tauto_rounding_choice;
