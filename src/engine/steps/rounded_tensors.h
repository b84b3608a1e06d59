/* In the bfloat16 mode, many tensors are read only by convolutions that round them. The step that writes such a tensor
 * may as well round it, which halves the traffic to memory and changes no bit. */
#pragma once

#include "engine/steps/planner.h"

/* Changes the finished steps of a plan accordingly. It must come before the tensors get their memory. */
tauto_status tauto_store_tensors_rounded(tauto_planner *planner);
