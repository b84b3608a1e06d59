#include "feed/pixels.h"

#include <inttypes.h>
#include <math.h>

#include "ops/catalog/quantized.h"
#include "ops/core/reals.h"

enum { HEIGHT, WIDTH };

/* ---- The scale ---- */

static tauto_status take_numbers(const char *flag, const double *given, size_t count, double fallback,
                                 tauto_pixel_scale *scale, double *numbers) {
  TAUTO_REQUIRE(count <= TAUTO_MOST_CHANNELS && (given || !count), TAUTO_BAD_ARGUMENT,
                "%s takes one number, or one for each of up to %d channels", flag, TAUTO_MOST_CHANNELS);
  TAUTO_REQUIRE(count < 2 || !scale->channel_count || count == scale->channel_count, TAUTO_BAD_ARGUMENT,
                "--mean has %zu numbers and --std has %zu", scale->channel_count, count);
  if (count > 1) scale->channel_count = count;
  for (size_t c = 0; c < TAUTO_MOST_CHANNELS; c++) {
    numbers[c] = count ? given[tauto_min_size(c, count - 1)] : fallback;
    TAUTO_REQUIRE(isfinite(numbers[c]), TAUTO_BAD_ARGUMENT, "%s cannot be %g", flag, numbers[c]);
  }
  return TAUTO_OK;
}

tauto_status tauto_pixel_scale_of(const tauto_feed_options *options, tauto_pixel_scale *scale) {
  const double *range = options->range;
  *scale = (tauto_pixel_scale){.is_said = range || options->mean_count || options->deviation_count,
                               .low = range ? range[0] : 0,
                               .high = range ? range[1] : 1,
                               .bgr = options->bgr};
  TAUTO_REQUIRE(isfinite(scale->high - scale->low) && scale->low != scale->high, TAUTO_BAD_ARGUMENT,
                "--pixels needs two different numbers, for black and for white");
  TAUTO_TRY(take_numbers("--mean", options->mean, options->mean_count, 0, scale, scale->mean));
  TAUTO_TRY(take_numbers("--std", options->deviation, options->deviation_count, 1, scale, scale->deviation));
  for (int c = 0; c < TAUTO_MOST_CHANNELS; c++) {
    TAUTO_REQUIRE(scale->deviation[c] > 0, TAUTO_BAD_ARGUMENT, "--std must be above 0");
    TAUTO_REQUIRE(range || (fabs(scale->mean[c]) <= 1 && scale->deviation[c] <= 1), TAUTO_BAD_ARGUMENT,
                  "--mean and --std are too large for pixels from 0 to 1; say their range, as in --pixels 0..255");
  }
  return TAUTO_OK;
}

int tauto_picture_channel(const tauto_pixel_scale *scale, int channel, int channel_count) {
  return scale->bgr && channel_count >= 3 && channel < 3 ? 2 - channel : channel;
}

/* ---- The port ---- */

static int64_t side_of(const tauto_picture_port *p, int side) { return p->port->dims[p->axes.spatial[side]]; }

/* Two axes of which only the first is dynamic are a batch of vectors. */
static bool takes_pictures(const tauto_picture_port *p) {
  const tauto_port *port = p->port;
  if (port->sequence || p->axes.spatial_count != 2 || !tauto_dtype_in(port->dtype, TAUTO_NUMBERS)) return false;
  return port->rank > 2 || (port->dims[0] < 0 ? port->dims[1] < 0 : port->dims[0] > 1);
}

static tauto_status check_layout(const tauto_picture_port *p) {
  const tauto_port *port = p->port;
  bool unclear = port->rank < 0 || (port->rank == 4 && p->axes.channels < 0);
  TAUTO_REQUIRE(!unclear, TAUTO_BAD_ARGUMENT,
                "input \"%s\" is %s, which does not show where its channels are; say it as in --shape '%s=1,?,?,3'",
                port->name, tauto_port_show(port).chars, port->name);
  TAUTO_REQUIRE(takes_pictures(p), TAUTO_BAD_ARGUMENT,
                "input \"%s\" is %s, which is no picture's shape; give it a .npy file", port->name,
                tauto_port_show(port).chars);
  int64_t channels = p->axes.channels < 0 ? 1 : port->dims[p->axes.channels];
  TAUTO_REQUIRE(channels && channels <= TAUTO_MOST_CHANNELS, TAUTO_BAD_ARGUMENT,
                "input \"%s\" is %s, and no picture has %" PRId64 " channels; give it a .npy file", port->name,
                tauto_port_show(port).chars, channels);
  TAUTO_REQUIRE(channels < 0 || !p->scale.channel_count || p->scale.channel_count == (size_t)channels,
                TAUTO_BAD_ARGUMENT, "--mean or --std has %zu numbers, but input \"%s\" has %" PRId64 " channel%s",
                p->scale.channel_count, port->name, channels, channels == 1 ? "" : "s");
  return TAUTO_OK;
}

static tauto_status require_scale(const tauto_picture_port *p) {
  const tauto_port *port = p->port;
  bool holds_samples = tauto_dtype_in(port->dtype, TAUTO_INTEGERS) && port->dtype != TAUTO_INT8 &&
                       (p->levels.scale == 0 || port->dtype == TAUTO_UINT8);
  if (p->scale.is_said || holds_samples) return TAUTO_OK;
  tauto_error_set("input \"%s\" is %s, so say which numbers the model expects for black and white", port->name,
                  tauto_port_show(port).chars);
  tauto_error_add_line("as in its training: --pixels 0..1, --pixels -1..1 or --pixels 0..255,");
  tauto_error_add_line("or a mean and deviation, such as --mean 0.485,0.456,0.406 --std 0.229,0.224,0.225");
  return TAUTO_BAD_ARGUMENT;
}

static tauto_status choose_size(tauto_picture_port *p, const int64_t *size) {
  for (int side = HEIGHT; side <= WIDTH; side++) {
    TAUTO_REQUIRE(size[side] >= 0 && size[side] <= INT32_MAX, TAUTO_BAD_ARGUMENT, "--resize cannot be %" PRId64,
                  size[side]);
    p->size[side] = size[side] ? size[side] : tauto_max(side_of(p, side), 0);
    TAUTO_REQUIRE(side_of(p, side) < 0 || p->size[side] == side_of(p, side), TAUTO_BAD_ARGUMENT,
                  "--resize gives a %s of %" PRId64 ", but input \"%s\" is %s; --resize model takes its size",
                  side == HEIGHT ? "height" : "width", p->size[side], p->port->name, tauto_port_show(p->port).chars);
  }
  TAUTO_REQUIRE(p->size[HEIGHT] || p->size[WIDTH], TAUTO_BAD_ARGUMENT,
                "input \"%s\" is %s and has no size of its own; give one, as in --resize 256,256", p->port->name,
                tauto_port_show(p->port).chars);
  p->resizes = true;
  return TAUTO_OK;
}

tauto_status tauto_picture_port_complete(tauto_picture_port *port, const tauto_model *model, size_t position,
                                         const tauto_feed_options *options) {
  port->axes = tauto_input_axes(model->graph->inputs.items[position]);
  if (position < model->origin.input_scales.count) port->levels = model->origin.input_scales.items[position];
  TAUTO_TRY(tauto_pixel_scale_of(options, &port->scale));
  TAUTO_TRY(check_layout(port));
  TAUTO_TRY(require_scale(port));
  return options->size ? choose_size(port, options->size) : TAUTO_OK;
}

/* ---- One picture ---- */

static double number_of(const tauto_picture_port *p, int channel, unsigned sample, unsigned white) {
  const tauto_pixel_scale *s = &p->scale;
  if (!s->is_said) return sample;
  double number = (s->low + (s->high - s->low) * sample / white - s->mean[channel]) / s->deviation[channel];
  if (p->levels.scale != 0) number = number / p->levels.scale + (double)p->levels.zero;
  return tauto_dtype_in(p->port->dtype, TAUTO_FLOATS) ? number : nearbyint(number);
}

/* A quantised input has the range of its calibration, which the purest colours may well exceed by a little. */
static tauto_status check_range(const tauto_picture_port *p, const tauto_raster *raster, double black, double white) {
  const tauto_port *port = p->port;
  tauto_dtype counted = tauto_dtype_bits(port->dtype) > 32 ? TAUTO_INT32 : port->dtype;
  if (tauto_dtype_in(port->dtype, TAUTO_FLOATS)) return TAUTO_OK;
  double low = (double)tauto_lowest_level(counted), high = (double)tauto_highest_level(counted);
  double slack = p->scale.is_said && p->levels.scale != 0 ? (high - low) / 2 : 0;
  if (fmin(black, white) >= low - slack && fmax(black, white) <= high + slack) return TAUTO_OK;
  TAUTO_REQUIRE(p->scale.is_said, TAUTO_BAD_INPUT,
                "the picture has %d bits, which the %s of input \"%s\" cannot hold; scale it, as with --pixels 0..255",
                raster->bits, tauto_dtype_name(port->dtype), port->name);
  double scale = p->levels.scale != 0 ? p->levels.scale : 1, zero = (double)p->levels.zero;
  return tauto_fail(
      TAUTO_BAD_ARGUMENT, "black and white would be %.3g and %.3g, but input \"%s\" holds only %.3g to %.3g",
      (black - zero) * scale, (white - zero) * scale, port->name, (low - zero) * scale, (high - zero) * scale);
}

static tauto_status tabulate(tauto_input_picture *input) {
  const tauto_raster *raster = &input->picture.raster;
  unsigned white = tauto_white(raster);
  TAUTO_NEED_MEMORY(input->numbers = tauto_alloc((size_t)raster->channels * (white + 1), sizeof(double)));
  for (int channel = 0; channel < raster->channels; channel++) {
    double *numbers = input->numbers + (size_t)channel * (white + 1);
    for (unsigned sample = 0; sample <= white; sample++)
      numbers[sample] = number_of(input->port, channel, sample, white);
    TAUTO_TRY(check_range(input->port, raster, numbers[0], numbers[white]));
  }
  return TAUTO_OK;
}

static tauto_status resize(const tauto_picture_port *p, tauto_picture *picture) {
  double proportion = (double)picture->raster.height / (double)picture->raster.width;
  int64_t height = p->size[HEIGHT] ? p->size[HEIGHT] : llround((double)p->size[WIDTH] * proportion);
  int64_t width = p->size[WIDTH] ? p->size[WIDTH] : llround((double)p->size[HEIGHT] / proportion);
  return tauto_picture_resize(picture, tauto_max(height, 1), tauto_max(width, 1));
}

static tauto_status check_size(const tauto_picture_port *p, const tauto_raster *raster) {
  if ((side_of(p, HEIGHT) < 0 || side_of(p, HEIGHT) == raster->height) &&
      (side_of(p, WIDTH) < 0 || side_of(p, WIDTH) == raster->width))
    return TAUTO_OK;
  tauto_error_set("the picture is %" PRId64 " high and %" PRId64 " wide, but input \"%s\" is %s", raster->height,
                  raster->width, p->port->name, tauto_port_show(p->port).chars);
  if (p->why_fixed) tauto_error_add_line("%s", p->why_fixed);
  tauto_error_add_line("--resize model scales it to that size%s",
                       p->why_fixed ? "" : ", and run with --pad or --tile N tries the model at the picture's own");
  return TAUTO_BAD_INPUT;
}

tauto_status tauto_input_picture_open(tauto_input_picture *input, const tauto_picture_port *port, tauto_bytes bytes,
                                      tauto_tensor *whole) {
  const tauto_axes *axes = &port->axes;
  int64_t dims[TAUTO_MAX_RANK], channels = axes->channels < 0 ? 1 : port->port->dims[axes->channels];
  input->port = port;
  TAUTO_TRY(tauto_picture_open(&input->picture, bytes, channels < 0 ? (int)port->scale.channel_count : (int)channels));
  input->original = input->picture.raster;
  if (port->resizes) TAUTO_TRY(resize(port, &input->picture));
  const tauto_raster *raster = &input->picture.raster;
  TAUTO_TRY(check_size(port, raster));
  if (axes->batch >= 0) dims[axes->batch] = tauto_max(port->port->dims[axes->batch], 1);
  if (axes->channels >= 0) dims[axes->channels] = raster->channels;
  dims[axes->spatial[HEIGHT]] = raster->height;
  dims[axes->spatial[WIDTH]] = raster->width;
  TAUTO_TRY(tauto_tensor_describe(whole, port->port->dtype, port->port->rank, dims));
  return tabulate(input);
}

static void look_up(const tauto_input_picture *input, const unsigned char *row, int channel, int64_t first,
                    int64_t count, double *line) {
  const tauto_raster *raster = &input->picture.raster;
  const double *numbers = input->numbers + (size_t)channel * (tauto_white(raster) + 1);
  int stored = tauto_picture_channel(&input->port->scale, channel, raster->channels);
  for (int64_t x = 0; x < count; x++)
    line[x] = numbers[tauto_get_sample(row, raster->bits,
                                       tauto_min(first + x, raster->width - 1) * raster->channels + stored)];
}

tauto_status tauto_input_picture_read(tauto_input_picture *input, const tauto_box *box, const tauto_tensor *part) {
  const tauto_axes *axes = &input->port->axes;
  const tauto_raster *raster = &input->picture.raster;
  int down = axes->spatial[HEIGHT], across = axes->spatial[WIDTH];
  int64_t first = tauto_min(box->start[down], raster->height - 1), strides[TAUTO_MAX_RANK] = {0};
  int64_t present = tauto_min(box->size[down], raster->height - first);
  const unsigned char *rows;
  TAUTO_TRY(tauto_picture_rows(&input->picture, first, present, &rows));
  double *line = tauto_alloc((size_t)box->size[across], sizeof *line);
  TAUTO_NEED_MEMORY(line);
  tauto_dense_strides(part->dims, part->rank, strides);
  int64_t samples = axes->batch < 0 ? 1 : part->dims[axes->batch];
  for (int64_t y = 0; y < box->size[down]; y++)
    for (int channel = 0; channel < raster->channels; channel++) {
      look_up(input, rows + tauto_min(y, present - 1) * tauto_row_bytes(raster), channel, box->start[across],
              box->size[across], line);
      int64_t start = y * strides[down] + (axes->channels < 0 ? 0 : channel * strides[axes->channels]);
      for (int64_t sample = 0; sample < samples; sample++)
        tauto_store_reals(
            part,
            (tauto_line){.first = start + sample * strides[0], .step = strides[across], .count = box->size[across]},
            line);
    }
  tauto_free(line);
  return TAUTO_OK;
}

void tauto_input_picture_close(tauto_input_picture *input) {
  tauto_picture_close(&input->picture);
  tauto_free(input->numbers);
}
