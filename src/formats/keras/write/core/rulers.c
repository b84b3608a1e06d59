#include "formats/keras/write/core/rulers.h"

#include <inttypes.h>

#include "passes/lower/decompose/limits.h"

enum { MOST_KNOWN_SIZES = 48, DEEPEST_SEARCH = 3, LARGEST_DIVISOR = 64 };

/* The dynamic sizes of the tensors before the builder, each with the first axis that has it. */
typedef struct {
  tauto_builder *b;
  tauto_symbols *symbols;
  int count;
  struct known_size {
    tauto_dim size;
    tauto_value *x;
    int axis;
  } known[MOST_KNOWN_SIZES];
} search;

/* Once the list is full, it takes only the size that is sought. */
static void note_sizes(search *s, tauto_value *x, tauto_dim sought) {
  for (int axis = 0; axis < x->type.rank && !x->type.containers; axis++) {
    tauto_dim size = x->type.dims[axis];
    bool is_new = !tauto_dim_is_fixed(size) && !tauto_dim_is_unknown(size);
    for (int i = 0; is_new && i < s->count; i++) is_new = !tauto_dim_equal(s->known[i].size, size);
    if (is_new && s->count < MOST_KNOWN_SIZES - !tauto_dim_equal(size, sought))
      s->known[s->count++] = (struct known_size){.size = size, .x = x, .axis = axis};
  }
}

/* The other axes are cut to nothing first, so this touches no element, and holds for an empty batch too. */
static tauto_value *cut_from(tauto_builder *b, const struct known_size *known) {
  tauto_value *x = known->x;
  keras_subscript subscripts[TAUTO_MAX_RANK] = {0};
  tauto_type empty = x->type, flags = keras_vector_type(TAUTO_BOOL, known->size);
  unsigned others = ((1U << x->type.rank) - 1) & ~(1U << known->axis);
  for (int axis = 0; axis < x->type.rank; axis++) {
    if (axis == known->axis) continue;
    subscripts[axis].stops = true;
    empty.dims[axis] = tauto_dim_of(0);
  }
  x = tauto_keras_get_item(b, x, subscripts, &empty);
  if (others) x = KERAS_NUMPY(b, "Any", tauto_keras_text(b, "'axis': %s", tauto_keras_axes(b, others)), &flags, x);
  tauto_type ones = keras_retyped(flags, TAUTO_INT32);
  return KERAS_NUMPY(b, "OnesLike", "\"dtype\": \"int32\"", &ones, x);
}

static tauto_value *constant_ruler(tauto_builder *b, int64_t length) {
  if (length < 0 || !tauto_can_list(tauto_dim_of(length))) return NULL;
  tauto_value *ones = tauto_const_new(b, TAUTO_INT32, 1, &length);
  for (int64_t i = 0; ones && i < length; i++) tauto_set_int(ones->constant, i, 1);
  return ones;
}

/* Each of these gives the ruler of `size` from others, any of which may be NULL. */

static tauto_value *thinned(tauto_builder *b, tauto_value *ruler, int64_t first, int64_t step, tauto_dim size) {
  tauto_type type = keras_vector_type(TAUTO_INT32, size);
  return tauto_keras_get_item(b, ruler, &(keras_subscript){.start = first, .step = step}, &type);
}

static tauto_value *lengthened(tauto_builder *b, tauto_value *ruler, int64_t extra, tauto_dim size) {
  if (!ruler || extra <= 0) return thinned(b, ruler, -extra, 1, size);
  tauto_type type = keras_vector_type(TAUTO_INT32, size);
  keras_written pad = {.class_name = "Pad",
                       .module = "numpy",
                       .settings = tauto_keras_text(b, "'pad_width': [[0, %" PRId64 "]]", extra),
                       .options = "\"constant_values\": 1"};
  return tauto_keras_add_one(b, pad, &type, &ruler, 1);
}

static tauto_value *multiplied(tauto_builder *b, tauto_value *rows, tauto_value *columns, tauto_dim size) {
  if (!rows || !columns) return NULL;
  tauto_type type = keras_vector_type(TAUTO_INT32, size);
  return KERAS_NUMPY(b, "Ravel", NULL, &type, EMIT(b, mul, tauto_emit_unsqueeze(b, rows, 1), columns));
}

static tauto_value *find(search *s, tauto_dim size, int depth);

/* floor((known + extra) / divisor), for a division that rounds down or up. */
static tauto_value *as_quotient(search *s, const struct known_size *known, tauto_dim size) {
  for (int64_t divisor = 2; divisor <= LARGEST_DIVISOR; divisor++)
    for (int64_t extra = 0; extra < divisor; extra += divisor - 1)
      if (tauto_dim_equal(size, tauto_dim_floor_div(s->symbols, tauto_dim_plus(known->size, extra), divisor)))
        return thinned(s->b, cut_from(s->b, known), divisor - 1 - extra, divisor, size);
  return NULL;
}

static tauto_value *as_product(search *s, const struct known_size *known, tauto_dim size, int depth) {
  tauto_dim factor = tauto_dim_exact_div(s->symbols, size, known->size);
  if (!tauto_dim_equal(tauto_dim_mul(s->symbols, factor, known->size), size)) return NULL;
  tauto_value *other = find(s, factor, depth);
  return other ? multiplied(s->b, cut_from(s->b, known), other, size) : NULL;
}

static tauto_value *as_sum(search *s, const struct known_size *known, tauto_dim size, int depth) {
  tauto_dim rest = tauto_dim_sub(s->symbols, size, known->size);
  tauto_value *other = tauto_dim_is_nonnegative(rest) ? find(s, rest, depth) : NULL;
  return other ? EMIT_AXIS(s->b, concat, 0, cut_from(s->b, known), other) : NULL;
}

static tauto_value *find(search *s, tauto_dim size, int depth) {
  if (tauto_dim_is_fixed(size)) return constant_ruler(s->b, size.constant);
  if (tauto_dim_is_unknown(size) || s->b->status != TAUTO_OK) return NULL;
  const struct known_size *end = s->known + s->count;
  for (const struct known_size *known = s->known; known < end; known++)
    if (tauto_dim_equal(size, known->size)) return cut_from(s->b, known);
  for (const struct known_size *known = s->known; known < end; known++)
    if (tauto_dim_differs(size, known->size))
      return lengthened(s->b, cut_from(s->b, known), size.constant - known->size.constant, size);
  if (depth-- == 0) return NULL;
  tauto_value *ruler = NULL;
  for (const struct known_size *known = s->known; known < end && !ruler; known++)
    ruler = as_product(s, known, size, depth);
  for (const struct known_size *known = s->known; known < end && !ruler; known++) ruler = as_sum(s, known, size, depth);
  for (const struct known_size *known = s->known; known < end && !ruler && depth; known++)
    ruler = as_quotient(s, known, size);
  tauto_dim bare = tauto_dim_plus(size, -size.constant);
  if (ruler || size.constant == 0 || !tauto_dim_is_nonnegative(bare)) return ruler;
  return lengthened(s->b, find(s, bare, depth), size.constant, size);
}

tauto_value *tauto_keras_ruler(tauto_builder *b, tauto_dim size) {
  search s = {.b = b, .symbols = b->graph->symbols};
  if (!tauto_dim_is_fixed(size)) {
    for (size_t i = 0; i < b->graph->inputs.count; i++) note_sizes(&s, b->graph->inputs.items[i], size);
    for (const tauto_node *node = b->graph->first; node->op && node != b->before; node = node->next)
      for (int i = 0; i < node->out_count; i++) note_sizes(&s, node->out[i], size);
  }
  return find(&s, size, DEEPEST_SEARCH);
}

/* The bins of one number reach from 0 up to that number. */
tauto_value *tauto_keras_ruler_or_count(tauto_builder *b, tauto_dim size, tauto_value *length) {
  tauto_value *ruler = tauto_keras_ruler(b, size);
  if (ruler) return ruler;
  tauto_type type = keras_vector_type(TAUTO_INT32, tauto_dim_unknown());
  length = tauto_emit_cast(b, EMIT_SCALAR(b, max, length, 0), TAUTO_INT32);
  ruler = KERAS_NUMPY(b, "Bincount", NULL, &type, tauto_emit_unsqueeze(b, length, 0));
  return thinned(b, KERAS_NUMPY(b, "OnesLike", "\"dtype\": \"int32\"", &type, ruler), 1, 1, size);
}

tauto_value *tauto_keras_length_of(tauto_builder *b, tauto_value *ruler) {
  if (!ruler) return NULL;
  if (ruler->constant) return tauto_const_scalar(b, TAUTO_INT32, (double)ruler->constant->count);
  return KERAS_NUMPY(b, "Sum", NULL, &(tauto_type){.dtype = TAUTO_INT32}, ruler);
}

tauto_value *tauto_keras_positions_on(tauto_builder *b, tauto_value *ruler) {
  return ruler ? EMIT_SCALAR(b, sub, EMIT(b, cum_sum, ruler, tauto_const_int(b, 0)), 1) : NULL;
}

tauto_type tauto_keras_reshaped_type(tauto_symbols *symbols, const tauto_node *node) {
  tauto_type type = node->out[0]->type;
  tauto_contents listed = node->op == &tauto_op_reshape ? tauto_contents_of(node->in[1]) : (tauto_contents){0};
  bool all_listed = listed.count == type.rank;
  int open = -1;
  tauto_dim elements = tauto_dim_product(symbols, node->in[0]->type.dims, node->in[0]->type.rank);
  for (int axis = 0; axis < listed.count && all_listed; axis++) {
    tauto_dim size = listed.at[axis];
    if (tauto_dim_is(size, -1)) open = axis;
    if (!tauto_dim_is_fixed(type.dims[axis]) && !tauto_dim_is_fixed(size) && tauto_dim_is_nonnegative(size) &&
        tauto_dim_zero_implies(size, elements))
      type.dims[axis] = size;
  }
  if (open < 0 || tauto_dim_is_fixed(type.dims[open])) return type;
  type.dims[open] = tauto_dim_of(1);
  tauto_dim rest = tauto_dim_exact_div(symbols, elements, tauto_dim_product(symbols, type.dims, type.rank));
  type.dims[open] = tauto_dim_is_unknown(rest) ? node->out[0]->type.dims[open] : rest;
  return type;
}
