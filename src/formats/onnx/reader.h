/* What the parts of the ONNX reader share. */
#pragma once

#include "base/refusals.h"
#include "formats/onnx/schema.h"
#include "ops/flow.h"

/* ---- read_tensor.c ---- */

/* Fails for a type that tauto cannot compute with. */
tauto_status tauto_onnx_dtype(int64_t number, tauto_dtype *dtype);
tauto_status tauto_onnx_read_tensor(const onnx_tensor *proto, tauto_tensor *tensor);
tauto_status tauto_onnx_read_sparse(const onnx_sparse_tensor *proto, tauto_tensor *tensor);

/* ---- read_node.c ---- */

/* One node of the file, on its way into the graph. A node that is refused, or that reads what a refused node made, is
 * `stopped`: its builder builds nothing, but its attributes are still read, so that all that is wrong gets named. */
typedef struct tauto_onnx_node {
  const onnx_node *proto;
  const char *name;
  int opset;
  const tauto_op *op; /* the graph's operator that it is, or is nearest to */
  tauto_value **in;   /* with room for TAUTO_ONNX_INPUT_ROOM, all NULL beyond `in_count` */
  tauto_value **out;
  const bool *wanted; /* for each output, whether anything reads it */
  bool *taken;        /* for each attribute, whether it was understood */
  int in_count, out_count;
  tauto_builder *builder;
  tauto_refusals *refusals;
  struct tauto_onnx_scope *scope; /* the names that its subgraphs can see */
  bool stopped;
  tauto_status status; /* a failure that ends the reading */
} tauto_onnx_node;

enum { TAUTO_ONNX_INPUT_ROOM = 8 };

tauto_status tauto_onnx_read_node(tauto_onnx_node *node);
const char *tauto_onnx_op_name(size_t position);
const char *tauto_onnx_node_name(const onnx_node *proto);
bool tauto_onnx_is_standard(const char *domain);

/* Files any failure of the builder, and returns whether the reading goes on. */
bool tauto_onnx_settle(tauto_onnx_node *node);
void tauto_onnx_stop(tauto_onnx_node *node, tauto_status status);
/* Files the status of `call`, which is made only if the reading goes on. */
#define TAUTO_ONNX_CHECK(node, call) (tauto_onnx_settle(node) ? tauto_onnx_stop(node, call) : (void)0)
#define TAUTO_ONNX_REFUSE(node, ...) TAUTO_ONNX_CHECK(node, tauto_fail(TAUTO_UNSUPPORTED, __VA_ARGS__))
#define TAUTO_ONNX_REJECT(node, ...) TAUTO_ONNX_CHECK(node, tauto_fail(TAUTO_BAD_MODEL, __VA_ARGS__))

/* Each marks the attribute as understood. An absent one is NULL, the fallback, false or the first word. */
const onnx_attribute *tauto_onnx_take(tauto_onnx_node *node, const char *name, onnx_attribute_type type);
int64_t tauto_onnx_int(tauto_onnx_node *node, const char *name, int64_t fallback);
bool tauto_onnx_flag(tauto_onnx_node *node, const char *name);
int tauto_onnx_word(tauto_onnx_node *node, const char *name, const char *const *words);
/* Fills in the attributes of `node->op`. */
void tauto_onnx_attrs(tauto_onnx_node *node, void *attrs);
/* Turns the attributes that later opsets have as inputs into those. */
void tauto_onnx_lift_old_attrs(tauto_onnx_node *node);

/* ---- lift.c and lift_*.c ---- */

/* Returns the node's first output, and puts any others into `out`. */
typedef tauto_value *tauto_onnx_lift(tauto_onnx_node *node);

/* An operator that is not simply the graph's operator of the same name. */
typedef struct tauto_onnx_special {
  const char *name;
  tauto_onnx_lift *lift;
  const tauto_op *op;
  int least_inputs, most_inputs;
} tauto_onnx_special;

/* Ends in a row without a name. */
extern const tauto_onnx_special tauto_onnx_specials[];

tauto_onnx_lift tauto_onnx_lift_plain, tauto_onnx_lift_window;
tauto_onnx_lift tauto_onnx_lift_if, tauto_onnx_lift_loop; /* lift_flow.c */

/* ---- read.c ---- */

/* Reads a subgraph into `body`, and finishes that. `inputs` stand for the subgraph's. A refusal stops the node.
 * Without a body, the subgraph takes the node's place. */
void tauto_onnx_read_body(tauto_onnx_node *node, const onnx_graph *proto, tauto_value *const *inputs,
                          tauto_builder *body);
tauto_onnx_lift tauto_onnx_lift_recurrent;
tauto_onnx_lift tauto_onnx_lift_reduction, tauto_onnx_lift_log_sum_exp, tauto_onnx_lift_einsum, tauto_onnx_lift_trilu,
    tauto_onnx_lift_size, tauto_onnx_lift_one_hot, tauto_onnx_lift_layer_norm;
