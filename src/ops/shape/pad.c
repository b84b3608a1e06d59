/* Padding, which crops where it is negative. */
#include "base/by_size.h"
#include "ops/core/ranges.h"
#include "ops/ops.h"

enum { PADS = 1, VALUE, AXES };

static const char *const modes[] = {"constant", "reflect", "edge", "wrap", NULL};

static tauto_status amounts(const tauto_node *node, tauto_dim *begin, tauto_dim *end) {
  int rank = node->in[0]->type.rank;
  tauto_contents pads = tauto_contents_of(node->in[PADS]);
  tauto_ints axes = tauto_ints_range(rank);
  bool known = pads.count >= 0 && (!tauto_node_input(node, AXES) || tauto_ints_of(node->in[AXES], &axes));
  for (int axis = 0; axis < rank; axis++) begin[axis] = end[axis] = known ? tauto_dim_of(0) : tauto_dim_unknown();
  if (!known) return TAUTO_OK;
  unsigned mask;
  TAUTO_TRY(tauto_axes_resolve(&axes, rank, &mask));
  TAUTO_VALID(pads.count == 2 * axes.count, "there are %d pads for %d axes", pads.count, (int)axes.count);
  for (int i = 0; i < axes.count; i++) {
    begin[axes.at[i]] = pads.at[i];
    end[axes.at[i]] = pads.at[axes.count + i];
  }
  for (int i = 0; i < pads.count; i++)
    TAUTO_VALID(pads.at[i].constant == (int32_t)pads.at[i].constant, "a pad is out of range");
  return TAUTO_OK;
}

static tauto_status infer(tauto_symbols *symbols, tauto_node *node) {
  const tauto_type *x = &node->in[0]->type;
  const tauto_value *value = tauto_node_input(node, VALUE);
  tauto_type *y = &node->out[0]->type;
  tauto_dim begin[TAUTO_MAX_RANK] = {0}, end[TAUTO_MAX_RANK] = {0};
  TAUTO_VALID(!value || tauto_type_elements(&value->type) == 1, "the padding value is not a scalar");
  TAUTO_TRY(amounts(node, begin, end));
  y->rank = x->rank;
  for (int axis = 0; axis < x->rank; axis++) {
    y->dims[axis] = tauto_dim_add(symbols, tauto_dim_add(symbols, x->dims[axis], begin[axis]), end[axis]);
    if (((const tauto_pad_attrs *)node->attrs)->mode == TAUTO_FILL_CONSTANT || x->dims[axis].sum || y->dims[axis].sum)
      continue;
    int64_t left = x->dims[axis].constant + tauto_min(begin[axis].constant, 0) + tauto_min(end[axis].constant, 0);
    TAUTO_VALID(left > 0 || y->dims[axis].constant == 0, "axis %d has no elements to repeat", axis);
  }
  return TAUTO_OK;
}

/* Cropping comes first, and the modes repeat what is left. */
static int64_t source_element(int mode, int64_t size, int64_t begin, int64_t end, int64_t at) {
  int64_t cut = tauto_max(-begin, 0), left = size - cut + tauto_min(end, 0), element = at - begin - cut;
  if (element >= 0 && element < left) return cut + element;
  switch (mode) {
    case TAUTO_FILL_CONSTANT: return -1;
    case TAUTO_FILL_EDGE: return cut + tauto_clamp(element, 0, left - 1);
    case TAUTO_FILL_WRAP: return cut + tauto_floor_mod(element, left);
    default: element = left > 1 ? tauto_floor_mod(element, 2 * left - 2) : 0;
  }
  return cut + (element < left ? element : 2 * left - 2 - element);
}

void tauto_pad_sources(const tauto_node *node, int axis, int64_t *sources) {
  tauto_dim begin[TAUTO_MAX_RANK] = {0}, end[TAUTO_MAX_RANK] = {0};
  amounts(node, begin, end);
  for (int64_t at = 0; at < node->out[0]->type.dims[axis].constant; at++)
    sources[at] = source_element(((const tauto_pad_attrs *)node->attrs)->mode, node->in[0]->type.dims[axis].constant,
                                 begin[axis].constant, end[axis].constant, at);
}

/* A row runs along the last axis that is padded. Its items are whole slabs of the later axes. */
typedef struct {
  const tauto_call *call;
  tauto_dim begin[TAUTO_MAX_RANK], end[TAUTO_MAX_RANK];
  const void *fill;
  int axis;
  int64_t slab;
} padding;

static int64_t source_on(const padding *p, int axis, int64_t at) {
  return source_element(((const tauto_pad_attrs *)p->call->node->attrs)->mode, p->call->in->dims[axis],
                        p->begin[axis].constant, p->end[axis].constant, at);
}

/* `row` is that of the input, or negative if all of it is padding. */
static void pad_row(const padding *p, int64_t row, char *to) {
  const tauto_tensor *x = p->call->in;
  int64_t size = (int64_t)tauto_dtype_size(x->dtype), length = x->dims[p->axis], slab_bytes = p->slab * size;
  int64_t begin = p->begin[p->axis].constant,
          kept = length + tauto_min(begin, 0) + tauto_min(p->end[p->axis].constant, 0);
  for (int64_t at = 0, run; at < p->call->out->dims[p->axis]; at += run, to += run * slab_bytes) {
    int64_t from = row < 0 ? -1 : source_on(p, p->axis, at);
    run = from >= 0 && at == tauto_max(begin, 0) ? kept : 1;
    if (from >= 0)
      memcpy(to, (const char *)x->data + (row * length + from) * slab_bytes, (size_t)(run * slab_bytes));
    else
      TAUTO_BY_SIZE(size, for (int64_t i = 0; i < p->slab; i++) memcpy(to + i * bytes, p->fill, (size_t)bytes))
  }
}

static bool pad_rows(const void *context, int64_t first, int64_t end, int worker) {
  const padding *p = context;
  const tauto_tensor *x = p->call->in, *y = p->call->out;
  int64_t index[TAUTO_MAX_RANK] = {0}, row_bytes = y->dims[p->axis] * p->slab * (int64_t)tauto_dtype_size(y->dtype);
  tauto_index_of(first, y->dims, p->axis, index);
  for (; first < end; first++, tauto_next_index(index, y->dims, p->axis)) {
    int64_t row = 0;
    for (int axis = 0; axis < p->axis && row >= 0; axis++) {
      int64_t element = source_on(p, axis, index[axis]);
      row = element < 0 ? -1 : row * x->dims[axis] + element;
    }
    pad_row(p, row, (char *)y->data + first * row_bytes);
  }
  return true;
}

static tauto_status reference(const tauto_call *call) {
  const tauto_tensor *y = call->out;
  const tauto_dim zero = {0};
  padding p = {
      .call = call, .fill = tauto_node_input(call->node, VALUE) ? call->in[VALUE].data : &zero, .axis = y->rank - 1};
  if (y->rank == 0) {
    memcpy(y->data, call->in->data, tauto_tensor_bytes(y));
    return TAUTO_OK;
  }
  TAUTO_TRY(amounts(call->node, p.begin, p.end));
  while (p.axis > 0 && !p.begin[p.axis].constant && !p.end[p.axis].constant) p.axis--;
  p.slab = tauto_product(y->dims + p.axis + 1, y->rank - p.axis - 1);
  tauto_for_ranges(call, tauto_product(y->dims, p.axis), y->dims[p.axis] * p.slab, pad_rows, &p);
  return TAUTO_OK;
}

static bool relabel(tauto_relabel *r) {
  if (r->in[AXES]) return tauto_relabel_axes_input(r, AXES, 0);
  tauto_relabel_list_input(r, PADS, 2);
  return true;
}

static bool pads_nothing(const tauto_node *node) { return tauto_all_ints_are(node->in[PADS], 0); }

const tauto_op tauto_op_pad = {.name = "Pad",
                               .least_inputs = 2,
                               .most_inputs = 4,
                               .traits = TAUTO_OP_MOVES_DATA | TAUTO_OP_RESIZES,
                               .operands = TAUTO_IN(0) | TAUTO_IN(VALUE),
                               .shape_inputs = TAUTO_IN(PADS) | TAUTO_IN(AXES),
                               TAUTO_ATTRS(tauto_pad_attrs, TAUTO_WORD(tauto_pad_attrs, mode, modes)),
                               .infer = infer,
                               .reference = reference,
                               .relabel = relabel,
                               .changes_nothing = pads_nothing};
