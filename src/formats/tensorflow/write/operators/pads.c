/* Writes Pad in all its modes. */
#include <math.h>

#include "formats/tensorflow/write/operators/tables.h"
#include "passes/lower/decompose/pad.h"
#include "passes/lower/signs.h"

enum { PADS = 1, VALUE };

static int mode_of(const tf_lowering *l) { return ((const tauto_pad_attrs *)l->node->attrs)->mode; }

/* With oneDNN, TensorFlow merges a Pad into a Conv2D or Conv3D that reads it, as if it padded only rows and columns,
 * and even if it is the addend of a fused sum. It leaves a PadV2 alone. */
static bool may_be_merged(const tauto_value *padded) {
  if (padded->type.rank != 4 && padded->type.rank != 5) return false;
  TAUTO_EACH_USE(use, padded) {
    const tf_op_writer *reader = tauto_tf_writer_of(use->node);
    if (reader &&
        (!reader->computes || !(reader->computes->traits & TAUTO_OP_WINDOW) || strncmp(reader->name, "Conv", 4) == 0))
      return true;
  }
  return false;
}

/* Where the amounts are computed, TensorFlow forgets every size. TFLite's converter then refuses a convolution of the
 * result, for which it needs the number of channels, so a Reshape states that again. */
static tauto_value *with_channels_stated(const tf_lowering *l, tauto_value *y) {
  int last = y ? y->type.rank - 1 : 0;
  if (last < 3 || tauto_ints_of(l->in[PADS], &(tauto_ints){0}) || !tauto_dim_is_fixed(y->type.dims[last])) return y;
  tauto_value *outer = tauto_emit_cast(l->b, tauto_emit_sizes(l->b, y, 0, last), TAUTO_INT32);
  tauto_value *channels = tauto_emit_cast(l->b, CONST_INTS(l->b, y->type.dims[last].constant), TAUTO_INT32);
  tauto_type sizes = {.dtype = TAUTO_INT32, .rank = 1, .dims = {tauto_dim_of(last + 1)}};
  tauto_value *in[] = {outer, channels, tauto_const_int(l->b, 0)};
  return TF_WRITE_AS(l, tauto_tf_writer_in(tauto_tf_shape_writers, "Reshape"), NULL, y,
                     tauto_tf_add(l->b, tauto_tf_writer_in(tauto_tf_shape_writers, "ConcatV2"), &sizes, NULL, in, 3));
}

static tauto_value *write_pad(const tf_lowering *l) {
  tauto_value *pairs = mode_of(l) == TAUTO_FILL_CONSTANT ? tauto_emit_pad_pairs(l->b, l->node) : NULL;
  tauto_value *value = tauto_node_input(l->node, VALUE);
  double fill;
  if (!pairs) return NULL;
  if (!tauto_never_negative(l->in[PADS])) return tauto_emit_pad_and_crop(l->b, l->node, pairs);
  if (!value) value = tauto_const_like(l->b, l->in[0], 0);
  if (value && tauto_scalar_of(value, &fill) && fill == 0 && !signbit(fill) && !may_be_merged(l->node->out[0]))
    return with_channels_stated(l, TF_WRITE(l, NULL, l->in[0], pairs));
  return with_channels_stated(l, TF_WRITE_AS(l, tauto_tf_writer_in(tauto_tf_pad_writers, "PadV2"), NULL, l->in[0],
                                             pairs, tauto_emit_scalar(l->b, value)));
}

static tauto_value *write_mirror_pad(const tf_lowering *l) {
  enum { MOST_RANK = 5 };
  tauto_value *pairs = mode_of(l) != TAUTO_FILL_CONSTANT ? tauto_emit_pad_pairs(l->b, l->node) : NULL;
  if (!pairs) return NULL;
  if (!tauto_never_negative(l->in[PADS])) return tauto_emit_pad_and_crop(l->b, l->node, pairs);
  if (l->in[0]->type.rank > MOST_RANK || !tauto_pad_mirrors_once(l->node, pairs))
    return tauto_emit_pad_by_positions(l->b, l->node, pairs);
  const char *word = mode_of(l) == TAUTO_FILL_EDGE ? "SYMMETRIC" : "REFLECT";
  return TF_WRITE(l, TAUTO_TF_ATTRS(TF_TEXT_ATTR("mode", word)), l->in[0], pairs);
}

const tf_op_writer tauto_tf_pad_writers[] = {
    {.name = "MirrorPad",
     .computes = &tauto_op_pad,
     .write = write_mirror_pad,
     .input_types = {"T", "Tpaddings"},
     .int32_inputs = TAUTO_IN(1),
     .outputs = {"output"}},
    {.name = "Pad",
     .computes = &tauto_op_pad,
     .write = write_pad,
     .most_rank = 8,
     .input_types = {"T", "Tpaddings"},
     .int32_inputs = TAUTO_IN(1),
     .outputs = {"output"}},
    {.name = "PadV2", .input_types = {"T", "Tpaddings", "T"}, .int32_inputs = TAUTO_IN(1), .outputs = {"output"}},
    {0},
};
