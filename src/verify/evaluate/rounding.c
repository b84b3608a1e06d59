#include "verify/evaluate/rounding.h"

#include <float.h>
#include <math.h>

#include "ops/core/reals.h"
#include "ops/ops.h"
#include "verify/core/measure.h"

/* The fraction bits of a float64 that a float32 lacks, and those that 0.5, 6 and 255 lack. */
static const uint64_t beyond_float32 = (1ULL << 29) - 1, beyond_a_byte = (1ULL << 45) - 1;
/* Even float64 rounds, which shows where all of a result cancels. */
static const double float64_unit = 0x1p-48;

double tauto_unit_of(tauto_dtype dtype) {
  return dtype == TAUTO_FLOAT16 ? 0x1p-12 : dtype == TAUTO_BFLOAT16 ? 0x1p-9 : TAUTO_FLOAT32_UNIT;
}

double tauto_coarsest_unit(const tauto_graph *graph, const tauto_role *roles) {
  double unit = TAUTO_FLOAT32_UNIT;
  TAUTO_EACH_NODE(node, graph)
    if (roles[node->out[0]->id].from_data) unit = fmax(unit, tauto_unit_of(node->out[0]->type.dtype));
  return unit;
}

static double declared_unit(const tauto_rounding *rounding, const tauto_value *value) {
  return rounding->arithmetic ? fmax(tauto_unit_of(value->type.dtype), rounding->stored_unit) : TAUTO_FLOAT32_UNIT;
}

static bool never_rounds(const tauto_node *node) {
  if (node->op == &tauto_op_resize) return ((const tauto_resize_attrs *)node->attrs)->mode == TAUTO_NEAREST;
  return node->op->traits & (TAUTO_OP_MOVES_DATA | TAUTO_OP_DYNAMIC) || tauto_is_discrete(node) ||
         node->op->numerics & TAUTO_NUMERIC_EXACT;
}

static bool rounds_correctly(const tauto_op *op) { return op->numerics & TAUTO_NUMERIC_ROUNDS_ONCE; }

static bool has_real_attribute(const tauto_op *op) {
  for (const tauto_attr *attr = op->attrs; attr && attr->name; attr++)
    if (attr->kind == TAUTO_ATTR_FLOAT) return true;
  return false;
}

static bool normalizes(const tauto_op *op) { return op->numerics & TAUTO_NUMERIC_STANDARDIZES; }

static double longest_axis(const tauto_value *value) {
  int64_t longest = 1;
  for (int axis = 0; axis < value->type.rank; axis++) longest = tauto_max(longest, value->type.dims[axis].constant);
  return (double)longest;
}

/* How many terms are summed for one element of the result. */
static double terms_of(const tauto_node *sized) {
  const tauto_op *op = sized->op;
  if (op->products) return op->products(sized);
  if (op->traits & TAUTO_OP_WINDOW) {
    const tauto_window *window = sized->attrs;
    return (double)tauto_product(window->kernel, window->rank);
  }
  if (normalizes(op) || op->numerics & TAUTO_NUMERIC_RUNNING_SUM) return longest_axis(sized->in[0]);
  return fmax(tauto_type_elements(&sized->in[0]->type) / fmax(tauto_type_elements(&sized->out[0]->type), 1), 1);
}

/* The error of a sum grows with its length, though slowly beyond the length at which engines cut it into blocks. */
static double growth_of(double terms) { return sqrt(1 + (fmin(terms, 256) + terms / 256) / 16); }

/* Engines work out the coordinates of a Resize in float32, which is exact only where it doubles or halves. */
static double coordinate_growth(const tauto_node *sized) {
  bool corners = ((const tauto_resize_attrs *)sized->attrs)->coordinate_transformation_mode == TAUTO_ALIGN_CORNERS;
  double growth = 1;
  for (int axis = 0, exponent; axis < sized->in[0]->type.rank; axis++) {
    double from = (double)sized->in[0]->type.dims[axis].constant, to = (double)sized->out[0]->type.dims[axis].constant;
    if (from != to && (corners || frexp(to / from, &exponent) != 0.5)) growth = fmax(growth, from / 4);
  }
  return growth;
}

static double operand_growth(const tauto_node *sized) {
  if (sized->op == &tauto_op_resize) return coordinate_growth(sized);
  double growth = growth_of(terms_of(sized));
  if (!normalizes(sized->op)) return growth;
  /* Some engines take the variance as mean(x^2) - mean(x)^2. */
  tauto_summary x = tauto_summarize(sized->in[0]->constant);
  return growth * (1 + fmin(fabs(x.mean) / fmax(tauto_spread_of(&x), DBL_MIN), 0x1p12));
}

static uint64_t salt_of(const tauto_node *node, int position) { return node->out[0]->id << 8 | (position + 2U) % 256; }

static double unit_for(const tauto_rounding *rounding, const tauto_node *node) {
  return node->op->products ? rounding->product_unit : rounding->unit;
}

tauto_perturbation tauto_operand_perturbation(const tauto_rounding *rounding, const tauto_node *node,
                                              const tauto_node *sized, const tauto_role *roles, int position) {
  const tauto_op *op = node->op;
  const tauto_value *x = node->in[position];
  tauto_role own = roles[node->out[0]->id];
  if (!tauto_is_float(x) || x->type.containers || op->numerics & TAUTO_NUMERIC_READS_BITS || own.typed ||
      tauto_mask_has(op->shape_inputs | op->exponent_inputs, position) || tauto_is_discrete(node) ||
      (!own.from_data && (op->traits & TAUTO_OP_MOVES_DATA || op == &tauto_op_cast)))
    return (tauto_perturbation){0};
  /* The error of a long sum goes to the data alone, since every element shares the weights. */
  bool constant = !roles[x->id].from_data, weights = constant && position > 0 && op->products;
  double declared = declared_unit(rounding, x);
  if (rounding->arithmetic && sized && !never_rounds(node) && !rounds_correctly(op) && !weights)
    return (tauto_perturbation){.relative = fmax(unit_for(rounding, node) * operand_growth(sized), declared),
                                .salt = salt_of(node, position)};
  if (!constant && !never_rounds(node) && !(op->traits & TAUTO_OP_ELEMENTWISE) && !rounding->arithmetic)
    return (tauto_perturbation){.relative = float64_unit, .spared = beyond_float32, .salt = salt_of(node, position)};
  if (!constant) return (tauto_perturbation){0};
  double unit = fmax(unit_for(rounding, node), declared);
  return (tauto_perturbation){.relative = unit / 2, .spared = unit > TAUTO_REDUCED_UNIT ? 0 : beyond_a_byte};
}

/* Approximations of bounded curves err absolutely, and a gate's error is then multiplied by its operand. */
static double absolute_error(const tauto_node *sized) {
  const tauto_op *op = sized->op;
  if (op->numerics & TAUTO_NUMERIC_GATED) return 1 + tauto_summarize(sized->in[0]->constant).rms;
  bool curve = op->traits & TAUTO_OP_ELEMENTWISE && !(op->numerics & TAUTO_NUMERIC_RELATIVE_ERROR);
  return curve || op->numerics & TAUTO_NUMERIC_ABSOLUTE_ERROR;
}

static tauto_perturbation in_float64(const tauto_node *node, const tauto_node *sized) {
  double absolute = rounds_correctly(node->op) ? 0 : float64_unit * absolute_error(sized);
  return (tauto_perturbation){.relative = float64_unit,
                              .absolute = absolute,
                              .spared = absolute > 0 ? 0 : beyond_float32,
                              .salt = salt_of(node, -1)};
}

tauto_perturbation tauto_result_perturbation(const tauto_rounding *rounding, const tauto_node *node,
                                             const tauto_node *sized, const tauto_role *roles) {
  const tauto_op *op = node->op;
  if (!sized || roles[node->out[0]->id].typed || never_rounds(node)) return (tauto_perturbation){0};
  tauto_dtype dtype = node->out[0]->type.dtype;
  double declared = declared_unit(rounding, node->out[0]), unit = unit_for(rounding, node);
  tauto_perturbation perturbation = {.relative = fmax(unit, declared), .salt = salt_of(node, -1)};
  if (!rounding->arithmetic) return has_real_attribute(op) ? perturbation : in_float64(node, sized);
  perturbation.overflow = dtype == TAUTO_FLOAT16 ? 65504 : dtype == TAUTO_FLOAT64 ? 0 : FLT_MAX;
  bool half = dtype == TAUTO_FLOAT16 || rounding->unit > TAUTO_FLOAT32_UNIT;
  perturbation.absolute = half ? 0x1p-25 : 0;
  if (rounds_correctly(op)) {
    perturbation.spared = perturbation.relative > TAUTO_FLOAT32_UNIT ? beyond_a_byte : beyond_float32;
    /* Scores plus a mask of -1e9 are all equal in float32. Moving alike would keep them apart, for Softmax to see. */
    perturbation.absorbs = perturbation.overflow != 0 && op->numerics & TAUTO_NUMERIC_ADDITIVE;
    return perturbation;
  }
  /* The equal terms of a mean err alike, so there the error grows with their number and not with its root. */
  double terms = terms_of(sized), drift = op->products || normalizes(op) ? 0 : terms / 128;
  perturbation.absolute += perturbation.relative * absolute_error(sized);
  perturbation.relative = fmax(unit * fmax(growth_of(terms), 2) + TAUTO_FLOAT32_UNIT * drift, declared);
  return perturbation;
}

/* The direction and amount come from the value's float32 bits, since equal values round alike. */
static double perturbed(double x, const tauto_perturbation *perturbation) {
  uint64_t bits;
  memcpy(&bits, &x, sizeof bits);
  if (perturbation->overflow != 0 && fabs(x) > perturbation->overflow) return x * INFINITY;
  if (perturbation->overflow != 0 && fabs(x) < FLT_MIN && perturbation->absolute == 0) return 0;
  if (!isfinite(x) || (perturbation->spared && !(bits & perturbation->spared))) return x;
  if (perturbation->absorbs) x = (float)x;
  uint64_t state = (bits + beyond_float32 / 2) >> 29 ^ perturbation->salt, random = tauto_random_bits(&state);
  double amount = 0.5 + (double)(int32_t)(random >> 40) * 0x1p-24, sign = (double)(int)(random & 2) - 1;
  return x + sign * amount * (perturbation->relative * fabs(x) + perturbation->absolute);
}

static void perturb_run(const tauto_call *call, const void *perturbation, int64_t first, int64_t end) {
  double *y = call->out->data;
  tauto_load_reals(call->in, (tauto_line){.first = first, .step = 1, .count = end - first}, y + first, 1);
  for (int64_t i = first; i < end; i++) y[i] = perturbed(y[i], perturbation);
}

tauto_status tauto_perturb_tensor(tauto_threads *threads, tauto_perturbation perturbation, int trial,
                                  tauto_tensor *tensor) {
  if (perturbation.relative == 0 || !tauto_dtype_in(tensor->dtype, TAUTO_FLOATS)) return TAUTO_OK;
  uint64_t state = perturbation.salt << 8 | (uint64_t)trial;
  perturbation.salt = tauto_random_bits(&state);
  tauto_tensor result;
  TAUTO_TRY(tauto_tensor_new(&result, TAUTO_FLOAT64, tensor->rank, tensor->dims));
  tauto_fill_in_runs(&(tauto_call){.node = NULL, .in = tensor, .out = &result, .threads = threads}, perturb_run,
                     &perturbation);
  tauto_tensor_release(tensor);
  *tensor = result;
  return TAUTO_OK;
}
