/* Random numbers in the shape and type of the input. */
#include <math.h>
#include <stdlib.h>

#include "ops/core/elements.h"
#include "ops/ops.h"

/* Numbers are drawn in blocks of a constant length, which the compiler turns into vectors. */
enum { BLOCK = 64, UNIT_BITS = 24, UNITS = 1 << UNIT_BITS };

/* Box and Muller's method, for two whole numbers below UNITS. Their few bits allow a short series for the logarithm of
 * 1 - radial / UNITS, and another for the cosine of angular / UNITS turns. Both are good to 1e-11. */
static inline double normal_from(int32_t radial, int32_t angular) {
  enum { FRACTION_BITS = 23, BITS_OF_ROOT_OF_HALF = 0x3F3504F3 };
  float rest = (float)(UNITS - radial), mantissa;
  int32_t bits;
  memcpy(&bits, &rest, sizeof bits);
  int32_t exponent = (bits - BITS_OF_ROOT_OF_HALF) >> FRACTION_BITS;
  bits -= exponent << FRACTION_BITS;
  memcpy(&mantissa, &bits, sizeof bits);
  double s = ((double)mantissa - 1) / ((double)mantissa + 1), z = s * s;
  double artanh =
      s * (1 + z * (1.0 / 3 + z * (1.0 / 5 + z * (1.0 / 7 + z * (1.0 / 9 + z * (1.0 / 11 + z * (1.0 / 13)))))));
  int32_t from_zero = abs(angular - UNITS / 2) - UNITS / 4;
  double t = from_zero * (2 * M_PI / UNITS), q = t * t; /* the cosine is the sine of t */
  double sine = 1.0 / 362880 - q * (1.0 / 39916800 - q * (1.0 / 6227020800 - q * (1.0 / 1307674368000)));
  sine = t * (1 - q * (1.0 / 6 - q * (1.0 / 120 - q * (1.0 / 5040 - q * sine))));
  return sqrt((UNIT_BITS - exponent) * (2 * M_LN2) - 4 * artanh) * sine;
}

static void draw_block(uint64_t key, bool normal, int64_t first, double *restrict x) {
  int32_t low[BLOCK], high[BLOCK];
  for (int i = 0; i < BLOCK; i++) {
    uint64_t state = (uint64_t)(first + i);
    state = tauto_random_bits(&state) ^ key;
    uint64_t bits = tauto_random_bits(&state);
    low[i] = (int32_t)(bits % UNITS);
    high[i] = (int32_t)((bits >> 32) % UNITS);
  }
  if (normal)
    for (int i = 0; i < BLOCK; i++) x[i] = normal_from(low[i], high[i]);
  else
    for (int i = 0; i < BLOCK; i++) x[i] = (double)low[i] / UNITS; /* which float32 holds exactly */
}

static void draw(const tauto_call *call, const void *context, int64_t first, int64_t end) {
  const tauto_random_attrs attrs = *(const tauto_random_attrs *)call->node->attrs;
  bool normal = call->node->op == &tauto_op_random_normal;
  uint64_t key = (uint64_t)tauto_get_int(&call->in[TAUTO_RANDOM_KEY], 0);
  tauto_elements y = tauto_elements_of(call->out);
  for (; first < end; first += BLOCK) {
    double x[BLOCK];
    draw_block(key, normal, first, x);
    for (int64_t i = first; i < tauto_min(first + BLOCK, end); i++) {
      tauto_put_real(y, i, attrs.shift + attrs.scale * x[i - first]);
      /* Rounding must not reach the end of the range, which does not belong to it. */
      if (!normal && tauto_real_at(y, i) == attrs.shift + attrs.scale) tauto_put_real(y, i, attrs.shift);
    }
  }
}

static tauto_status reference(const tauto_call *call) {
  tauto_fill_in_runs(call, draw, NULL);
  return TAUTO_OK;
}

#define RANDOM(op_name)                                                           \
  .name = (op_name), .least_inputs = 2, .most_inputs = 2, .dtypes = TAUTO_FLOATS, \
  .attrs_size = sizeof(tauto_random_attrs), .infer = tauto_infer_like_input, .reference = reference

const tauto_op tauto_op_random_uniform = {RANDOM("RandomUniformLike")};
const tauto_op tauto_op_random_normal = {RANDOM("RandomNormalLike")};

uint64_t tauto_seed_key(const tauto_random_key_attrs *attrs) { return tauto_hash(0, &attrs->seed, sizeof attrs->seed); }

static tauto_status pass_key(const tauto_node *node, const tauto_tensor *in, tauto_tensor *out) {
  *out = tauto_tensor_share(in);
  return TAUTO_OK;
}

/* No pass folds a dynamic operator. */
const tauto_op tauto_op_random_key = {.name = "RandomKey",
                                      .least_inputs = 1,
                                      .most_inputs = 1,
                                      .traits = TAUTO_OP_DYNAMIC,
                                      .attrs_size = sizeof(tauto_random_key_attrs),
                                      .infer = tauto_infer_like_input,
                                      .evaluate = pass_key};
