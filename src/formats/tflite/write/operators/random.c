/* Writes random draws. */
#include <string.h>

#include "formats/tflite/write/operators/tables.h"
#include "ops/emit/random.h"

/* The kernels draw without a seed only if both of their two are zero. */
static tauto_value *write_draw(const lite_lowering *l) {
  tauto_builder *b = l->b;
  const tauto_random_attrs *attrs = l->node->attrs;
  const tauto_random_key_attrs *key = tauto_key_of_draw(l->node);
  uint32_t seed_bits;
  memcpy(&seed_bits, &key->seed, sizeof seed_bits);
  tauto_value *shape = EMIT(b, shape, l->in[0]);
  tauto_name_after_draw(b, l->node);
  tauto_value *y =
      LITE_WRITE(l, LITE_WITH([LITE_RANDOM_SEED] = !key->unseeded, [LITE_RANDOM_SEED2] = seed_bits), shape);
  tauto_builder_name_as(b, l->node);
  if (y) tauto_lite_attrs(y->producer)->draw = l->node;
  if (attrs->scale != 1) y = EMIT_SCALAR(b, mul, y, attrs->scale);
  return attrs->shift != 0 ? EMIT_SCALAR(b, add, y, attrs->shift) : y;
}

const lite_op_writer tauto_lite_random_writers[] = {
    LITE_ROW(random_normal, RANDOM_STANDARD_NORMAL, write_draw),
    LITE_ROW(random_uniform, RANDOM_UNIFORM, write_draw),
    {0},
};
