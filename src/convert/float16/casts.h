/* Places the Casts between float32 and float16. */
#pragma once

#include "convert/float16/choices.h"

/* Sets `narrow` for every node. One with a reason takes float32, and any other layer float16. The rest take whichever
 * needs the fewest Casts in all: at a tie float16, except at the model's edges. */
tauto_status tauto_place_casts(const tauto_choices *choices);
