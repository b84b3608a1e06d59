#include "passes/lower/decompose/planes.h"

#include "ops/emit/padding.h"
#include "ops/ops.h"
#include "passes/lower/decompose/limits.h"
#include "passes/lower/decompose/windows.h"

enum { BATCH, DEPTH };

/* The window over `count` of the axes, from `first` on, followed by axes that it leaves alone. */
static tauto_window part_of(const tauto_window *whole, int first, int count) {
  tauto_window w = tauto_window_new(2, TAUTO_CHANNELS_LAST);
  for (int axis = 0; axis < count; axis++) {
    w.kernel[axis] = whole->kernel[first + axis];
    w.stride[axis] = whole->stride[first + axis];
    w.dilation[axis] = whole->dilation[first + axis];
    w.begin[axis] = whole->begin[first + axis];
    w.end[axis] = whole->end[first + axis];
  }
  w.groups = whole->groups;
  w.rule = whole->rule;
  w.ceil_mode = whole->ceil_mode;
  w.count_padding = whole->count_padding;
  return w;
}

static tauto_value *size(tauto_builder *b, tauto_value *x, int axis) { return tauto_emit_size(b, x, axis, 1); }

/* Gives `y` the batch of `x`, the depth of `deep`, and the other sizes of `planes`. */
static tauto_value *as_volume(tauto_builder *b, tauto_value *y, tauto_value *x, tauto_value *deep,
                              tauto_value *planes) {
  return EMIT_RESHAPE_TO(b, y, size(b, x, BATCH), size(b, deep, DEPTH), size(b, planes, 1), size(b, planes, 2),
                         size(b, planes, 3));
}

tauto_value *tauto_emit_pool_by_planes(tauto_builder *b, const tauto_node *node) {
  tauto_window within = part_of(node->attrs, 1, 2), across = part_of(node->attrs, 0, 1);
  tauto_value *x = node->in[0],
              *planes = tauto_emit_window_like(b, node, &within, tauto_emit_merge(b, x, BATCH, 2), NULL);
  bool spares_depth = across.kernel[0] == 1 && across.stride[0] == 1 && !across.begin[0] && !across.end[0];
  if (spares_depth) return as_volume(b, planes, x, x, planes);
  tauto_value *rows = EMIT_RESHAPE_TO(b, planes, size(b, x, BATCH), size(b, x, DEPTH), tauto_emit_size(b, planes, 1, 2),
                                      size(b, planes, 3));
  rows = tauto_emit_window_like(b, node, &across, rows, NULL);
  return as_volume(b, rows, x, rows, planes);
}

tauto_value *tauto_emit_conv_by_planes(tauto_builder *b, const tauto_node *node) {
  tauto_window whole = *(const tauto_window *)node->attrs;
  int taps = (int)whole.kernel[0];
  if (taps > TAUTO_MOST_UNROLLED_TAPS)
    return TAUTO_CANNOT_LOWER(b, node, "over more than %d planes", TAUTO_MOST_UNROLLED_TAPS);
  if (!tauto_window_fix_padding(b->graph->symbols, node, &whole) || whole.begin[0] || whole.end[0])
    return tauto_emit_pad_then_window(b, node);
  /* Groups need the planes of a channel side by side, which is slower to copy. */
  bool interleaves = whole.groups > 1;
  tauto_value *x = node->in[0], *weights = node->in[1], *seen[TAUTO_MOST_UNROLLED_TAPS], *deep = NULL;
  for (int tap = 0; tap < taps; tap++) {
    int64_t first = tap * whole.dilation[0],
            end = tap + 1 < taps ? first + 1 - tauto_window_span(&whole, 0) : INT32_MAX;
    deep = EMIT(b, slice, x, CONST_INTS(b, first), CONST_INTS(b, end), CONST_INTS(b, DEPTH),
                CONST_INTS(b, whole.stride[0]));
    seen[tap] = tauto_emit_merge(b, deep, BATCH, 2);
    if (interleaves) seen[tap] = tauto_emit_trailing_axes(b, seen[tap], 1);
  }
  tauto_value *planes = tauto_emit_list(b, &tauto_op_concat, &(tauto_axis_attrs){.axis = -1}, seen, taps);
  if (interleaves) planes = tauto_emit_merge(b, planes, 3, 2);
  if (!interleaves) weights = EMIT_TRANSPOSE(b, weights, 0, 2, 1, 3, 4);
  tauto_window within = part_of(&whole, 1, 2);
  planes = tauto_emit_window_like(b, node, &within, planes, tauto_emit_merge(b, weights, 1, 2));
  return as_volume(b, planes, x, deep, planes);
}
