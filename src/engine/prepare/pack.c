#include "engine/prepare/pack.h"

#include <math.h>

#include "engine/core/describe.h"
#include "engine/core/filters.h"
#include "engine/core/prepared.h"
#include "engine/prepare/level_depthwise.h"
#include "engine/prepare/low_bit_weights.h"
#include "engine/prepare/pack_integers.h"
#include "engine/prepare/ranged_products.h"
#include "engine/prepare/sensitivity.h"
#include "ops/catalog/blocks.h"
#include "ops/catalog/widen.h"
#include "ops/ops.h"

typedef struct {
  tauto_cpu cpu;
  tauto_weight_store *store;
  const tauto_sensitivity *sensitivities; /* of the graph or body that is being packed */
  const tauto_tensor *narrow;             /* if set, the same weights in 16 bits, which are packed in their place */
} weight_packer;

/* Gives weights that are laid out their memory, and returns it for the caller to fill; or NULL. */
static void *allocate(tauto_weight_store *store, tauto_packed_weights *packed) {
  void *data = tauto_weight_store_allocate(store, packed->bytes);
  packed->data = data;
  return data;
}

static bool is_to_round(const tauto_node *node) { return tauto_is_prepared(node, TAUTO_PREPARED_TO_ROUND); }
static bool is_packed(const tauto_node *node) { return node->prepared && !is_to_round(node); }

static const void *elements_of(const weight_packer *p, const tauto_node *node) {
  return (p->narrow && !is_to_round(node) ? p->narrow : node->in[1]->constant)->data;
}

static tauto_status attach(tauto_weight_store *store, const tauto_prepared *prepared, tauto_node *node) {
  TAUTO_NEED_MEMORY(node->prepared = tauto_arena_copy(&store->descriptions, prepared, 1, sizeof *prepared));
  return TAUTO_OK;
}

/* Gives the node's weights to every other node that uses them in the same way, as the calls of a shared layer do. */
static void share_and_release(const tauto_node *node, bool rounds) {
  bool needed = false;
  TAUTO_EACH_USE(use, node->in[1]) {
    tauto_node *reader = use->node;
    bool as_weights = tauto_use_position(use) == 1;
    if (as_weights && reader->op == node->op && memcmp(reader->attrs, node->attrs, node->op->attrs_size) == 0 &&
        (reader->in_count < 3 || reader->in[2]->constant) && !is_packed(reader) && is_to_round(reader) == rounds)
      reader->prepared = node->prepared;
    needed |= !as_weights || !is_packed(reader);
  }
  if (!needed) tauto_tensor_retire(node->in[1]->constant);
}

/* ---- Convolutions ---- */

static bool all_finite(const tauto_tensor *tensor) {
  const float *values = tensor->data;
  bool finite = true;
  for (int64_t i = 0; i < tensor->count; i++) finite &= isfinite(values[i]) != 0;
  return finite;
}

/* A prepared filter may multiply padding as zeros, which is right only while the weights are finite. */
static tauto_status pack_filter(const weight_packer *p, const tauto_gemm_microkernels *microkernels, tauto_node *node) {
  const tauto_tensor *w = node->in[1]->constant;
  if (!w || w->count == 0 || (node->in_count > 2 && !node->in[2]->constant) || !all_finite(w)) return TAUTO_OK;
  tauto_filter_layout layout;
  tauto_prepared prepared = {.kind = TAUTO_PREPARED_FILTER, .filter = tauto_describe_filter(node, &layout)};
  if (microkernels->winograd)
    TAUTO_TRY(tauto_allow_winograd(node, p->sensitivities, layout, &prepared.filter, &p->store->descriptions));
  TAUTO_TRY(tauto_filter_lay_out(&prepared.filter, microkernels));
  void *to = allocate(p->store, &prepared.filter.packed);
  TAUTO_NEED_MEMORY(to);
  tauto_filter_pack(&prepared.filter, elements_of(p, node), layout, to, p->cpu.threads);
  TAUTO_TRY(attach(p->store, &prepared, node));
  share_and_release(node, microkernels->rounding);
  return TAUTO_OK;
}

/* ---- Matrix products and recurrent layers ---- */

static tauto_status pack_matrix(const weight_packer *p, const tauto_gemm_microkernels *microkernels, tauto_node *node) {
  const tauto_tensor *w = node->in[1]->constant;
  if (!w || w->count == 0 || w->rank != 2) return TAUTO_OK;
  tauto_prepared prepared = {
      .kind = TAUTO_PREPARED_MATRIX,
      .matrices = {.microkernels = microkernels, .matrices = 1, .terms = w->dims[0], .width = w->dims[1]}};
  TAUTO_TRY(tauto_packed_lay_out(&prepared.matrices));
  void *to = allocate(p->store, &prepared.matrices);
  TAUTO_NEED_MEMORY(to);
  tauto_matrices layout = {.at = (int64_t[]){0}, .row_step = w->dims[1], .column_step = 1};
  tauto_pack_matrices(&prepared.matrices, elements_of(p, node), &layout, to, p->cpu.threads);
  TAUTO_TRY(attach(p->store, &prepared, node));
  share_and_release(node, microkernels->rounding);
  return TAUTO_OK;
}

static tauto_status pack_recurrent(const weight_packer *p, const tauto_gemm_microkernels *microkernels,
                                   tauto_node *node) {
  tauto_recurrence recurrence;
  if (!tauto_describe_recurrence(node, &recurrence) || !node->in[TAUTO_RNN_R]->constant) return TAUTO_OK;
  tauto_prepared prepared = {.kind = TAUTO_PREPARED_RECURRENT};
  TAUTO_TRY(tauto_recurrence_lay_out(&recurrence, microkernels, &prepared.matrices));
  void *to = allocate(p->store, &prepared.matrices);
  TAUTO_NEED_MEMORY(to);
  tauto_recurrence_pack(&prepared.matrices, node->in[TAUTO_RNN_R]->constant->data, to);
  return attach(p->store, &prepared, node);
}

/* ---- The graph ---- */

static tauto_status pack_node(const weight_packer *p, tauto_node *node) {
  TAUTO_TRY(tauto_pack_level_depthwise(p->store, p->cpu.isa, node));
  TAUTO_TRY(tauto_pack_integer_product(p->store, p->cpu, node));
  TAUTO_TRY(tauto_pack_ranged_product(p->store, p->cpu, node));
  const tauto_gemm_microkernels *microkernels = p->narrow && !is_to_round(node)
                                                    ? p->cpu.isa->gemm[p->narrow->dtype]
                                                    : tauto_gemm_microkernels_for(p->cpu.isa, node);
  if (!microkernels || is_packed(node)) return TAUTO_OK;
  if (tauto_is_convolution(node->op)) return pack_filter(p, microkernels, node);
  if (node->op == &tauto_op_matmul) return pack_matrix(p, microkernels, node);
  return pack_recurrent(p, microkernels, node);
}

static void widen_elements(const tauto_gemm_microkernels *microkernels, const tauto_tensor *narrow,
                           const tauto_tensor *wide) {
  int64_t done = microkernels ? narrow->count - narrow->count % microkernels->lanes : 0;
  if (done) microkernels->widen(narrow->data, wide->data, done);
  for (; done < narrow->count; done++) tauto_set_real(wide, done, tauto_get_real(narrow, done));
}

/* Replaces a Widen by a constant, and packs its readers at once, so that only one layer's weights at a time are held in
 * float32. A matrix product looks at those only to round them, and otherwise its constant has no elements. */
static tauto_status pack_narrow_weights(weight_packer p, tauto_graph *graph, tauto_node *widen) {
  const tauto_tensor *narrow = widen->in[0]->constant;
  const tauto_gemm_microkernels *microkernels = p.cpu.isa->gemm[narrow->dtype];
  bool needs_elements = !microkernels;
  TAUTO_EACH_USE(use, widen->out[0]) needs_elements |= use->node->op != &tauto_op_matmul || is_to_round(use->node);
  tauto_tensor wide = tauto_shape_of(widen->out[0]);
  if (needs_elements) {
    TAUTO_TRY(tauto_tensor_allocate(&wide));
    widen_elements(microkernels, narrow, &wide);
  }
  tauto_value *weights = tauto_graph_add_constant(graph, wide);
  TAUTO_NEED_MEMORY(weights);
  tauto_value_replace(widen->out[0], weights);
  p.narrow = microkernels ? narrow : NULL;
  TAUTO_EACH_USE(use, weights) TAUTO_TRY(pack_node(&p, use->node));
  tauto_graph_prune(graph, widen);
  return TAUTO_OK;
}

static tauto_status pack_graph(weight_packer p, tauto_graph *graph, tauto_sensitivity outputs) {
  tauto_sensitivity *sensitivities = tauto_sensitivities_of(graph, outputs);
  TAUTO_NEED_MEMORY(p.sensitivities = sensitivities);
  tauto_status status = TAUTO_OK;
  TAUTO_EACH_NODE(node, graph) {
    if (status == TAUTO_OK)
      status = node->op == &tauto_op_widen               ? pack_narrow_weights(p, graph, node)
               : node->op == &tauto_op_dequantize_blocks ? tauto_pack_low_bit_weights(p.store, p.cpu, node)
                                                         : pack_node(&p, node);
    for (int i = 0; status == TAUTO_OK && i < node->body_count; i++)
      status = pack_graph(p, node->bodies[i], tauto_sensitivity_around(node, sensitivities));
  }
  tauto_free(sensitivities);
  return status;
}

tauto_status tauto_pack_weights(tauto_graph *graph, tauto_cpu cpu, tauto_weight_store *store) {
  return pack_graph((weight_packer){.cpu = cpu, .store = store}, graph, 0);
}
