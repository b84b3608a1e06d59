/* Collects everything that is unsupported in a model, so that one message can name it all. Starts zeroed. */
#pragma once

#include "base/map.h"
#include "base/text.h"

typedef struct tauto_refusals {
  TAUTO_LIST(struct tauto_refusal *) causes;
  tauto_map by_cause;
  tauto_arena arena;
} tauto_refusals;

/* Files the thread's last error under `place` if `status` is TAUTO_UNSUPPORTED, and then returns TAUTO_OK. Any other
 * failure comes back with the place in its message. `kind` is what places are called, such as "layer". */
tauto_status tauto_refusals_note(tauto_refusals *refusals, tauto_status status, const char *kind, const char *place);

/* Frees the collection. Returns `status` if that is a failure or nothing was noted, or else the refusal. */
tauto_status tauto_refusals_finish(tauto_refusals *refusals, tauto_status status);
