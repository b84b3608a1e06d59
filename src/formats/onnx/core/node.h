/* One node of the file on its way into the graph, as an operator's reader sees it. */
#pragma once

#include "formats/onnx/core/scope.h"

/* A reader may look at so many of `in`, whatever `in_count` is. */
enum { TAUTO_ONNX_INPUT_ROOM = 18 };

/* A node that is refused, or that reads what a refused node made, is `stopped`: its builder builds nothing, but its
 * attributes are still read, so that one message can name all that is wrong. */
typedef struct tauto_onnx_node {
  const onnx_node *proto;
  const char *name;
  int opset;
  const tauto_op *op; /* This is the `op` of its tauto_onnx_operator. */
  tauto_value **in;   /* Omitted inputs are NULL. */
  tauto_value **out;
  int in_count, out_count;
  const bool *wanted; /* This says for each output whether anything reads it. */
  bool *taken;        /* This says for each attribute whether it was understood. */
  tauto_builder *builder;
  tauto_onnx_scope *scope;

  /* A written file can copy the node in place of its decomposition. Its reader may change these three. */
  int copied_since;         /* This starts as that of its tauto_onnx_operator. */
  bool must_copy;           /* ONNX lacks an operator of the decomposition, so it is copied down to `copied_since`. */
  const onnx_node *copy_as; /* This is copied in place of `proto`, on which runtimes would disagree. */

  bool stopped;
  const char *refusal; /* This says why it was stopped, if the file keeps unknown nodes. */
  tauto_status status; /* A failure here ends the reading. */
} tauto_onnx_node;

/* Stops the node if `status` is a failure, and files that as a refusal, a finding or the end of the reading. */
void tauto_onnx_stop(tauto_onnx_node *node, tauto_status status);
/* Does the same with any failure of the builder, and returns whether the reading goes on. */
bool tauto_onnx_settle(tauto_onnx_node *node);
/* Files the status of `call`, which is made only if the reading goes on. */
#define TAUTO_ONNX_CHECK(node, call) (tauto_onnx_settle(node) ? tauto_onnx_stop(node, call) : (void)0)
/* These stop a node that is valid but beyond tauto, and one that breaks the standard. */
#define TAUTO_ONNX_UNSUPPORTED(node, ...) TAUTO_ONNX_CHECK(node, tauto_fail(TAUTO_UNSUPPORTED, __VA_ARGS__))
#define TAUTO_ONNX_INVALID(node, ...) TAUTO_ONNX_CHECK(node, tauto_fail(TAUTO_BAD_MODEL, __VA_ARGS__))

/* Whether the node is not stopped, and the input has a known rank within the bounds. If not, it now is stopped. */
bool tauto_onnx_has_rank(tauto_onnx_node *node, int input, int least, int most);
/* Whether the node has all the inputs in a mask of TAUTO_IN. If not, it now is stopped. */
bool tauto_onnx_has_inputs(tauto_onnx_node *node, unsigned inputs);
/* Returns the type in which to compute with the first input, never one of 16 bits. Stops the node unless it is a float.
 */
tauto_dtype tauto_onnx_working_dtype(tauto_onnx_node *node);

/* Whether the node has this output, and something reads it. */
static inline bool tauto_onnx_wants(const tauto_onnx_node *node, int position) {
  return position < node->out_count && node->wanted[position];
}
/* Does nothing if the node has no such output. */
void tauto_onnx_set_output(tauto_onnx_node *node, int position, tauto_value *value);
/* Gives the node the outputs of `made`, which may be NULL, and returns the first. */
tauto_value *tauto_onnx_set_outputs(tauto_onnx_node *node, const tauto_node *made);

/* Makes every written file take the decomposition, since a runtime or the checker would go wrong on the node itself. */
static inline void tauto_onnx_never_copy(tauto_onnx_node *node) { node->copied_since = 0; }
