#include "ops/catalog/blocks.h"

#include <math.h>

#include "ops/core/ranges.h"
#include "ops/core/reals.h"
#include "ops/ops.h"

static int64_t blocks_down(const tauto_blocks_attrs *a) { return tauto_ceil_div(a->rows, a->block_rows); }
static int64_t blocks_across(const tauto_blocks_attrs *a) { return tauto_ceil_div(a->columns, a->block_columns); }

static tauto_dtype level_type(const tauto_blocks_attrs *a) { return a->is_signed ? TAUTO_INT8 : TAUTO_UINT8; }

tauto_low_bit_matrix tauto_describe_blocks(const tauto_blocks_attrs *a, const tauto_tensor *levels,
                                           const tauto_tensor *scales, const tauto_tensor *zeros) {
  tauto_low_bit_axis axes[] = {
      {.size = a->rows, .step = a->pitch, .block = a->block_rows, .block_step = blocks_across(a)},
      {.size = a->columns, .step = 1, .block = a->block_columns, .block_step = 1}};
  return (tauto_low_bit_matrix){.rows = axes[a->transposed != 0],
                                .columns = axes[!a->transposed],
                                .bits = (int)a->bits,
                                .is_signed = a->is_signed,
                                .levels = levels->data,
                                .scales = scales->data,
                                .zeros = zeros ? zeros->data : NULL};
}

tauto_value *tauto_const_bytes(tauto_builder *b, const tauto_tensor *stored) {
  tauto_tensor bytes = tauto_tensor_share(stored);
  bytes.dims[0] = bytes.count = (int64_t)tauto_tensor_bytes(stored);
  bytes.dtype = TAUTO_UINT8;
  bytes.rank = 1;
  return tauto_const(b, bytes);
}

void tauto_unpack_bits(const void *packed, int bits, const tauto_tensor *wide) {
  for (int64_t i = 0; i < wide->count; i++)
    ((uint8_t *)wide->data)[i] = (uint8_t)tauto_low_bit_field(packed, bits, wide->dtype == TAUTO_INT8, i);
}

tauto_value *tauto_emit_spread_blocks(tauto_builder *b, tauto_value *list, tauto_value *x, int64_t axis,
                                      int64_t block) {
  tauto_value *positions = tauto_emit_iota_along(b, EMIT(b, gather, EMIT(b, shape, x), CONST_INTS(b, axis)), 0, 1);
  return EMIT_AXIS(b, gather, axis, tauto_emit_cast(b, list, TAUTO_FLOAT32),
                   EMIT_SCALAR(b, div, positions, (double)block));
}

/* ---- Shapes ---- */

static bool has_elements(const tauto_value *list, tauto_dtype dtype, int64_t count) {
  return list->type.dtype == dtype && tauto_type_is_fixed(&list->type) && tauto_shape_of(list).count == count;
}

static tauto_status check_blocks(const tauto_node *node) {
  const tauto_blocks_attrs *a = node->attrs;
  const tauto_tensor *levels = node->in[TAUTO_BLOCKS_LEVELS]->constant;
  const tauto_value *zeros = tauto_node_input(node, TAUTO_BLOCKS_ZEROS);
  TAUTO_VALID((a->bits == 2 || a->bits == 4 || a->bits == 8) && a->rows > 0 && a->columns > 0 &&
                  a->columns <= a->pitch && a->pitch <= TAUTO_MOST_ELEMENTS / a->rows && a->block_rows > 0 &&
                  a->block_rows <= a->rows && a->block_columns > 0 && a->block_columns <= a->pitch,
              "the weights cannot have such sizes or blocks");
  TAUTO_VALID(levels && tauto_dtype_bits(levels->dtype) == 8 &&
                  levels->count == tauto_ceil_div(a->rows * a->pitch * a->bits, 8),
              "the stored weights do not suit their sizes");
  int64_t count = blocks_down(a) * blocks_across(a);
  TAUTO_VALID(has_elements(node->in[TAUTO_BLOCKS_SCALES], TAUTO_FLOAT32, count),
              "the weights do not have one scale for each block");
  TAUTO_VALID(!zeros || has_elements(zeros, level_type(a), count),
              "the weights do not have one zero point of their own type for each block");
  return TAUTO_OK;
}

static tauto_status infer_matrix(tauto_symbols *symbols, tauto_node *node) {
  const tauto_blocks_attrs *a = node->attrs;
  TAUTO_TRY(check_blocks(node));
  tauto_type *y = &node->out[0]->type;
  *y = tauto_type_unsized(TAUTO_FLOAT32, 2);
  y->dims[a->transposed != 0] = tauto_dim_of(a->rows);
  y->dims[!a->transposed] = tauto_dim_of(a->columns);
  return TAUTO_OK;
}

static tauto_status infer_gather(tauto_symbols *symbols, tauto_node *node) {
  const tauto_blocks_attrs *a = node->attrs;
  TAUTO_TRY(check_blocks(node));
  tauto_type *y = &node->out[0]->type;
  *y = node->in[TAUTO_BLOCKS_INDICES]->type;
  TAUTO_TRY(tauto_integers_check(y, "indices"));
  TAUTO_TRY(tauto_rank_check(y->rank + 1));
  y->dtype = TAUTO_FLOAT32;
  if (y->rank >= 0) y->dims[y->rank++] = tauto_dim_of(a->transposed ? a->rows : a->columns);
  return TAUTO_OK;
}

/* ---- The reference ---- */

typedef struct {
  tauto_low_bit_matrix matrix;
  const tauto_tensor *indices; /* NULL for all rows */
  float *y;
} dequantization;

static inline void dequantize_run(const tauto_low_bit_matrix *m, int bits, tauto_line levels, int64_t block, float *y) {
  float scale = m->scales[block];
  int32_t zero = tauto_low_bit_zero(m, block);
  for (int64_t i = 0; i < levels.count; i++)
    y[i] = (float)(tauto_low_bit_field(m->levels, bits, m->is_signed, levels.first + i * levels.step) - zero) * scale;
  for (int64_t i = 0; !isfinite(scale) && i < levels.count; i++) y[i] = isnan(y[i]) ? NAN : y[i];
}

static bool dequantize_rows(const void *context, int64_t first, int64_t end, int worker) {
  const dequantization *d = context;
  const tauto_low_bit_matrix m = d->matrix;
  for (int64_t i = first; i < end; i++) {
    int64_t row = d->indices ? tauto_get_int(d->indices, i) : i;
    row += row < 0 ? m.rows.size : 0;
    int64_t block = row / m.rows.block * m.rows.block_step;
    for (int64_t column = 0; column < m.columns.size; column += m.columns.block, block += m.columns.block_step) {
      tauto_line levels = {.first = row * m.rows.step + column * m.columns.step,
                           .step = m.columns.step,
                           .count = tauto_min(m.columns.block, m.columns.size - column)};
      float *y = d->y + i * m.columns.size + column;
      if (m.bits == 8)
        dequantize_run(&m, 8, levels, block, y);
      else
        dequantize_run(&m, m.bits, levels, block, y);
    }
  }
  return true;
}

static tauto_status reference(const tauto_call *call) {
  const tauto_tensor *in = call->in;
  dequantization d = {.matrix = tauto_describe_blocks(
                          call->node->attrs, &in[TAUTO_BLOCKS_LEVELS], &in[TAUTO_BLOCKS_SCALES],
                          tauto_node_input(call->node, TAUTO_BLOCKS_ZEROS) ? &in[TAUTO_BLOCKS_ZEROS] : NULL),
                      .indices = tauto_node_input(call->node, TAUTO_BLOCKS_INDICES) ? &in[TAUTO_BLOCKS_INDICES] : NULL,
                      .y = call->out->data};
  for (int64_t i = 0; d.indices && i < d.indices->count; i++)
    TAUTO_TRY(tauto_index_at(d.indices, i, d.matrix.rows.size, &(int64_t){0}));
  tauto_for_ranges(call, call->out->count / d.matrix.columns.size, d.matrix.columns.size, dequantize_rows, &d);
  return TAUTO_OK;
}

/* ---- The decomposition, in which a DequantizeLinear keeps the weights from being folded in a file ---- */

/* With a row for each block, an ordinary DequantizeLinear does. */
static tauto_value *by_rows_of_blocks(tauto_builder *b, const tauto_node *node, tauto_value *levels) {
  const tauto_blocks_attrs *a = node->attrs;
  int64_t count = a->rows * blocks_across(a);
  tauto_value *zeros = tauto_node_input(node, TAUTO_BLOCKS_ZEROS);
  tauto_value *y =
      EMIT_AXIS(b, dequantize_linear, 0, EMIT_RESHAPE(b, levels, count, a->block_columns),
                EMIT_RESHAPE(b, node->in[TAUTO_BLOCKS_SCALES], count), zeros ? EMIT_RESHAPE(b, zeros, count) : NULL);
  return EMIT_RESHAPE(b, y, a->rows, a->pitch);
}

static tauto_value *for_each_level(tauto_builder *b, const tauto_blocks_attrs *a, tauto_value *list, tauto_value *x) {
  list = tauto_emit_cast(b, EMIT_RESHAPE(b, list, blocks_down(a), blocks_across(a)), TAUTO_FLOAT32);
  if (a->block_rows > 1 && blocks_down(a) > 1) list = tauto_emit_spread_blocks(b, list, x, 0, a->block_rows);
  if (a->block_columns > 1 && blocks_across(a) > 1) list = tauto_emit_spread_blocks(b, list, x, 1, a->block_columns);
  return list;
}

static tauto_value *without_padding(tauto_builder *b, const tauto_blocks_attrs *a, tauto_value *x) {
  return a->columns < a->pitch ? tauto_emit_slice(b, x, 1, 0, a->columns) : x;
}

static tauto_value *by_spread_scales(tauto_builder *b, const tauto_node *node, tauto_value *levels) {
  const tauto_blocks_attrs *a = node->attrs;
  tauto_value *zeros = tauto_node_input(node, TAUTO_BLOCKS_ZEROS);
  levels = without_padding(b, a, levels);
  tauto_value *y = EMIT(b, dequantize_linear, levels, tauto_const_scalar(b, TAUTO_FLOAT32, 1));
  if (zeros) y = EMIT(b, sub, y, for_each_level(b, a, zeros, levels));
  return EMIT(b, mul, y, for_each_level(b, a, node->in[TAUTO_BLOCKS_SCALES], levels));
}

static tauto_value *decompose(tauto_builder *b, const tauto_node *node) {
  const tauto_blocks_attrs *a = node->attrs;
  tauto_value *levels = tauto_const_new(b, level_type(a), 2, (int64_t[]){a->rows, a->pitch});
  if (!levels) return NULL;
  tauto_unpack_bits(node->in[TAUTO_BLOCKS_LEVELS]->constant->data, (int)a->bits, levels->constant);
  bool whole_blocks = a->block_rows == 1 && a->pitch == blocks_across(a) * a->block_columns;
  tauto_value *y =
      whole_blocks ? without_padding(b, a, by_rows_of_blocks(b, node, levels)) : by_spread_scales(b, node, levels);
  return a->transposed ? EMIT_TRANSPOSE(b, y, 1, 0) : y;
}

#define BLOCKS(op_name)                                                                                              \
  .name = (op_name), .numerics = TAUTO_NUMERIC_ROUNDS_ONCE, .reference = reference,                                  \
  TAUTO_ATTRS(tauto_blocks_attrs, TAUTO_INT(tauto_blocks_attrs, rows, 0), TAUTO_INT(tauto_blocks_attrs, columns, 0), \
              TAUTO_INT(tauto_blocks_attrs, pitch, 0), TAUTO_INT(tauto_blocks_attrs, bits, 8),                       \
              TAUTO_INT(tauto_blocks_attrs, is_signed, 0), TAUTO_INT(tauto_blocks_attrs, block_rows, 1),             \
              TAUTO_INT(tauto_blocks_attrs, block_columns, 1), TAUTO_INT(tauto_blocks_attrs, transposed, 0))

const tauto_op tauto_op_dequantize_blocks = {
    BLOCKS("DequantizeBlocks"), .least_inputs = 2,
    .most_inputs = 3,           .traits = TAUTO_OP_COMPOSITE | TAUTO_OP_KEPT_IN_FILES,
    .infer = infer_matrix,      .decompose = decompose};
const tauto_op tauto_op_gather_blocks = {BLOCKS("GatherBlocks"), .least_inputs = 2, .most_inputs = 4,
                                         .traits = TAUTO_OP_ANY_RANK, .infer = infer_gather};
