#include "engine/core/filters.h"

#include "ops/ops.h"

tauto_filter tauto_describe_filter(const tauto_node *node, tauto_filter_layout *layout) {
  const tauto_window *window = node->attrs;
  tauto_tensor w = tauto_shape_of(node->in[1]);
  int64_t taps = tauto_product(window->kernel, window->rank), leading = w.dims[0] / window->groups;
  tauto_filter filter = {.transposed = window->transposed,
                         .groups = window->groups,
                         .depth = window->transposed ? leading : w.dims[1],
                         .width = window->transposed ? w.dims[1] : leading};
  for (int at = 0, axis = window->rank - TAUTO_SPATIAL; at < TAUTO_SPATIAL; at++, axis++) {
    filter.kernel[at] = axis < 0 ? 1 : window->kernel[axis];
    filter.stride[at] = axis < 0 ? 1 : window->stride[axis];
    filter.dilation[at] = axis < 0 ? 1 : window->dilation[axis];
  }
  *layout = (tauto_filter_layout){.group_step = w.count / window->groups,
                                  .output_step = window->transposed ? taps : filter.depth * taps,
                                  .input_step = window->transposed ? filter.width * taps : taps};
  return filter;
}
