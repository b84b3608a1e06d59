#include "run/forms.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/suggestion.h"
#include "ops/catalog/quantized.h"

const char *const tauto_form_names[] = {[TAUTO_FORM_UNSAID] = "",
                                        [TAUTO_FORM_MASK] = "mask",
                                        [TAUTO_FORM_CLASSES] = "classes",
                                        [TAUTO_FORM_COLORS] = "colors",
                                        [TAUTO_FORM_PICTURE] = "picture",
                                        [TAUTO_FORM_ARRAYS] = "arrays",
                                        NULL};

/* ---- Before the run ---- */

static bool keeps_meaning(const tauto_node *node) {
  const tauto_op *op = node->op;
  if (op == &tauto_op_cast)
    return tauto_is_float(node->in[0]) == tauto_is_float(node->out[0]) || !tauto_is_float(node->in[0]);
  return (op->traits & (TAUTO_OP_MOVES_DATA | TAUTO_OP_RESIZES) && op != &tauto_op_concat) ||
         op == &tauto_op_quantize_linear || op == &tauto_op_dequantize_linear || op == &tauto_op_rescale ||
         op == &tauto_op_quantized_resize;
}

static tauto_ending ending_of(const tauto_node *node) {
  const tauto_op *op = node->op;
  int function = op == &tauto_op_quantized_function ? tauto_quantized_of(node)->function : TAUTO_TABLE_IDENTITY;
  if (op == &tauto_op_softmax || op == &tauto_op_quantized_softmax) return TAUTO_ENDS_IN_SOFTMAX;
  if (op == &tauto_op_log_softmax || op == &tauto_op_quantized_log_softmax) return TAUTO_ENDS_IN_LOG_SOFTMAX;
  if (op == &tauto_op_sigmoid || op == &tauto_op_hard_sigmoid || function == TAUTO_TABLE_SIGMOID)
    return TAUTO_ENDS_IN_SIGMOID;
  if (op == &tauto_op_tanh || function == TAUTO_TABLE_TANH) return TAUTO_ENDS_IN_TANH;
  return op == &tauto_op_arg_max ? TAUTO_ENDS_IN_ARG_MAX : TAUTO_ENDS_OTHERWISE;
}

static void find_ending(const tauto_value *output, tauto_form_request *r) {
  const tauto_node *node = output->producer;
  while (node && node->in_count && keeps_meaning(node)) node = node->in[0]->producer;
  r->ending = node ? ending_of(node) : TAUTO_ENDS_OTHERWISE;
  if (!node || r->ending != TAUTO_ENDS_IN_ARG_MAX || node->in[0]->type.rank < 0) return;
  const tauto_type *scores = &node->in[0]->type;
  tauto_dim classes = scores->dims[tauto_axis_of(((const tauto_axis_attrs *)node->attrs)->axis, scores->rank)];
  r->class_count = tauto_dim_is_fixed(classes) ? classes.constant : 0;
}

/* A classifier may end in [1,1,1,1000], and a detector in [1,8400,84]. */
static bool looks_like_picture(const tauto_value *output, const tauto_form_request *r) {
  const tauto_type *type = &output->type;
  int long_axes = 0;
  for (int axis = type->rank > 3 || r->has_batch; axis < type->rank; axis++)
    long_axes += !tauto_dim_is(type->dims[axis], 1);
  if (type->containers || type->rank > 4 || long_axes < 2) return false;
  return type->rank == 4 || !r->has_batch || !tauto_is_float(output) || r->ending == TAUTO_ENDS_IN_SIGMOID;
}

static tauto_status read_form(const tauto_feed_run_options *options, tauto_form *form) {
  int named = options->form && *options->form ? tauto_word_index(tauto_form_names, options->form) : TAUTO_FORM_UNSAID;
  if (named < 0) {
    tauto_suggestion suggestion = {.given = options->form};
    for (const char *const *name = tauto_form_names; *name; name++) tauto_suggestion_offer(&suggestion, *name);
    tauto_error_set("--as is mask, classes, colors, picture or arrays, not \"%s\"", options->form);
    tauto_suggestion_add_to_error(&suggestion);
    return TAUTO_BAD_ARGUMENT;
  }
  *form = named                ? (tauto_form)named
          : options->threshold ? TAUTO_FORM_MASK
          : options->range     ? TAUTO_FORM_PICTURE
                               : TAUTO_FORM_UNSAID;
  TAUTO_REQUIRE(!options->threshold || *form == TAUTO_FORM_MASK, TAUTO_BAD_ARGUMENT,
                "--threshold is only for --as mask");
  TAUTO_REQUIRE(!options->range || *form == TAUTO_FORM_PICTURE, TAUTO_BAD_ARGUMENT,
                "--output-pixels is only for --as picture");
  TAUTO_REQUIRE(!options->threshold || !isnan(*options->threshold), TAUTO_BAD_ARGUMENT, "--threshold cannot be NaN");
  const double *range = options->range;
  TAUTO_REQUIRE(!range || (isfinite(range[1] - range[0]) && range[0] != range[1]), TAUTO_BAD_ARGUMENT,
                "--output-pixels needs two different numbers, for black and for white");
  return TAUTO_OK;
}

tauto_status tauto_form_request_of(const tauto_model *model, const tauto_feed_run_options *options,
                                   tauto_form_request *request) {
  tauto_form_request *r = request;
  *r = (tauto_form_request){.threshold = options->threshold, .range = options->range, .channel_axis = -1};
  TAUTO_TRY(read_form(options, &r->form));
  if (!model->interface.output_count) return TAUTO_OK;
  if (model->interface.input_count) {
    tauto_axes axes = tauto_input_axes(model->graph->inputs.items[0]);
    r->has_batch = axes.batch >= 0;
    r->channels_first = axes.channels >= 0 && axes.channels == axes.batch + 1;
  }
  const tauto_value *output = model->graph->results->in[0];
  if (model->origin.output_scales.count) r->levels = model->origin.output_scales.items[0];
  find_ending(output, r);
  r->channel_axis = tauto_output_channel_axis(output);
  if (r->channel_axis < 0 && output->type.rank == 4) r->channel_axis = tauto_axes_of(&output->type, -1).channels;
  r->looks_like_picture = looks_like_picture(output, r);
  return TAUTO_OK;
}

/* ---- The layout ---- */

static tauto_axes find_axes(const tauto_form_request *r, const tauto_tensor *output) {
  tauto_type type = tauto_type_of(output);
  if (output->rank == 3 && r->has_batch && (output->dims[0] == 1 || !tauto_dtype_in(output->dtype, TAUTO_FLOATS)))
    return (tauto_axes){.batch = 0, .channels = -1, .spatial_count = 2, .spatial = {1, 2}};
  if (output->rank == 3) {
    int channels = r->channel_axis == 0 || r->channel_axis == 2 ? r->channel_axis : r->channels_first ? 0 : 2;
    return (tauto_axes){.batch = -1, .channels = channels, .spatial_count = 2, .spatial = {!channels, 1 + !channels}};
  }
  tauto_axes axes = tauto_axes_of(&type, r->channel_axis);
  return output->rank == 4 && axes.channels < 0 ? tauto_axes_of(&type, r->channels_first ? 1 : 3) : axes;
}

static tauto_status lay_out(const tauto_form_request *r, const tauto_tensor *output, const tauto_input_picture *source,
                            tauto_painting *p) {
  tauto_axes axes = find_axes(r, output);
  bool is_row = output->rank == 2 && output->dims[0] == 1;
  TAUTO_REQUIRE(axes.spatial_count == 2 && !is_row && output->count && tauto_dtype_in(output->dtype, TAUTO_COMPUTABLE),
                TAUTO_BAD_ARGUMENT, "it is %s, which is no picture; name a .npy file, or for a folder give --as arrays",
                tauto_tensor_show(output).chars);
  /* A model with a fixed batch has got one picture in each of its samples. */
  TAUTO_REQUIRE(
      axes.batch < 0 || output->dims[axes.batch] == 1 ||
          (source && source->port->axes.batch >= 0 && source->port->port->dims[0] == output->dims[axes.batch]),
      TAUTO_BAD_INPUT, "it is %s, and one picture holds only one sample; name a .npy file",
      tauto_tensor_show(output).chars);
  p->down = axes.spatial[0];
  p->across = axes.spatial[1];
  p->channel_axis = axes.channels;
  p->channel_count = axes.channels < 0 ? 1 : output->dims[axes.channels];
  p->raster =
      (tauto_raster){.height = output->dims[p->down], .width = output->dims[p->across], .channels = 1, .bits = 8};
  return TAUTO_OK;
}

/* ---- The form ---- */

static bool holds_integers(const tauto_form_request *r, const tauto_tensor *output) {
  return r->ending == TAUTO_ENDS_IN_ARG_MAX || (!tauto_dtype_in(output->dtype, TAUTO_FLOATS) && r->levels.scale == 0);
}

static tauto_form evident_form(const tauto_form_request *r, const tauto_tensor *output, int64_t channels) {
  bool fits_picture = channels == 1 || channels == 3;
  if (output->dtype == TAUTO_BOOL) return TAUTO_FORM_MASK;
  if (holds_integers(r, output)) return channels == 1 ? TAUTO_FORM_CLASSES : TAUTO_FORM_PICTURE;
  switch (r->ending) {
    case TAUTO_ENDS_IN_SOFTMAX: return channels == 1 ? TAUTO_FORM_MASK : TAUTO_FORM_CLASSES;
    case TAUTO_ENDS_IN_LOG_SOFTMAX: return channels == 1 ? TAUTO_FORM_UNSAID : TAUTO_FORM_CLASSES;
    case TAUTO_ENDS_IN_SIGMOID:
      return channels == 1 ? TAUTO_FORM_MASK : fits_picture ? TAUTO_FORM_PICTURE : TAUTO_FORM_UNSAID;
    case TAUTO_ENDS_IN_TANH: return fits_picture ? TAUTO_FORM_PICTURE : TAUTO_FORM_UNSAID;
    default: return channels == 2 || channels > TAUTO_MOST_CHANNELS ? TAUTO_FORM_CLASSES : TAUTO_FORM_UNSAID;
  }
}

static tauto_status ask_for_form(const tauto_tensor *output, int64_t channels) {
  tauto_error_set("it is %s, and the model does not show what that means; say what to write",
                  tauto_tensor_show(output).chars);
  if (channels > 1) tauto_error_add_line("--as classes gives the index of the largest channel");
  if (channels == 1 || channels == 3)
    tauto_error_add_line("--threshold 0 gives a mask of logits, and --threshold 0.5 one of probabilities");
  if (channels <= TAUTO_MOST_CHANNELS) tauto_error_add_line("--as picture gives the numbers as brightness");
  tauto_error_add_line("a .npy file, or for a folder --as arrays, gives the numbers themselves");
  return TAUTO_BAD_ARGUMENT;
}

static tauto_status plan_mask(const tauto_form_request *r, const tauto_tensor *output, tauto_painting *p) {
  bool is_probability = r->ending == TAUTO_ENDS_IN_SIGMOID || r->ending == TAUTO_ENDS_IN_SOFTMAX;
  bool has_two_classes = p->channel_count == 2 && r->ending != TAUTO_ENDS_IN_SIGMOID;
  TAUTO_REQUIRE(p->channel_count == 1 || p->channel_count == 3 || has_two_classes, TAUTO_BAD_ARGUMENT,
                "it is %s, and a mask is made of one channel, three, or two classes; try --as classes",
                tauto_tensor_show(output).chars);
  TAUTO_REQUIRE(r->threshold || is_probability || has_two_classes || holds_integers(r, output), TAUTO_BAD_ARGUMENT,
                "it does not end in a sigmoid; give --threshold 0 if it holds logits, or 0.5 for probabilities");
  p->threshold = r->threshold ? *r->threshold : has_two_classes ? NAN : 0.5;
  if (p->channel_count == 3) p->raster.channels = 3;
  return TAUTO_OK;
}

static tauto_status plan_classes(const tauto_form_request *r, const tauto_tensor *output, tauto_painting *p) {
  TAUTO_REQUIRE(p->channel_count > 1 || holds_integers(r, output), TAUTO_BAD_ARGUMENT,
                "it is %s, whose one channel has no classes to choose from; try --as mask",
                tauto_tensor_show(output).chars);
  int64_t count = p->channel_count > 1 ? p->channel_count : r->class_count;
  if (count > UINT8_MAX + 1 || (!count && tauto_dtype_bits(output->dtype) == 16)) p->raster.bits = 16;
  TAUTO_REQUIRE(p->form == TAUTO_FORM_CLASSES || p->raster.bits == 8, TAUTO_BAD_ARGUMENT,
                "it has more classes than the 256 colours of a palette; try --as classes");
  return TAUTO_OK;
}

/* Unless the ending shows the range, a model is taken to give a picture as it has got one. */
static tauto_status plan_picture(const tauto_form_request *r, const tauto_tensor *output,
                                 const tauto_input_picture *source, tauto_painting *p) {
  static const double unit[] = {0, 1}, signed_unit[] = {-1, 1}, byte[] = {0, UINT8_MAX}, word[] = {0, UINT16_MAX};
  TAUTO_REQUIRE(p->channel_count <= TAUTO_MOST_CHANNELS, TAUTO_BAD_ARGUMENT,
                "it is %s, and no picture has %" PRId64 " channels; try --as classes", tauto_tensor_show(output).chars,
                p->channel_count);
  p->raster.channels = (int)p->channel_count;
  p->raster.bits = source ? source->original.bits : 8;
  const double *range = r->range;
  if (!range && holds_integers(r, output)) {
    p->raster.bits = tauto_dtype_bits(output->dtype) == 16 ? 16 : 8;
    range = output->dtype == TAUTO_BOOL ? unit : p->raster.bits == 16 ? word : byte;
  }
  if (!range && (r->ending == TAUTO_ENDS_IN_SIGMOID || r->ending == TAUTO_ENDS_IN_SOFTMAX)) range = unit;
  if (!range && r->ending == TAUTO_ENDS_IN_TANH) range = signed_unit;
  const tauto_pixel_scale *given = source ? &source->port->scale : NULL;
  if (range) return tauto_pixel_scale_of(&(tauto_feed_options){.range = range, .bgr = given && given->bgr}, &p->scale);
  TAUTO_REQUIRE(given && given->is_said && (!given->channel_count || given->channel_count == (size_t)p->channel_count),
                TAUTO_BAD_ARGUMENT, "say which of its numbers are black and white, as in --output-pixels 0..1");
  p->scale = *given;
  return TAUTO_OK;
}

tauto_status tauto_plan_painting(const tauto_form_request *request, const tauto_tensor *output,
                                 const tauto_input_picture *source, tauto_painting *painting) {
  *painting = (tauto_painting){.form = request->form, .levels = request->levels};
  TAUTO_TRY(lay_out(request, output, source, painting));
  if (painting->form == TAUTO_FORM_UNSAID) painting->form = evident_form(request, output, painting->channel_count);
  switch (painting->form) {
    case TAUTO_FORM_MASK: return plan_mask(request, output, painting);
    case TAUTO_FORM_CLASSES:
    case TAUTO_FORM_COLORS: return plan_classes(request, output, painting);
    case TAUTO_FORM_PICTURE: return plan_picture(request, output, source, painting);
    default: return ask_for_form(output, painting->channel_count);
  }
}

tauto_shown tauto_painting_show(const tauto_painting *painting) {
  const tauto_pixel_scale *s = &painting->scale;
  tauto_shown shown;
  if (painting->form == TAUTO_FORM_MASK && isnan(painting->threshold))
    snprintf(shown.chars, sizeof shown.chars, "a mask, white for the second class");
  else if (painting->form == TAUTO_FORM_MASK)
    snprintf(shown.chars, sizeof shown.chars, "a mask, white above %g; --as picture keeps the grey levels",
             painting->threshold);
  else if (painting->form == TAUTO_FORM_PICTURE)
    snprintf(shown.chars, sizeof shown.chars, "a picture, black at %.4g and white at %.4g%s",
             (s->low - s->mean[0]) / s->deviation[0], (s->high - s->mean[0]) / s->deviation[0],
             s->channel_count ? " in the first channel" : "");
  else
    snprintf(shown.chars, sizeof shown.chars, "class indices%s",
             painting->form == TAUTO_FORM_COLORS ? " with a palette" : ", which look dark; --as colors adds a palette");
  return shown;
}
