#include "engine/steps/conv_input.h"

#include "engine/steps/views.h"
#include "ops/catalog/quantized.h"
#include "passes/core/transposes.h"

bool tauto_moves_channels(const tauto_node *node, bool to_last) {
  if (!node || node->op != &tauto_op_transpose || node->out[0]->type.rank < 3 || tauto_only_reshapes(node))
    return false;
  int rank = node->out[0]->type.rank;
  tauto_ints perm = tauto_transpose_perm(node),
             wanted = to_last ? tauto_perm_moving(rank, 1, rank - 1) : tauto_perm_moving(rank, rank - 1, 1);
  return memcmp(perm.at, wanted.at, (size_t)rank * sizeof *perm.at) == 0;
}

/* ---- Parts ---- */

typedef struct {
  const tauto_planner *planner;
  int count;
  tauto_conv_part parts[TAUTO_MOST_CPU_PARTS];
  tauto_value *tensors[TAUTO_MOST_CPU_PARTS + TAUTO_PROLOGUE_INPUTS];
} found_parts;

/* Returns the earliest tensor of which a channels-last image is some neighbouring channels, and says which. */
static tauto_value *find_channels(const tauto_planner *planner, tauto_value *image, tauto_conv_part *part) {
  tauto_tensor shape = tauto_shape_of(image);
  int64_t channels = shape.dims[shape.rank - 1];
  *part = (tauto_conv_part){.channels = channels, .scale = channels};
  for (tauto_source source = tauto_source_of(image); tauto_look_further(planner, &source);) {
    int64_t strides[2];
    if (!tauto_view_strides(source.view, (int64_t[]){shape.count / channels, channels}, 2, strides) ||
        strides[1] != (channels > 1) || (shape.count > channels && strides[0] < channels))
      continue;
    *part =
        (tauto_conv_part){.channels = channels, .offset = source.view.offset, .scale = tauto_max(strides[0], channels)};
    image = source.value;
  }
  return image;
}

static bool joins_channels(const tauto_planner *planner, const tauto_node *node) {
  if (!node || node->op != &tauto_op_concat || node->in_count < 2) return false;
  for (int i = 0; i < node->in_count; i++)
    if (tauto_shape_of(node->in[i]).count == 0 || !tauto_is_stored(planner, node->in[i])) return false;
  int rank = node->out[0]->type.rank;
  return tauto_axis_of(((const tauto_axis_attrs *)node->attrs)->axis, rank) == rank - 1;
}

/* Adds an image's parts, until there are at most `most` in all. */
static void add_parts(found_parts *found, tauto_value *image, int most) {
  const tauto_node *concat = image->producer;
  if (!concat || concat->in_count > most - found->count || !joins_channels(found->planner, concat)) {
    found->tensors[found->count] = find_channels(found->planner, image, &found->parts[found->count]);
    found->count++;
    return;
  }
  for (int i = 0; i < concat->in_count; i++) add_parts(found, concat->in[i], most - (concat->in_count - 1 - i));
}

static int most_parts(const tauto_planner *planner) {
  return planner->backend->fuses_deeply ? TAUTO_MOST_CPU_PARTS : TAUTO_MOST_PARTS;
}

static void scale_steps(tauto_image *image, int64_t from, int64_t to) {
  image->sample_step = image->sample_step / from * to;
  for (int axis = 0; axis < TAUTO_SPATIAL; axis++) image->step[axis] = image->step[axis] / from * to;
}

/* The convolution's image has the steps of a whole tensor so far. */
static tauto_status read_parts(tauto_planner *planner, tauto_step *step, found_parts *found, tauto_conv *conv) {
  tauto_image *image = &conv->geometry.in;
  bool alone = found->count == 1 && !conv->prologue;
  scale_steps(image, image->channel_step == 1 ? image->channels : 1, alone ? found->parts[0].scale : 1);
  if (alone) found->parts[0].scale = 1;
  conv->parts.count = found->count;
  conv->parts.list = tauto_arena_copy(planner->arena, found->parts, (size_t)found->count, sizeof *found->parts);
  size_t tensors = (size_t)found->count + (conv->prologue ? TAUTO_PROLOGUE_INPUTS : 0);
  tauto_value **in = tauto_arena_alloc(planner->arena, TAUTO_CONV_FIRST_PART + tensors, sizeof(tauto_value *));
  TAUTO_NEED_MEMORY(conv->parts.list && in);
  if (conv->prologue) in[TAUTO_CONV_RESIDUAL] = step->in[TAUTO_CONV_RESIDUAL];
  memcpy(in + TAUTO_CONV_FIRST_PART, found->tensors, tensors * sizeof(tauto_value *));
  step->in = in;
  step->in_count = TAUTO_CONV_FIRST_PART + (int)tensors;
  return TAUTO_OK;
}

static bool can_read_parts(const tauto_node *node) {
  return tauto_is_convolution(node->op) ||
         (node->op == &tauto_op_quantized_conv && tauto_is_prepared(node, TAUTO_PREPARED_INTEGER));
}

/* Reading in pieces costs a copy, which pays only if it spares the tensor that joins them. */
static bool only_convolutions_read(const tauto_value *value, int64_t most_groups) {
  TAUTO_EACH_USE(use, value)
    if (!use->node->op || !can_read_parts(use->node) || tauto_use_position(use) != 0 ||
        ((const tauto_window *)use->node->attrs)->groups > most_groups)
      return false;
  return true;
}

tauto_status tauto_find_conv_input(tauto_planner *planner, tauto_step *step, tauto_conv *conv) {
  tauto_value *x = step->node->in[0];
  found_parts found;
  found.planner = planner;
  found.count = 0;
  if (tauto_is_convolution(step->node->op) && tauto_moves_channels(x->producer, true) &&
      only_convolutions_read(x, INT64_MAX) && tauto_is_stored(planner, x->producer->in[0])) {
    found.tensors[0] = x->producer->in[0];
    found.parts[found.count++] = (tauto_conv_part){.channels = conv->geometry.in.channels, .scale = 1};
    conv->geometry.in = tauto_image_of(found.tensors[0], TAUTO_CHANNELS_FIRST);
  } else {
    add_parts(&found, x, only_convolutions_read(x, 1) ? most_parts(planner) : 1);
  }
  return read_parts(planner, step, &found, conv);
}

/* ---- The prologue ---- */

/* Returns the node that computes a value which has just one reader, or NULL. */
static const tauto_node *private_producer(const tauto_value *value) {
  return tauto_only_reader(value) ? value->producer : NULL;
}

/* Moves `x` back over a function of one operand, if there is one, and returns that. */
static tauto_function take_function(tauto_value **x) {
  const tauto_node *node = private_producer(*x);
  tauto_function function = node ? tauto_describe_function(node) : (tauto_function){.kind = TAUTO_NO_FUNCTION};
  if (function.kind) *x = node->in[0];
  return function;
}

/* Moves `x` back over an `op` whose other operand is the same for all pixels, and returns that operand's tensor. It
 * returns NULL if there is no such node, or the operand is one constant number. */
static tauto_value *take_numbers(tauto_value **x, const tauto_op *op, tauto_channel_numbers *numbers) {
  const tauto_node *node = private_producer(*x);
  tauto_tensor y = tauto_shape_of(*x);
  for (int i = 1; node && node->op == op && i >= 0; i--) {
    tauto_tensor own = tauto_shape_of(node->in[i]);
    int64_t channels = y.dims[y.rank - 1], samples = own.rank == y.rank ? own.dims[0] : 1;
    bool single = own.count == 1 && node->in[i]->constant;
    if (!tauto_type_same_shape(&node->in[!i]->type, &(*x)->type) ||
        !(single || (own.rank > 0 && own.dims[own.rank - 1] == channels && own.count == samples * channels)))
      continue;
    *x = node->in[!i];
    numbers->sample_step = samples > 1 ? channels : 0;
    if (!single) return node->in[i];
    numbers->number = (float)tauto_get_real(node->in[i]->constant, 0);
    break;
  }
  return NULL;
}

/* Moves `x` back over a product of two images, and returns the second of them; or NULL. */
static tauto_value *take_gate(tauto_value **x, tauto_prologue *prologue) {
  const tauto_node *node = private_producer(*x);
  if (!node || node->op != &tauto_op_mul || !tauto_type_same_shape(&node->in[0]->type, &node->in[1]->type)) return NULL;
  tauto_value *gate = node->in[1];
  *x = node->in[0];
  prologue->before = take_function(x);
  prologue->gate_function = take_function(&gate);
  return gate;
}

/* Says whether the step that stores a value would be dropped if nothing read that. */
static bool is_only_result(const tauto_planner *planner, const tauto_value *value) {
  for (size_t i = planner->plan->steps.count; i-- > 0;) {
    const tauto_step *step = &planner->plan->steps.items[i];
    for (int output = 0; output < step->out_count; output++)
      if (step->out[output] == value) return step->out_count == 1;
  }
  return false;
}

tauto_status tauto_fuse_prologue(tauto_planner *planner, tauto_step *step, tauto_conv *conv) {
  tauto_prologue prologue = {.scale.number = 1, .shift.number = -0.0F}; /* these two change no bit */
  tauto_value *input = step->node->in[0], *x = input;
  prologue.after = take_function(&x);
  tauto_value *shift = take_numbers(&x, &tauto_op_add, &prologue.shift), *scaled = x;
  tauto_value *scale = take_numbers(&x, &tauto_op_mul, &prologue.scale);
  tauto_value *gate = x == scaled ? take_gate(&x, &prologue) : NULL;
  if (gate) scale = gate;
  if (x == input || !tauto_is_stored(planner, x) || (scale && !tauto_is_stored(planner, scale)) ||
      (shift && !tauto_is_stored(planner, shift)))
    return TAUTO_OK;
  if (gate) scale = find_channels(planner, gate, &prologue.gate);
  if (!tauto_conv_takes_prologue(conv, &prologue) || !is_only_result(planner, input)) return TAUTO_OK;
  found_parts found;
  found.planner = planner;
  found.count = 0;
  add_parts(&found, x, gate ? 1 : most_parts(planner));
  found.tensors[found.count + TAUTO_PROLOGUE_SCALE] = scale;
  found.tensors[found.count + TAUTO_PROLOGUE_SHIFT] = shift;
  TAUTO_NEED_MEMORY(conv->prologue = TAUTO_KEEP(planner, prologue));
  conv->geometry.in = tauto_image_of(x, TAUTO_CHANNELS_LAST);
  return read_parts(planner, step, &found, conv);
}
