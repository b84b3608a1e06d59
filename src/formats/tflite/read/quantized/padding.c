/* The operators that pad with the level of zero. */
#include "formats/tflite/read/quantized/readers.h"
#include "formats/tflite/read/quantized/scales.h"

static tauto_value *padded(lite_call *c, tauto_value *paddings, tauto_value *level) {
  if (!level) level = tauto_const_like(c->b, c->in[0], (double)tauto_lite_levels(c, 0).y.zero);
  return TAUTO_TF_EMIT(c->b, "PadV2", NULL, c->in[0], paddings, level);
}

tauto_value *tauto_lite_quantized_pad(lite_call *c) { return padded(c, c->in[1], tauto_lite_input(c, 2)); }

/* The padding comes first, as a node of its own. */
tauto_value *tauto_lite_quantized_space_to_batch(lite_call *c) {
  enum { BLOCK_SHAPE = 1, PADDINGS };
  tauto_builder *b = c->b;
  tauto_value *paddings = c->in[PADDINGS];
  if (paddings->type.rank != 2 || !tauto_type_is_fixed(&paddings->type) || c->in[0]->type.rank < 0)
    return LITE_REFUSE(c, "of quantised data along an unknown number of axes");
  int64_t behind = c->in[0]->type.rank - 1 - paddings->type.dims[0].constant;
  if (behind < 0) return LITE_INVALID(c, "there are more paddings than axes");
  tauto_value *none = tauto_const_like(b, paddings, 0);
  tauto_value *before = EMIT(b, expand, none, CONST_INTS(b, 1, 2)),
              *after = EMIT(b, expand, none, CONST_INTS(b, behind, 2));
  tauto_value *in[] = {padded(c, EMIT_AXIS(b, concat, 0, before, paddings, after), NULL), c->in[BLOCK_SHAPE],
                       EMIT(b, expand, none, EMIT(b, shape, paddings))};
  return b->status == TAUTO_OK ? tauto_lite_apply_tf_op(c, in, TAUTO_COUNT(in)) : NULL;
}
