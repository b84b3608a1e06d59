/* What rounding can do to a node, imitated by perturbing its operands and results in float64. */
#pragma once

#include "ops/analysis/roles.h"
#include "verify/evaluate/steps.h"

#define TAUTO_FLOAT32_UNIT 0x1p-24
/* With the growth that long sums are allowed, this covers the ten fraction bits of TF32 and float16. */
#define TAUTO_REDUCED_UNIT 0x1p-13
/* bfloat16 has three bits less than those, so its errors may be so many times the usual shares of the signal. */
#define TAUTO_BFLOAT16_LENIENCY 8

/* Which roundings are imitated, and how large they are. */
typedef struct tauto_rounding {
  /* Whether each node's arithmetic rounds, as in an engine, or only the stored constants, as between two models. */
  bool arithmetic;
  tauto_steps steps;         /* which levels may be rounded by another rule too */
  double unit, product_unit; /* relative; the second is for convolutions and matrix products */
  double stored_unit;        /* if not zero, any float may have been stored in a type of this unit */
  double leniency;           /* as in tauto_tolerance */
} tauto_rounding;

/* A value x moves by about relative * |x| + absolute. */
typedef struct tauto_perturbation {
  double relative, absolute;
  uint64_t spared; /* x stays if its float64 has none of these bits, and they are not zero */
  double overflow; /* unless zero, what is larger becomes infinite, and a denormal zero */
  bool absorbs;    /* x is rounded to float32 first */
  uint64_t salt;   /* equal values with one salt move alike */
} tauto_perturbation;

/* The relative rounding error that is assumed for a type, and at least that of float32. */
double tauto_unit_of(tauto_dtype dtype);
/* The coarsest unit among the types that the graph computes its data in. */
double tauto_coarsest_unit(const tauto_graph *graph, const tauto_role *roles);

/* How an operand is perturbed. `sized` is the node with the sizes and operands of this evaluation, or NULL if its
 * operator is dynamic. */
tauto_perturbation tauto_operand_perturbation(const tauto_rounding *rounding, const tauto_node *node,
                                              const tauto_node *sized, const tauto_role *roles, int position);
/* The same for its results. */
tauto_perturbation tauto_result_perturbation(const tauto_rounding *rounding, const tauto_node *node,
                                             const tauto_node *sized, const tauto_role *roles);

/* Replaces a tensor of floats by a perturbed one in float64. Trials count from one, and no two are alike. */
tauto_status tauto_perturb_tensor(tauto_threads *threads, tauto_perturbation perturbation, int trial,
                                  tauto_tensor *tensor);
