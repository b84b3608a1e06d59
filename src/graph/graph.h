/* The graph that every reader makes and every writer, pass and plan starts from.
 *
 * Nodes stay in an order in which they can run. The graph's arena owns all nodes, values and names, so a pointer to a
 * removed node stays valid. Functions that return a pointer return NULL when memory runs out. */
#pragma once

#include "graph/type.h"

typedef struct tauto_graph tauto_graph;
typedef struct tauto_node tauto_node;
typedef struct tauto_op tauto_op;

/* One input of one node, in the list of its value's readers. */
typedef struct tauto_use {
  tauto_node *node;
  struct tauto_use *next, **back;
} tauto_use;

/* The longest integer tensor whose contents are followed symbolically. */
enum { TAUTO_MOST_CONTENTS = 4 * TAUTO_MAX_RANK };

/* A tensor, sequence or optional: an input, a constant or the output of one node. */
typedef struct tauto_value {
  tauto_graph *graph;
  size_t id;              /* dense within the graph, to index side tables */
  const char *name;       /* may be NULL; writers make names unique */
  tauto_node *producer;   /* NULL for inputs and constants */
  tauto_tensor *constant; /* NULL unless it is one */
  tauto_dim *contents;    /* the elements of a small integer tensor that was computed from shapes */
  bool borrowed;          /* `constant` is that of a value in another graph */
  bool from_constants;    /* it is computed, and from nothing else */
  bool rounding_matters;  /* its last bit matters; the passes work this out for each sweep */
  tauto_use *uses;
  tauto_type type; /* last, so that all that is usually read lies in two cache lines */
} tauto_value;

/* One application of an operator. */
struct tauto_node {
  const tauto_op *op; /* NULL only in a graph's `results` */
  void *attrs;
  const char *name;
  const char *source; /* the layer or node of the source file that this one stands for */
  int in_count, out_count;
  tauto_value **in; /* NULL for an omitted optional input; change only through tauto_node_set_input */
  tauto_value **out;
  /* Subgraphs see nothing outside themselves: the node's last `capture_count` inputs are each body's last inputs. */
  tauto_graph **bodies;
  int body_count, capture_count;
  const struct tauto_prepared *prepared; /* the engine's packed weights, or NULL; copies of the node share them */
  bool removed;
  tauto_use *uses;
  tauto_node *previous, *next;
};

/* A value of the graph around a body, and what stands for it within. */
typedef struct tauto_capture {
  tauto_value *outside, *inside;
} tauto_capture;

/* A model, or the body of an If or Loop. */
struct tauto_graph {
  tauto_graph *outer;
  TAUTO_LIST(tauto_capture) captures; /* of a body that is being built; they become its last inputs */
  tauto_map captured;                 /* the same, by the outside value */
  tauto_arena arena;
  tauto_symbols *symbols, own_symbols; /* a body uses the symbols of its outermost graph */
  TAUTO_LIST(tauto_value *) values, inputs;
  TAUTO_LIST(tauto_graph *) bodies;
  tauto_node *first;
  tauto_node *results; /* always last; its inputs are the graph's outputs */
  const char **output_names;
  /* These are kept by the outermost graph alone. */
  /* While a reader fills the graph: by an input's name, an unsigned with a bit for each axis that is to be dynamic
   * whatever the file says. It may be NULL. */
  const tauto_map *freed_axes;
  TAUTO_LIST(tauto_tensor) state; /* the initial value of each tauto_state */
  bool keeps_roots;               /* no 1 / sqrt(constant) is folded, since TensorFlow rounds it in its own way */
  int64_t node_total;             /* with those in bodies */
  struct tauto_threads *threads;  /* if set, constants are folded on these */
  struct tauto_tally *changes; /* if set, passes count here how often each rule applied, and the nodes that it added */
  double given_elements;       /* of the constants that its file held */
  double folding_effort;       /* spent so far, which those bound */
  int64_t typings_left;        /* of the nodes within the Loop that is being typed; 0 while none is */
};

/* A tensor that lasts from one run to the next. A graph has these as its last inputs and, in the same order, as its
 * last outputs, so to passes, writers and the engine they are ordinary ports. */
typedef struct tauto_state {
  const tauto_value *input, *output;
  const char *output_name;
  const tauto_tensor *initial; /* what the input is in the first run */
} tauto_state;

/* These count the ports before those of the state. */
static inline size_t tauto_own_inputs(const tauto_graph *graph) { return graph->inputs.count - graph->state.count; }
static inline size_t tauto_own_outputs(const tauto_graph *graph) {
  return (size_t)graph->results->in_count - graph->state.count;
}
/* One of the graph's `state.count` states. */
static inline tauto_state tauto_graph_state(const tauto_graph *graph, size_t at) {
  return (tauto_state){.input = graph->inputs.items[tauto_own_inputs(graph) + at],
                       .output = graph->results->in[tauto_own_outputs(graph) + at],
                       .output_name = graph->output_names[tauto_own_outputs(graph) + at],
                       .initial = &graph->state.items[at]};
}

/* The model's own graph, which a body lies within. */
static inline tauto_graph *tauto_outermost(tauto_graph *graph) {
  while (graph->outer) graph = graph->outer;
  return graph;
}

/* Visits the nodes in order. The current one may be removed meanwhile. */
#define TAUTO_EACH_NODE(node, graph) for (tauto_node *node = (graph)->first; node->op; node = tauto_node_after(node))
/* The bodies of the graph's own nodes. */
#define TAUTO_EACH_BODY(body, graph)                                                                                \
  TAUTO_EACH_NODE(body##_owner, graph)                                                                              \
    for (tauto_graph **body = body##_owner->bodies; body && body < body##_owner->bodies + body##_owner->body_count; \
         body++)
/* Visits the readers of a value. An output of the graph is read by a node without an operator. */
#define TAUTO_EACH_USE(use, value) for (const tauto_use *use = (value)->uses; use; use = use->next)

/* With an `outer` graph, which then owns it, the new graph is a body for one of that graph's nodes. */
tauto_graph *tauto_graph_new(tauto_graph *outer);
/* Frees the graph, which may be NULL, with its bodies. */
void tauto_graph_free(tauto_graph *graph);

/* Gives the unknown sizes of the graph's next input symbols, named as for an image or a sequence: N, H, W and so on. */
void tauto_graph_name_sizes(tauto_graph *graph, tauto_type *type);
/* Appends an input. The name, which may be NULL, is copied. Its `freed_axes` get symbols. */
tauto_value *tauto_graph_add_input(tauto_graph *graph, const char *name, const tauto_type *type);
/* `value` itself or, if it belongs to a graph around this body, what captures it. NULL for any other graph's. */
tauto_value *tauto_graph_capture(tauto_graph *graph, tauto_value *value);
/* Adds a constant. It takes over the tensor's reference, on failure too. */
tauto_value *tauto_graph_add_constant(tauto_graph *graph, tauto_tensor tensor);
/* Adds a constant that is another graph's, without copying or sharing anything. That graph must outlive this one. */
tauto_value *tauto_graph_borrow_constant(tauto_graph *graph, const tauto_value *constant);
/* Inserts a node with untyped outputs and no attributes. Most callers want a tauto_builder. */
tauto_node *tauto_graph_add_node(tauto_graph *graph, tauto_node *before, const tauto_op *op, tauto_value *const *in,
                                 int in_count, int out_count);
/* Replaces the outputs. `names` may be NULL. */
tauto_status tauto_graph_set_outputs(tauto_graph *graph, tauto_value *const *values, const char *const *names,
                                     int count);

/* The next node that is still in the graph; `node` itself may have been removed. */
tauto_node *tauto_node_after(const tauto_node *node);
/* An input, or NULL if it is omitted or beyond the last. */
static inline tauto_value *tauto_node_input(const tauto_node *node, int at) {
  return at < node->in_count ? node->in[at] : NULL;
}
/* Changes an input, and keeps the lists of readers right. */
void tauto_node_set_input(tauto_node *node, int at, tauto_value *value);
/* Which input of its node a use is. */
static inline int tauto_use_position(const tauto_use *use) { return (int)(use - use->node->uses); }

/* The node that computes `value`, which may be NULL, if it has that operator; otherwise NULL. */
static inline tauto_node *tauto_producer_if(const tauto_value *value, const tauto_op *op) {
  return value && value->producer && value->producer->op == op ? value->producer : NULL;
}
/* The reader of a value that is read exactly once and is no output of the graph, or NULL. */
tauto_node *tauto_only_reader(const tauto_value *value);

/* Makes every reader of `old` read `new`, which takes over the name if it has none. */
void tauto_value_replace(tauto_value *old, tauto_value *new);
/* Removes `node` if nothing reads it, and then whatever only it needed; the memory of such constants is released. */
void tauto_graph_prune(tauto_graph *graph, tauto_node *node);
/* The same for every node of this graph, but not within its bodies. */
void tauto_graph_prune_all(tauto_graph *graph);
/* Releases all constants, in bodies too. The graph is then good only for freeing. */
void tauto_graph_release_constants(tauto_graph *graph);
/* Counts the nodes, without those in bodies. */
size_t tauto_graph_node_count(const tauto_graph *graph);
/* Counts the elements of the constants, with those of its bodies. */
double tauto_graph_constant_elements(const tauto_graph *graph);
