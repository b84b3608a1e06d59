/* One axis at a time, elements are cut out of the middle of the inputs. The cut is a multiple of all strides, so each
 * window meets the far border as it did, and it leaves enough for every tap to meet the data. */
#include "verify/models/miniature.h"

#include "ops/analysis/reach.h"
#include "ops/core/copy.h"

/* Two borders and something between them. */
enum { FEWEST_KEPT = 3 };

/* A value loses `grow / shrink` elements along `axis` for each that the inputs lose. It loses none if `grow` is 0. */
typedef struct {
  int64_t axis, grow, shrink;
  int64_t padding; /* at most so many elements at an end hold no data */
} value_cut;

/* The cuts that the graphs so far allow: multiples of `period` up to `most`. */
typedef struct {
  int64_t period, most;
} cut_range;

#define SHRINKS(condition) TAUTO_REQUIRE(condition, TAUTO_UNSUPPORTED, "the graph has no miniature")

static int64_t size_of(const tauto_value *value, int64_t axis) { return value->type.dims[axis].constant; }

/* ---- Following the cut ---- */

static tauto_status keep_at_least(const tauto_value *value, value_cut cut, int64_t fewest, cut_range *range) {
  int64_t spare = size_of(value, cut.axis) - tauto_max(fewest, FEWEST_KEPT);
  SHRINKS(spare >= cut.grow && cut.shrink <= range->most);
  range->period *= cut.shrink / tauto_gcd(range->period, cut.shrink);
  range->most = tauto_min(range->most / cut.shrink, spare / cut.grow) * cut.shrink;
  SHRINKS(range->most >= range->period);
  return TAUTO_OK;
}

/* These take in a whole axis, and mean the same at any length. */
static bool takes_any_length(const tauto_node *node, int64_t axis, bool *keeps_axis) {
  unsigned reduced;
  *keeps_axis = node->op == &tauto_op_instance_norm || node->op->numerics & TAUTO_NUMERIC_SOFTMAX;
  return *keeps_axis || node->op->traits & TAUTO_OP_READS_SHAPE ||
         (node->op->traits & TAUTO_OP_REDUCES && tauto_reduced_axes(node, &reduced) && reduced >> axis & 1);
}

static bool has_known_sizes(const tauto_node *node) {
  const tauto_value *scales = node->op == &tauto_op_resize ? tauto_resize_input(node, TAUTO_RESIZE_SCALES) : NULL;
  bool known = !node->body_count && !(node->op->traits & TAUTO_OP_DYNAMIC) && (!scales || scales->constant);
  for (int i = 0; i < node->in_count + node->out_count; i++) {
    const tauto_value *value = i < node->in_count ? node->in[i] : node->out[i - node->in_count];
    known &= !value || (tauto_type_is_fixed(&value->type) && !value->type.containers);
  }
  return known && tauto_type_elements(&node->out[0]->type) > 0;
}

/* Keeps enough of `x` and of the result for the node to show all that it does, and sets the result's padding. */
static tauto_status leave_room(const tauto_node *node, const tauto_value *x, tauto_reach r, value_cut in,
                               value_cut *out, cut_range *range) {
  bool grows = r.grow > 1;
  int64_t stride = r.grow * r.shrink, from = size_of(x, in.axis), to = size_of(node->out[0], r.axis);
  int64_t end = ((grows ? from : to) - 1) * stride + r.span - r.begin - (grows ? to : from);
  int64_t most = tauto_max(r.begin, end), least = tauto_min(r.begin, end), padding = in.padding * r.grow;
  out->padding =
      tauto_max(tauto_ceil_div(tauto_max(grows ? padding - least : padding + most - r.span + 1, 0), r.shrink), 0);
  /* What the node skips may be the very elements in which the nodes before it show a tap. */
  int64_t skipped = grows ? 0 : tauto_max(-r.begin, 0) + tauto_max(-end, 0) + tauto_max(stride - r.span, 0);
  range->most -= tauto_ceil_div(skipped, in.grow) * in.shrink;
  /* The last window must reach the data with its first tap, and the first with its last. A pool whose windows all
   * covered the same elements would hide what follows it. */
  int64_t coarse = tauto_ceil_div(tauto_max(most + padding, 0), stride) + 1, fine = r.span - least + padding;
  if (!tauto_is_convolution(node->op)) fine = tauto_max(fine, r.span + stride + 2 * padding);
  TAUTO_TRY(keep_at_least(x, in, tauto_max(grows ? coarse : fine, r.margin), range));
  return keep_at_least(node->out[0], *out, grows ? fine : coarse, range);
}

/* Gives the cut of the node's results that follows from one operand's. */
static tauto_status pass_cut(const tauto_node *node, int position, value_cut in, value_cut *out, cut_range *range) {
  bool keeps_axis;
  SHRINKS(has_known_sizes(node));
  if (position == 0 && takes_any_length(node, in.axis, &keeps_axis)) {
    *out = keeps_axis ? in : (value_cut){0};
    return TAUTO_OK;
  }
  tauto_reach r;
  TAUTO_TRY(tauto_reach_of(node, position, (int)in.axis, &r));
  SHRINKS(r.grow <= INT32_MAX / in.grow && r.shrink <= INT32_MAX / in.shrink);
  int64_t grow = in.grow * r.grow, shrink = in.shrink * r.shrink, common = tauto_gcd(grow, shrink);
  *out = (value_cut){.axis = r.axis, .grow = grow / common, .shrink = shrink / common};
  return leave_room(node, node->in[position], r, in, out, range);
}

/* `cuts` comes with those of the inputs. */
static tauto_status follow_cut(const tauto_graph *graph, value_cut *cuts, cut_range *range) {
  TAUTO_EACH_NODE(node, graph)
    for (int i = 0; i < node->in_count; i++) {
      if (!node->in[i] || !cuts[node->in[i]->id].grow) continue;
      value_cut cut, *known = &cuts[node->out[0]->id];
      TAUTO_TRY(pass_cut(node, i, cuts[node->in[i]->id], &cut, range));
      SHRINKS(!known->grow || (known->axis == cut.axis && known->grow == cut.grow && known->shrink == cut.shrink));
      cut.padding = tauto_max(cut.padding, known->padding);
      for (int k = 0; k < node->out_count; k++) cuts[node->out[k]->id] = cut;
    }
  return TAUTO_OK;
}

/* ---- Making the cut ---- */

typedef struct {
  tauto_builder b;
  const value_cut *cuts;
  int64_t length; /* of the inputs' cut */
  tauto_value **copies;
} cutter;

static tauto_type cut_type(const cutter *c, const tauto_value *value) {
  value_cut cut = c->cuts[value->id];
  tauto_type type = value->type;
  if (cut.grow) type.dims[cut.axis].constant -= c->length / cut.shrink * cut.grow;
  return type;
}

static tauto_value *new_sizes(cutter *c, const tauto_value *value) {
  tauto_type type = cut_type(c, value);
  int64_t sizes[TAUTO_MAX_RANK];
  for (int axis = 0; axis < type.rank; axis++) sizes[axis] = type.dims[axis].constant;
  return tauto_const_ints(&c->b, sizes, type.rank);
}

/* Shapes keep their whole sizes, so that all which is computed from them stays. The few nodes that are told their
 * output's size get the new one instead. Gives NULL for any other node. */
static tauto_value *resized_result(cutter *c, const tauto_node *node) {
  tauto_builder *b = &c->b;
  tauto_value *y = NULL;
  if (!node->in_count || !node->in[0] || !c->cuts[node->in[0]->id].grow) return NULL;
  tauto_value *x = c->copies[node->in[0]->id];
  tauto_builder_name(b, node->source);
  if (node->op->traits & TAUTO_OP_READS_SHAPE) {
    tauto_emit_evaluated(b, node, &y);
  } else if (node->op->traits & TAUTO_OP_RESHAPES) {
    y = EMIT(b, reshape, x, new_sizes(c, node->out[0]));
  } else if (node->op == &tauto_op_resize && tauto_resize_input(node, TAUTO_RESIZE_SIZES)) {
    tauto_resize_attrs attrs = *(const tauto_resize_attrs *)node->attrs;
    attrs.axes = (tauto_ints){0};
    y = EMIT_ATTRS(b, resize, &attrs, x, NULL, NULL, new_sizes(c, node->out[0]));
  }
  return y;
}

static tauto_status cut_node(cutter *c, const tauto_node *node) {
  tauto_node copied = *node;
  tauto_window window;
  value_cut cut = c->cuts[node->out[0]->id];
  if (cut.grow && node->op->traits & TAUTO_OP_WINDOW) {
    window = *(const tauto_window *)node->attrs;
    int64_t axis = cut.axis - tauto_layout_first_spatial(window.layout);
    if (axis >= 0 && window.output_size[axis] > 0)
      window.output_size[axis] = cut_type(c, node->out[0]).dims[cut.axis].constant;
    copied.attrs = &window;
  }
  if (!(c->copies[node->out[0]->id] = resized_result(c, node))) tauto_copy_node(&c->b, &copied, c->copies);
  TAUTO_TRY(c->b.status);
  for (int i = 0; cut.grow && i < node->out_count; i++) {
    tauto_type wanted = cut_type(c, node->out[i]);
    SHRINKS(tauto_type_same_shape(&c->copies[node->out[i]->id]->type, &wanted));
  }
  return TAUTO_OK;
}

static tauto_status cut_nodes(cutter *c, const tauto_graph *graph) {
  tauto_graph *made = c->b.graph;
  for (size_t i = 0; i < graph->inputs.count; i++) {
    const tauto_value *input = graph->inputs.items[i];
    tauto_type type = cut_type(c, input);
    TAUTO_NEED_MEMORY(c->copies[input->id] = tauto_graph_add_input(made, input->name, &type));
  }
  TAUTO_EACH_NODE(node, graph) TAUTO_TRY(cut_node(c, node));
  int count = graph->results->in_count;
  tauto_value **outputs = tauto_arena_alloc(&made->arena, (size_t)count, sizeof(tauto_value *));
  TAUTO_NEED_MEMORY(outputs);
  for (int i = 0; i < count; i++) outputs[i] = tauto_copy_of(&c->b, graph->results->in[i], c->copies);
  TAUTO_TRY(c->b.status);
  return tauto_graph_set_outputs(made, outputs, graph->output_names, count);
}

/* Free the result after a failure too. */
static tauto_status cut_graph(const tauto_graph *graph, const value_cut *cuts, int64_t length, tauto_graph **made) {
  cutter c = {.b.graph = *made = tauto_graph_new(NULL),
              .cuts = cuts,
              .length = length,
              .copies = tauto_alloc(graph->values.count, sizeof(tauto_value *))};
  tauto_status status = *made && c.copies ? cut_nodes(&c, graph) : tauto_no_memory();
  tauto_free(c.copies);
  return status;
}

/* ---- Both graphs ---- */

/* Inputs that have the same size on an axis, as an image and its mask do, are cut together. */
static tauto_status cut_both(const tauto_port_pairs *ports, const tauto_graph *const graphs[2], int axis, int64_t size,
                             value_cut *const cuts[2], tauto_graph *made[2]) {
  cut_range ranges[2];
  for (size_t i = 0; i < ports->input_count; i++) {
    const tauto_input_pair *pair = &ports->inputs[i];
    const tauto_value *inputs[] = {graphs[0]->inputs.items[i], graphs[1]->inputs.items[pair->b_position]};
    if (axis >= pair->type.rank || !tauto_dim_is(pair->type.dims[axis], size) || size_of(inputs[0], axis) != size)
      continue;
    for (int side = 0; side < 2; side++)
      cuts[side][inputs[side]->id] = (value_cut){.axis = axis, .grow = 1, .shrink = 1};
  }
  for (int side = 0; side < 2; side++) {
    ranges[side] = (cut_range){.period = side ? ranges->period : 1, .most = size - FEWEST_KEPT};
    TAUTO_TRY(follow_cut(graphs[side], cuts[side], &ranges[side]));
  }
  int64_t length = tauto_min(ranges[0].most, ranges[1].most) / ranges[1].period * ranges[1].period;
  SHRINKS(length > 0);
  for (int side = 0; side < 2; side++) TAUTO_TRY(cut_graph(graphs[side], cuts[side], length, &made[side]));
  return TAUTO_OK;
}

/* The miniatures stay as they are if either graph does not allow the cut. */
static tauto_status try_axis(const tauto_port_pairs *ports, const tauto_graph *const graphs[2], int axis, int64_t size,
                             tauto_graph *miniatures[2]) {
  value_cut *cuts[2];
  tauto_graph *made[2] = {0};
  for (int side = 0; side < 2; side++) cuts[side] = tauto_alloc(graphs[side]->values.count, sizeof **cuts);
  tauto_status status = cuts[0] && cuts[1] ? cut_both(ports, graphs, axis, size, cuts, made) : tauto_no_memory();
  for (int side = 0; side < 2; side++) {
    tauto_free(cuts[side]);
    tauto_graph_free(status == TAUTO_OK ? miniatures[side] : made[side]);
    if (status == TAUTO_OK) miniatures[side] = made[side];
  }
  return tauto_is_rejection(status) ? TAUTO_OK : status;
}

/* Miniatures cannot show a wrong size of an output, since each is told its own. */
static bool have_equal_ports(const tauto_port_pairs *ports, const tauto_graph *const graphs[2]) {
  bool equal = true;
  for (size_t i = 0; i < ports->input_count; i++) equal &= !ports->inputs[i].perm.count;
  for (int i = 0; equal && i < graphs[0]->results->in_count; i++) {
    const tauto_type *type = &graphs[0]->results->in[i]->type;
    equal = ports->outputs[i] >= 0 && tauto_type_is_fixed(type) &&
            tauto_type_same_shape(type, &graphs[1]->results->in[ports->outputs[i]]->type);
  }
  return equal;
}

tauto_status tauto_make_miniatures(const tauto_port_pairs *ports, const tauto_graph *const graphs[2],
                                   tauto_graph *miniatures[2]) {
  if (!have_equal_ports(ports, graphs)) return TAUTO_OK;
  for (size_t i = 0; i < ports->input_count; i++)
    for (int axis = 0; axis < ports->inputs[i].type.rank; axis++) {
      const tauto_graph *latest[] = {*miniatures ? miniatures[0] : graphs[0], *miniatures ? miniatures[1] : graphs[1]};
      int64_t size = size_of(latest[0]->inputs.items[i], axis);
      if (size > FEWEST_KEPT && tauto_dim_is(ports->inputs[i].type.dims[axis], size))
        TAUTO_TRY(try_axis(ports, latest, axis, size, miniatures));
    }
  return TAUTO_OK;
}
