#include "tiling/cuts.h"

#include "ops/analysis/reach.h"

/* Keeps all products of strides and sizes far from overflowing. */
static const int64_t most_elements = INT32_MAX;

/* NULL if the node was folded. */
static const tauto_node *copy_in(const tauto_sized *sized, const tauto_node *node) {
  return sized->copies[node->out[0]->id]->producer;
}

static bool is_reached(const tauto_cut *cuts, const tauto_value *value) { return value && cuts[value->id].reached; }

static tauto_status require_sizes(const tauto_node *copy) {
  for (int i = 0; i < copy->out_count; i++) {
    tauto_tensor shape;
    TAUTO_REQUIRE(tauto_type_is_fixed(&copy->out[i]->type), TAUTO_UNSUPPORTED, "its sizes depend on the data");
    TAUTO_TRY(tauto_type_describe(&copy->out[i]->type, &shape));
    TAUTO_REQUIRE(shape.count > 0, TAUTO_UNSUPPORTED, "its result is empty");
  }
  return TAUTO_OK;
}

/* Elements beyond a cut count as spoilt, since the whole has data where the tile has padding. */
static tauto_cut carry(const tauto_cut *from, const tauto_reach *r, int64_t in, int64_t out) {
  int64_t elements = from->elements * r->grow, per = from->per * r->shrink, common = tauto_gcd(elements, per);
  int64_t first_good, end_good;
  if (r->grow > 1) {
    first_good = (from->before - 1) * r->grow - r->begin + r->span;
    end_good = (in - from->after) * r->grow - r->begin;
  } else {
    first_good = tauto_ceil_div(from->before + r->begin, r->shrink);
    end_good = tauto_floor_div(in - from->after + r->begin - r->span, r->shrink) + 1;
  }
  return (tauto_cut){.reached = true,
                     .axis = (int)r->axis,
                     .elements = elements / common,
                     .per = per / common,
                     .before = tauto_max(first_good, 0) + r->margin,
                     .after = tauto_max(out - end_good, 0) + r->margin};
}

static tauto_status follow(const tauto_node *node, const tauto_node *copy, tauto_cut *cuts, int64_t *step) {
  tauto_cut all = {0};
  for (int i = 0; i < node->in_count; i++) {
    if (!is_reached(cuts, node->in[i])) continue;
    const tauto_cut *from = &cuts[node->in[i]->id];
    tauto_reach reach;
    TAUTO_TRY(require_sizes(copy));
    TAUTO_TRY(tauto_reach_of(copy, i, from->axis, &reach));
    TAUTO_REQUIRE(tauto_max(reach.grow, reach.shrink) <= most_elements, TAUTO_UNSUPPORTED, "its stride is too large");
    tauto_cut one =
        carry(from, &reach, copy->in[i]->type.dims[from->axis].constant, copy->out[0]->type.dims[reach.axis].constant);
    TAUTO_REQUIRE(tauto_max(tauto_max(one.elements, one.per), tauto_max(one.before, one.after)) <= most_elements,
                  TAUTO_UNSUPPORTED, "it reaches too far");
    TAUTO_REQUIRE(!all.reached || (all.axis == one.axis && all.elements == one.elements && all.per == one.per),
                  TAUTO_UNSUPPORTED, "it joins elements from different places");
    one.before = tauto_max(one.before, all.before);
    one.after = tauto_max(one.after, all.after);
    all = one;
  }
  if (all.reached) *step *= all.per / tauto_gcd(*step, all.per);
  TAUTO_REQUIRE(*step <= most_elements, TAUTO_UNSUPPORTED, "its stride is too large");
  for (int i = 0; i < node->out_count; i++) cuts[node->out[i]->id] = all;
  return TAUTO_OK;
}

tauto_status tauto_cuts_follow(const tauto_graph *source, const tauto_sized *whole, int axis, tauto_cut *cuts,
                               int64_t *step) {
  *step = 1;
  for (size_t i = 0; i < source->inputs.count; i++)
    cuts[source->inputs.items[i]->id] = (tauto_cut){.reached = true, .axis = axis, .elements = 1, .per = 1};
  TAUTO_EACH_NODE(node, source)
    if (copy_in(whole, node)) TAUTO_TRY(tauto_node_name_in_error(node, follow(node, copy_in(whole, node), cuts, step)));
  return TAUTO_OK;
}

static bool same_constant(const tauto_value *a, const tauto_value *b) {
  return a->constant && b->constant && tauto_tensor_same_shape(a->constant, b->constant) &&
         (a->constant->data == b->constant->data || tauto_tensor_equal(a->constant, b->constant));
}

static tauto_status confirm(const tauto_node *node, const tauto_node *whole, const tauto_node *tile,
                            const tauto_cut *cuts, int64_t dropped) {
  const tauto_cut *cut = &cuts[node->out[0]->id];
  TAUTO_TRY(require_sizes(tile));
  /* The sizes of a reshape say all that it does. */
  for (int i = 0; i < node->in_count && !(node->op->traits & TAUTO_OP_RESHAPES); i++) {
    tauto_reach a, b;
    if (is_reached(cuts, node->in[i])) {
      TAUTO_TRY(tauto_reach_of(whole, i, cuts[node->in[i]->id].axis, &a));
      TAUTO_TRY(tauto_reach_of(tile, i, cuts[node->in[i]->id].axis, &b));
      TAUTO_REQUIRE(memcmp(&a, &b, sizeof a) == 0, TAUTO_UNSUPPORTED, "what it does depends on the size of that axis");
    } else if (node->in[i] && !tauto_mask_has(node->op->shape_inputs, i)) {
      TAUTO_REQUIRE(same_constant(whole->in[i], tile->in[i]), TAUTO_UNSUPPORTED,
                    "it uses values that depend on the size of that axis, or on the position along it");
    }
  }
  for (int i = 0; i < node->out_count; i++) {
    tauto_type wanted = whole->out[i]->type;
    wanted.dims[cut->axis].constant -= dropped / cut->per * cut->elements;
    TAUTO_REQUIRE(tauto_type_same_shape(&wanted, &tile->out[i]->type), TAUTO_UNSUPPORTED,
                  "its result does not shrink in step with the input");
  }
  return TAUTO_OK;
}

tauto_status tauto_cuts_confirm(const tauto_graph *source, const tauto_sized *whole, const tauto_sized *tile,
                                const tauto_cut *cuts, int64_t dropped) {
  TAUTO_EACH_NODE(node, source)
    if (is_reached(cuts, node->out[0]))
      TAUTO_TRY(
          tauto_node_name_in_error(node, confirm(node, copy_in(whole, node), copy_in(tile, node), cuts, dropped)));
  return TAUTO_OK;
}
