/* Which tensors are rounded to 8 bits, so that runtimes find the patterns that they have integer kernels for. */
#pragma once

#include "quantize/network.h"

/* What a Relu or Clip has confined a tensor to. A runtime drops that node only if the levels lie within its bounds. */
typedef struct tauto_bounds {
  double low, high;
} tauto_bounds;

/* The 256 levels of one tensor, or of several that only pass elements on: (level - zero_point) * scale. */
typedef struct tauto_quantizer {
  const tauto_value *source; /* The range is chosen for this one of its tensors. */
  float scale;
  int zero_point;
  double noise; /* the largest that it alone makes in an output */
  bool fixed;   /* The target prescribes its levels. */
  bool treated; /* Its noise was too much, and something has been done about that. */
} tauto_quantizer;

/* Gives a quantiser the levels from `low` to `high`, between which zero lies. */
void tauto_set_range(tauto_quantizer *quantizer, double low, double high);

/* What happens to one value. */
typedef struct tauto_treatment {
  bool rounded;    /* Integer nodes read it through a QuantizeLinear and a DequantizeLinear. */
  bool in_integer; /* An integer node computes it, so if it is rounded then all its readers see that. */
} tauto_treatment;

/* The quantisers of a network with all its layers in 8 bits. Any choice of fewer layers uses some of them. */
typedef struct tauto_quantizers {
  tauto_quantizer *items, **of_value;
  size_t count;
  tauto_bounds *bounds; /* for each value */
} tauto_quantizers;

/* Fills in a treatment for each value, given the layers that are not `in_float`. */
void tauto_place_roundings(const tauto_network *network, tauto_treatment *treatments);
/* Finds the quantisers, without the scales of those that are not fixed. They live as long as the network. */
tauto_status tauto_find_quantizers(tauto_network *network, tauto_quantizers *quantizers);

/* Whether the node reads constants that are `rounded` through a DequantizeLinear, if it is an integer node. */
bool tauto_reads_rounded_constants(const tauto_node *node);
/* Whether each element of the node's outputs is zero or an element of an operand, so that rounding may come before or
 * after it. */
bool tauto_only_selects(const tauto_node *node);
/* The bounds of a Relu, or of a Clip to constants between which zero lies. False for any other node, and for NULL. */
bool tauto_clamps(const tauto_node *node, tauto_bounds *bounds);
