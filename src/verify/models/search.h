/* Searches for inputs that the first graph accepts, and then varies their sizes and values. */
#pragma once

#include "verify/models/comparison.h"

/* Gives `sized`, and the figures that go with it, the sizes of the first probe. It stays NULL if A rejects those. */
tauto_status tauto_size_first_probe(tauto_comparison *c);
/* Walks made-up inputs until the budget is spent or the graphs differ. The first probe may have been `shown` already.
 */
tauto_status tauto_probe_at_random(tauto_comparison *c, bool shown);
/* Walks the inputs of the settings. */
tauto_status tauto_probe_as_given(tauto_comparison *c);
