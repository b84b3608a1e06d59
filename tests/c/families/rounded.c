/* The families of products once more, in the bfloat16 mode. Their inputs and weights are bfloat16 to begin with, so a
 * single product is as near to float64 as ever. tests/python/engine/test_bfloat16.py pins the rounding itself. */
#include <string.h>

#include "families.h"

/* For graphs that compute an operand, which is then rounded. */
static const double one_rounding = 0x1p-6;

static tauto_value *in_bfloat16(sample *s, const char *name) {
  static const tauto_rounding_choice every_layer = {0};
  s->bfloat16 = &every_layer;
  s->extended = true;
  size_t index = 0;
  while (strcmp(family_at(index)->name, name) != 0) index++;
  return family_at(index)->build(s);
}

static tauto_value *with_rounded_operand(sample *s, const char *name) {
  s->tolerance = one_rounding;
  return in_bfloat16(s, name);
}

static tauto_value *convolution(sample *s) {
  static const char *const kinds[] = {"convolution", "transposed convolution", "mostly padded convolution",
                                      "sliced convolution"};
  return in_bfloat16(s, ONE_OF(s, kinds));
}

static tauto_value *expansion(sample *s) { return in_bfloat16(s, "expanded depthwise convolution"); }
static tauto_value *prologue(sample *s) { return with_rounded_operand(s, "prologue of a convolution"); }
static tauto_value *attention(sample *s) { return with_rounded_operand(s, "attention"); }

static tauto_value *matrix_product(sample *s) {
  return chance(s, 2) ? in_bfloat16(s, "matrix product") : with_rounded_operand(s, "product among copies");
}

const family rounded_families[] = {
    {.name = "rounded convolution", .build = convolution, .count = 500, .kernel = "direct-bf16"},
    {.name = "rounded expansion", .build = expansion, .count = 80, .kernel = "expanding-bf16"},
    {.name = "rounded prologue", .build = prologue, .count = 80, .kernel = "direct-bf16"},
    {.name = "rounded matrix product", .build = matrix_product, .count = 300, .kernel = "matrix-bf16"},
    {.name = "rounded attention", .build = attention, .count = 200, .kernel = "attention-bf16"},
    {0}};
