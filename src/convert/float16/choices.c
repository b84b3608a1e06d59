#include "convert/float16/choices.h"

#include <math.h>

#include "ops/ops.h"

bool tauto_input_follows_choice(const tauto_node *node, int position) {
  return node->op && !(node->op->traits & TAUTO_OP_READS_SHAPE) && !tauto_mask_has(node->op->shape_inputs, position);
}

static bool follows_float32(const tauto_node *node, int position) {
  return tauto_holds_float32(node->in[position]) && tauto_input_follows_choice(node, position);
}

/* ---- Listing ---- */

static tauto_status list_nodes(tauto_choices *choices, const tauto_graph *graph) {
  TAUTO_EACH_NODE(node, graph) {
    tauto_choice choice = {.node = node};
    for (int i = 0; i < node->out_count; i++) choice.open |= tauto_holds_float32(node->out[i]);
    for (int i = 0; i < node->in_count; i++) {
      if (!follows_float32(node, i)) continue;
      choice.open = true;
      if (node->in[i]->constant) choice.bytes += (double)tauto_tensor_bytes(node->in[i]->constant);
    }
    choices->bytes += choice.bytes;
    TAUTO_NEED_MEMORY(TAUTO_PUSH(choices->list, choice));
    for (int i = 0; i < node->body_count; i++) TAUTO_TRY(list_nodes(choices, node->bodies[i]));
  }
  return TAUTO_OK;
}

/* Runtimes fuse a bias with its product only if they have one type. */
static bool adds_bias(const tauto_node *node) {
  for (int side = 0; node->op == &tauto_op_add && side < 2; side++)
    if (tauto_producer_if(node->in[side], &tauto_op_matmul) && node->in[!side]->constant) return true;
  return false;
}

static bool is_layer(const tauto_choices *choices, const tauto_choice *choice) {
  enum { LEAST_BYTES = 4096, LEAST_ONE_IN = 256 };
  return choice->node->op->products || adds_bias(choice->node) ||
         choice->bytes >= fmax(LEAST_BYTES, choices->bytes / LEAST_ONE_IN);
}

/* ---- Reasons that lie in the operator ---- */

static bool keeps_its_types(const tauto_node *node) {
  const tauto_op *op = node->op;
  return op->traits & (TAUTO_OP_DYNAMIC | TAUTO_OP_OPAQUE | TAUTO_OP_COMPOSITE) ||
         op->numerics & TAUTO_NUMERIC_READS_BITS || op == &tauto_op_random_uniform || op == &tauto_op_random_normal ||
         op == &tauto_op_dft || op == &tauto_op_det;
}

static bool is_quantized(const tauto_node *node) {
  for (int i = 0; i < node->in_count; i++)
    if (tauto_producer_if(node->in[i], &tauto_op_dequantize_linear)) return true;
  return node->op->traits & TAUTO_OP_KEPT_IN_FILES;
}

/* The inputs that say where or how many, which float16 holds exactly only up to 2,048. */
static unsigned position_inputs(const tauto_node *node) {
  const tauto_op *op = node->op;
  if (op == &tauto_op_roi_align || op == &tauto_op_max_roi_pool) return TAUTO_IN(1);
  bool gives_whole_numbers = op->traits & TAUTO_OP_ELEMENTWISE && !(op->traits & TAUTO_OP_GIVES_BOOL) &&
                             tauto_is_discrete(node) && op != &tauto_op_sign && node->out[0]->type.dtype != TAUTO_BOOL;
  return gives_whole_numbers || op == &tauto_op_mod ? TAUTO_ALL_INPUTS : op->shape_inputs | op->coordinate_inputs;
}

static bool handles_positions(const tauto_node *node) {
  for (int i = 0; i < node->in_count; i++)
    if (follows_float32(node, i) && tauto_mask_has(position_inputs(node), i)) return true;
  if (node->op != &tauto_op_cast) return node->op == &tauto_op_range;
  tauto_dtype from = node->in[0]->type.dtype;
  return tauto_dtype_in(from, TAUTO_INTEGERS) && tauto_dtype_size(from) > 1;
}

/* The pieces of a normalisation that is written out. Samples rarely hold the silence or the outlier that breaks one. */
static bool is_steep_or_square(const tauto_node *node) {
  double exponent;
  if (node->op == &tauto_op_pow) return !tauto_scalar_of(node->in[1], &exponent) || exponent != 3;
  for (int i = 0; i < node->in_count; i++)
    if (tauto_mask_has(node->op->steep_inputs, i) && !node->in[i]->constant) return true;
  return node->op == &tauto_op_mul && node->in[0] == node->in[1];
}

/* Their results grow fast with the operands, or with the sizes. */
static bool may_grow(const tauto_op *op) {
  return op == &tauto_op_exp || op == &tauto_op_pow || op == &tauto_op_reduce_sum || op == &tauto_op_reduce_prod ||
         op == &tauto_op_cum_sum || op == &tauto_op_cum_prod;
}

static tauto_kept_reason reason_of_operator(const tauto_node *node, bool has_samples) {
  if (is_quantized(node)) return TAUTO_KEPT_QUANTIZED;
  if (keeps_its_types(node)) return TAUTO_KEPT_OPERATOR;
  if (handles_positions(node)) return TAUTO_KEPT_POSITIONS;
  return is_steep_or_square(node) || (!has_samples && may_grow(node->op)) ? TAUTO_KEPT_SENSITIVE : TAUTO_NOT_KEPT;
}

/* ---- Reasons that lie in the graph ---- */

typedef struct {
  bool after_layer, before_layer, position;
} node_facts;

static size_t index_of(const tauto_choices *choices, const tauto_choice *choice) {
  return (size_t)(choice - choices->list.items);
}

static node_facts *facts_of_producer(const tauto_choices *choices, node_facts *facts, const tauto_node *node, int at) {
  if (!node->in[at] || !node->in[at]->producer || node->op->traits & TAUTO_OP_READS_SHAPE) return NULL;
  return &facts[index_of(choices, tauto_choice_of(choices, node->in[at]->producer))];
}

static void follow_layers(const tauto_choices *choices, node_facts *facts) {
  for (size_t n = 0; n < choices->list.count; n++) {
    const tauto_node *node = choices->list.items[n].node;
    facts[n].after_layer = choices->list.items[n].layer || node->body_count;
    for (int i = 0; i < node->in_count; i++) {
      const node_facts *before = facts_of_producer(choices, facts, node, i);
      facts[n].after_layer |= before && before->after_layer;
    }
  }
}

/* A position is worked out in float32 from the last layer on. */
static void follow_readers(const tauto_choices *choices, node_facts *facts) {
  for (size_t n = choices->list.count; n-- > 0;) {
    const tauto_choice *choice = &choices->list.items[n];
    facts[n].before_layer |= choice->layer || choice->node->body_count;
    facts[n].position &= !choice->layer;
    for (int i = 0; i < choice->node->in_count; i++) {
      node_facts *before = facts_of_producer(choices, facts, choice->node, i);
      if (!before) continue;
      before->before_layer |= facts[n].before_layer;
      before->position |= tauto_is_float(choice->node->in[i]) &&
                          (facts[n].position || tauto_mask_has(position_inputs(choice->node), i));
    }
  }
}

/* What comes before the first layer works on raw inputs, masks and positions, of whose size nothing is known. */
static void give_reasons(const tauto_choices *choices, const node_facts *facts, bool has_samples) {
  for (size_t n = 0; n < choices->list.count; n++) {
    tauto_choice *choice = &choices->list.items[n];
    choice->at_edge = !facts[n].after_layer || !facts[n].before_layer;
    tauto_keep(choice, reason_of_operator(choice->node, has_samples));
    if (facts[n].position) tauto_keep(choice, TAUTO_KEPT_POSITIONS);
    if (!facts[n].after_layer && !(choice->node->op->traits & TAUTO_OP_MOVES_DATA)) tauto_keep(choice, TAUTO_KEPT_EDGE);
  }
}

tauto_status tauto_choices_open(tauto_choices *choices, const tauto_graph *graph, bool has_samples) {
  choices->graph = graph;
  TAUTO_TRY(list_nodes(choices, graph));
  for (size_t n = 0; n < choices->list.count; n++) {
    tauto_choice *choice = &choices->list.items[n];
    choice->layer = is_layer(choices, choice);
    TAUTO_NEED_MEMORY(tauto_map_set_bytes(&choices->by_node, &choice->node, sizeof(tauto_node *), choice));
  }
  node_facts *facts = tauto_alloc(choices->list.count, sizeof *facts);
  TAUTO_NEED_MEMORY(facts);
  follow_layers(choices, facts);
  follow_readers(choices, facts);
  give_reasons(choices, facts, has_samples);
  tauto_free(facts);
  return TAUTO_OK;
}

void tauto_choices_free(tauto_choices *choices) {
  tauto_free(choices->list.items);
  tauto_map_free(&choices->by_node);
}
