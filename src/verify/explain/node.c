#include "verify/explain/node.h"

#include <inttypes.h>
#include <math.h>

#include "ops/core/print.h"
#include "ops/ops.h"
#include "verify/explain/pattern.h"

/* A rule of padding becomes the numbers that it gave, which is how two descriptions of one window come to look alike.
 */
static tauto_window explicit_window(const tauto_window *given, const tauto_tensor *x) {
  tauto_window window = *given;
  for (int axis = 0; x->rank == window.rank + 2 && axis < window.rank; axis++) {
    tauto_dim size = tauto_dim_of(x->dims[tauto_layout_first_spatial(window.layout) + axis]);
    tauto_extent extent = tauto_window_extent(NULL, given, axis, size);
    window.begin[axis] = extent.begin.constant;
    window.end[axis] = extent.end.constant;
    window.output_padding[axis] = window.output_size[axis] = 0;
    window.rule = TAUTO_PAD_EXPLICIT;
  }
  return window;
}

/* A part of a description, as it is shown and as it is compared. */
typedef struct {
  tauto_text shown, plain;
} wording;

static bool has_channels_last(const tauto_node *node) {
  const tauto_value *value = tauto_channel_axis_of(node->out[0]) >= 0 || !node->in_count ? node->out[0] : node->in[0];
  return value && value->type.rank > 2 && tauto_channel_axis_of(value) == value->type.rank - 1;
}

/* A constant that broadcasts gains and loses axes with the layout, so only its size is compared. */
static void print_plain_shape(tauto_text *text, const tauto_tensor *x, bool is_data, bool channels_last) {
  tauto_ints perm =
      channels_last && is_data && x->rank > 2 ? tauto_perm_moving(x->rank, x->rank - 1, 1) : tauto_ints_range(x->rank);
  for (int axis = 0; axis < x->rank; axis++)
    if (is_data || x->dims[axis] != 1) tauto_text_add(text, "%" PRId64 ",", x->dims[perm.at[axis]]);
}

/* A few numbers that are not data are worth showing. A value that cannot be computed is shown as a question mark. */
static tauto_status print_value(tauto_run *run, const tauto_node *node, const tauto_value *value, wording *words,
                                tauto_tensor *shape) {
  enum { MOST_SHOWN = 8 };
  tauto_ensemble ensemble = {0};
  tauto_status status = value ? tauto_run_get(run, value, false, &ensemble) : TAUTO_OK;
  const tauto_tensor *x = &ensemble.plain;
  tauto_text *text = &words->shown;
  if (text->length) tauto_text_add(text, ", ");
  size_t start = text->length;
  bool is_shape = false;
  if (!value || status != TAUTO_OK) {
    tauto_text_add(text, value ? "?" : "-");
  } else if (!run->roles[value->id].from_data && x->rank < 2 && x->count <= (tauto_is_float(value) ? 1 : MOST_SHOWN)) {
    tauto_text_add(text, x->rank ? "=[" : "=");
    for (int64_t i = 0; i < x->count; i++) tauto_text_add(text, "%s%.7g", i ? "," : "", tauto_get_real(x, i));
    tauto_text_add(text, "%s", x->rank ? "]" : "");
  } else {
    tauto_dims_print(text, x->dims, x->rank);
    is_shape = true;
  }
  /* A bias may have been folded into a product. */
  bool is_bias = node->op->traits & TAUTO_OP_LINEAR && node->in_count > 2 && value == node->in[2];
  if (is_shape && !is_bias)
    print_plain_shape(&words->plain, x, run->roles[value->id].from_data, has_channels_last(node));
  if (!is_bias) tauto_text_add(&words->plain, "%s;", is_shape ? "" : tauto_text_chars(text) + start);
  tauto_ensemble_release(&ensemble);
  *shape = ensemble.plain;
  return tauto_is_rejection(status) ? TAUTO_OK : status;
}

/* A later word of the same name is the one that counts. */
static void print_attributes(const tauto_node *node, const tauto_tensor *x, wording *words) {
  if (node->op->traits & TAUTO_OP_WINDOW) {
    tauto_window window = explicit_window(node->attrs, x);
    tauto_window_print(&words->shown, &window);
    window.layout = TAUTO_CHANNELS_FIRST;
    tauto_window_print(&words->plain, &window);
    return;
  }
  tauto_node_print_attrs(&words->shown, node, true);
  tauto_node_print_attrs(&words->plain, node, true);
  if (!(node->op->traits & TAUTO_OP_ALONG_AXIS) || !x->rank) return;
  int axis = tauto_axis_of(((const tauto_axis_attrs *)node->attrs)->axis, x->rank);
  if (axis > 0 && has_channels_last(node)) axis = axis == x->rank - 1 ? 1 : axis + 1;
  tauto_text_add(&words->plain, " axis=%d", axis);
}

tauto_status tauto_describe_node(tauto_run *run, const tauto_node *node, tauto_diagnosis *diagnosis,
                                 tauto_node_description *description) {
  enum { MOST_LISTED = 8 };
  wording reads = {0}, gives = {0}, attributes = {0};
  tauto_tensor first = {0}, other;
  tauto_status status = TAUTO_OK;
  for (int i = 0; i < node->in_count && i < MOST_LISTED && status == TAUTO_OK; i++)
    status = print_value(run, node, node->in[i], &reads, i ? &other : &first);
  for (int i = 0; i < node->out_count && i < MOST_LISTED && status == TAUTO_OK; i++)
    status = print_value(run, node, node->out[i], &gives, &other);
  print_attributes(node, &first, &attributes);
  *description = (tauto_node_description){.name = tauto_diagnosis_format(diagnosis, "%s", node->source),
                                          .op = node->op->name,
                                          .attributes = tauto_diagnosis_keep(diagnosis, &attributes.shown),
                                          .reads = tauto_diagnosis_keep(diagnosis, &reads.shown),
                                          .gives = tauto_diagnosis_keep(diagnosis, &gives.shown),
                                          .plain_attributes = tauto_diagnosis_keep(diagnosis, &attributes.plain),
                                          .plain_reads = tauto_diagnosis_keep(diagnosis, &reads.plain),
                                          .plain_gives = tauto_diagnosis_keep(diagnosis, &gives.plain)};
  return status;
}

/* The least squared correlation of two kernels that count as proportional. */
static const double proportional = 0.9999;

/* Up to a factor for each kernel, since a normalisation may have been folded into one side. */
static bool is_flipped(const tauto_tensor *a, const tauto_tensor *b) {
  int64_t taps = a->rank > 2 ? tauto_product(a->dims + 2, a->rank - 2) : 1;
  bool symmetric = true;
  for (int64_t first = 0; taps > 1 && first < a->count; first += taps) {
    double aa = 0, bb = 0, flipped = 0, plain = 0;
    for (int64_t tap = 0; tap < taps; tap++) {
      double x = tauto_get_real(a, first + tap), y = tauto_get_real(b, first + taps - 1 - tap);
      aa += x * x, bb += y * y, flipped += x * y, plain += x * tauto_get_real(b, first + tap);
    }
    if (flipped * flipped < proportional * aa * bb) return false;
    symmetric &= plain * plain >= proportional * aa * bb;
  }
  return !symmetric;
}

static const char *describe_weights(const tauto_tensor *a, const tauto_tensor *b, tauto_diagnosis *diagnosis) {
  int64_t differing = 0;
  for (int64_t i = 0; i < a->count; i++)
    differing += fabs(tauto_get_real(a, i) - tauto_get_real(b, i)) > 0x1p-20 * fabs(tauto_get_real(a, i));
  if (!differing) return TAUTO_SAME_WEIGHTS;
  if (differing * 4 <= a->count)
    return tauto_diagnosis_format(diagnosis, "%" PRId64 " of %" PRId64 " differ", differing, a->count);
  if (is_flipped(a, b)) return "B's kernel is A's flipped";
  if (tauto_tensor_fits(b, TAUTO_BFLOAT16) && !tauto_tensor_fits(a, TAUTO_BFLOAT16))
    return "B's have only the digits of bfloat16";
  return tauto_tensor_fits(b, TAUTO_FLOAT16) && !tauto_tensor_fits(a, TAUTO_FLOAT16)
             ? "B's have only the digits of float16"
             : NULL;
}

tauto_status tauto_compare_weights(tauto_run *a_run, const tauto_node *a, tauto_run *b_run, const tauto_node *b,
                                   tauto_diagnosis *diagnosis) {
  if (a->op != b->op || !a->op->products || a_run->roles[a->in[1]->id].from_data ||
      b_run->roles[b->in[1]->id].from_data)
    return TAUTO_OK;
  tauto_ensemble ensembles[2] = {0};
  tauto_status status = tauto_run_get(a_run, a->in[1], false, &ensembles[0]);
  if (status == TAUTO_OK) status = tauto_run_get(b_run, b->in[1], false, &ensembles[1]);
  if (status == TAUTO_OK && tauto_tensor_same_shape(&ensembles[0].plain, &ensembles[1].plain))
    diagnosis->weights = describe_weights(&ensembles[0].plain, &ensembles[1].plain, diagnosis);
  tauto_ensemble_release(&ensembles[0]);
  tauto_ensemble_release(&ensembles[1]);
  return tauto_is_rejection(status) ? TAUTO_OK : status;
}
