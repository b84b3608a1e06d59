#include "model/axes.h"

#include <stdio.h>

/* A picture has at most so many channels, and no image has a side that short. */
enum { FEW = 4 };

/* Whether the node's output has the axes of `operand`, in order unless it is a Transpose. */
static bool keeps_axes(const tauto_node *node, const tauto_value *operand) {
  unsigned rearranges = TAUTO_OP_RESHAPES | TAUTO_OP_READS_SHAPE | TAUTO_OP_OPAQUE | TAUTO_OP_DYNAMIC;
  return node->op && operand && !operand->from_constants && !operand->constant && !node->body_count &&
         node->out[0]->type.rank == operand->type.rank &&
         (node->op == &tauto_op_identity || !(node->op->traits & rearranges));
}

/* The reader to follow, which is one with channels if there is any. */
static const tauto_node *next_reader(const tauto_value *value) {
  const tauto_node *next = NULL;
  TAUTO_EACH_USE(use, value) {
    if (!keeps_axes(use->node, value)) continue;
    if (use->node->op->traits & TAUTO_OP_WINDOW && tauto_use_position(use) == 0) return use->node;
    if (!next || next->op->traits & TAUTO_OP_REDUCES) next = use->node;
  }
  return next;
}

/* `origin` says, for each axis of the value at hand, which axis of the port it is. */
static void permute(tauto_ints *origin, const tauto_ints *perm) {
  tauto_ints before = *origin;
  for (int axis = 0; axis < perm->count; axis++) origin->at[axis] = before.at[perm->at[axis]];
}

static int input_channel_axis(const tauto_value *input) {
  tauto_ints origin = tauto_ints_range(input->type.rank);
  for (const tauto_node *node = next_reader(input); node; node = next_reader(node->out[0])) {
    if (node->op->traits & TAUTO_OP_WINDOW) return (int)origin.at[tauto_window_channel_axis(node)];
    if (node->op != &tauto_op_transpose) continue;
    tauto_ints perm = tauto_transpose_perm(node);
    permute(&origin, &perm);
  }
  return -1;
}

/* A softmax may run along a side, as for a heat map, so it counts only where there is no window. */
int tauto_output_channel_axis(const tauto_value *output) {
  int rank = output->type.rank, softmax_axis = -1;
  if (rank < 3) return -1;
  tauto_ints origin = tauto_ints_range(rank);
  for (const tauto_node *node = output->producer; node && node->in_count;) {
    const tauto_value *operand = keeps_axes(node, node->in[0]) ? node->in[0] : tauto_node_input(node, 1);
    if (!keeps_axes(node, operand)) break;
    if (node->op->traits & TAUTO_OP_WINDOW) return (int)origin.at[tauto_window_channel_axis(node)];
    if (node->op->numerics & TAUTO_NUMERIC_SOFTMAX && softmax_axis < 0)
      softmax_axis = (int)origin.at[tauto_axis_of(((const tauto_axis_attrs *)node->attrs)->axis, rank)];
    if (node->op == &tauto_op_transpose) {
      tauto_ints perm = tauto_transpose_perm(node), inverse = tauto_ints_inverse(&perm);
      permute(&origin, &inverse);
    }
    node = operand->producer;
  }
  return softmax_axis;
}

static bool is_few(tauto_dim size) { return tauto_dim_is_fixed(size) && size.constant <= FEW; }

/* Chooses between the second axis and the last. */
static int likely_channel_axis(const tauto_type *type) {
  int last = type->rank - 1;
  if (is_few(type->dims[1]) != is_few(type->dims[last])) return is_few(type->dims[1]) ? 1 : last;
  if (tauto_dim_is_fixed(type->dims[1]) == tauto_dim_is_fixed(type->dims[last])) return -1;
  int fixed = tauto_dim_is_fixed(type->dims[1]) ? 1 : last;
  return tauto_dim_is_fixed(type->dims[2]) ? -1 : fixed;
}

tauto_axes tauto_axes_of(const tauto_type *type, int channels) {
  int rank = type->rank, last = rank - 1;
  tauto_axes axes = {.batch = rank < 3 ? -1 : 0, .channels = channels == 1 || channels == last ? channels : -1};
  if (rank > 3 && axes.channels < 0) axes.channels = likely_channel_axis(type);
  if (rank == 3 && axes.channels < 0) {
    /* Three axes are an image without its batch, or grey images without their channel. */
    if (is_few(type->dims[last]))
      axes = (tauto_axes){.batch = -1, .channels = last};
    else if (is_few(type->dims[0]) && type->dims[0].constant > 2)
      axes = (tauto_axes){.batch = -1, .channels = 0};
  }
  for (int axis = 0; axis < rank; axis++)
    if (axis != axes.batch && axis != axes.channels) axes.spatial[axes.spatial_count++] = axis;
  return axes;
}

tauto_axes tauto_input_axes(const tauto_value *input) {
  return tauto_axes_of(&input->type, input->type.rank < 3 ? -1 : input_channel_axis(input));
}

tauto_shown tauto_spatial_name(const tauto_axes *axes, int position) {
  static const char *const sides[] = {"depth", "height", "width"};
  int skipped = (int)TAUTO_COUNT(sides) - axes->spatial_count;
  tauto_shown name;
  if (axes->channels >= 0 && (skipped == 0 || skipped == 1))
    snprintf(name.chars, sizeof name.chars, "%s", sides[skipped + position]);
  else
    snprintf(name.chars, sizeof name.chars, "axis %d", axes->spatial[position]);
  return name;
}
