#include "run/write_picture.h"

#include <math.h>

#include "formats/pictures/resize.h"
#include "model/arrays.h"
#include "ops/core/reals.h"

enum { PALETTE_SIZE = 256 };

typedef struct {
  tauto_pieces *pieces;
  const tauto_painting *painting;
  const tauto_raster *size;
  const tauto_codec *codec;
  tauto_encoding encoding;
  unsigned char *band; /* the rows from `first` on, which are still to be written */
  int64_t first, room;
  double *lines; /* three rows of numbers */
} painter;

/* ---- One row of a tile ---- */

typedef struct {
  const tauto_tensor *tensor;
  tauto_line line; /* of the first channel */
  int64_t channel_step;
  unsigned char *pixels;
} row_part;

static tauto_status load_channel(const painter *p, const row_part *row, int64_t channel, double *numbers) {
  struct tauto_port_scale levels = p->painting->levels;
  tauto_line line = row->line;
  line.first += channel * row->channel_step;
  tauto_load_reals(row->tensor, line, numbers, 1);
  for (int64_t x = 0; x < line.count; x++) {
    TAUTO_REQUIRE(!isnan(numbers[x]), TAUTO_BAD_INPUT, "the output holds NaN, which no pixel can show");
    if (levels.scale != 0) numbers[x] = (numbers[x] - (double)levels.zero) * levels.scale;
  }
  return TAUTO_OK;
}

/* Of equal channels the first wins, as in NumPy's argmax. */
static tauto_status find_classes(const painter *p, const row_part *row, double *classes) {
  int64_t count = row->line.count;
  double *best = classes + count, *next = best + count;
  if (p->painting->channel_count == 1) return load_channel(p, row, 0, classes);
  memset(classes, 0, (size_t)count * sizeof *classes);
  TAUTO_TRY(load_channel(p, row, 0, best));
  for (int64_t channel = 1; channel < p->painting->channel_count; channel++) {
    TAUTO_TRY(load_channel(p, row, channel, next));
    for (int64_t x = 0; x < count; x++) {
      classes[x] = next[x] > best[x] ? (double)channel : classes[x];
      best[x] = next[x] > best[x] ? next[x] : best[x];
    }
  }
  return TAUTO_OK;
}

static tauto_status paint_classes(const painter *p, const row_part *row) {
  const tauto_raster *raster = &p->painting->raster;
  unsigned factor = p->painting->form == TAUTO_FORM_MASK ? tauto_white(raster) : 1;
  TAUTO_TRY(find_classes(p, row, p->lines));
  for (int64_t x = 0; x < row->line.count; x++) {
    TAUTO_REQUIRE(p->lines[x] >= 0 && p->lines[x] <= tauto_white(raster), TAUTO_BAD_INPUT,
                  "the output holds %.0f, which %d bits cannot; name a .npy file, or for a folder give --as arrays",
                  p->lines[x], raster->bits);
    tauto_set_sample(row->pixels, raster->bits, x, (unsigned)p->lines[x] * factor);
  }
  return TAUTO_OK;
}

static unsigned sample_of(const tauto_painting *painting, int channel, double number) {
  const tauto_pixel_scale *s = &painting->scale;
  unsigned white = tauto_white(&painting->raster);
  if (painting->form == TAUTO_FORM_MASK) return number > painting->threshold ? white : 0;
  double sample = (number * s->deviation[channel] + s->mean[channel] - s->low) * white / (s->high - s->low);
  return sample <= 0 ? 0 : sample >= white ? white : (unsigned)lrint(sample);
}

static tauto_status paint_row(const painter *p, const row_part *row) {
  const tauto_painting *painting = p->painting;
  bool is_mask = painting->form == TAUTO_FORM_MASK;
  if (is_mask ? isnan(painting->threshold) : painting->form != TAUTO_FORM_PICTURE) return paint_classes(p, row);
  int channels = painting->raster.channels, skipped = (int)painting->channel_count - channels; /* the background */
  for (int channel = 0; channel < channels; channel++) {
    int stored = tauto_picture_channel(&painting->scale, channel, channels);
    TAUTO_TRY(load_channel(p, row, skipped + channel, p->lines));
    for (int64_t x = 0; x < row->line.count; x++)
      tauto_set_sample(row->pixels, painting->raster.bits, x * channels + stored,
                       sample_of(painting, channel, p->lines[x]));
  }
  return TAUTO_OK;
}

/* ---- Tiles ---- */

static tauto_status paint_tile(painter *p) {
  const tauto_painting *painting = p->painting;
  const tauto_box *kept = p->pieces->kept, *placed = p->pieces->placed;
  const tauto_tensor *tile = p->pieces->tile->tensors;
  int64_t strides[TAUTO_MAX_RANK] = {0}, top = placed->start[painting->down] - p->first,
          rows = kept->size[painting->down];
  size_t row_bytes = tauto_row_bytes(&painting->raster);
  tauto_dense_strides(tile->dims, tile->rank, strides);
  for (int64_t y = 0; y < rows; y++) {
    row_part row = {.tensor = tile,
                    .line = {.first = tauto_offset_of(kept->start, strides, tile->rank) + y * strides[painting->down],
                             .step = strides[painting->across],
                             .count = kept->size[painting->across]},
                    .channel_step = painting->channel_axis < 0 ? 0 : strides[painting->channel_axis],
                    .pixels = p->band + (top + y) * row_bytes +
                              placed->start[painting->across] * tauto_pixel_bytes(&painting->raster)};
    TAUTO_TRY(paint_row(p, &row));
  }
  return TAUTO_OK;
}

/* Tiles fill the band from the left, and the one that reaches the right edge completes it. */
static tauto_status add_tile(painter *p) {
  const tauto_painting *painting = p->painting;
  const tauto_box *placed = p->pieces->placed;
  int64_t rows = placed->size[painting->down], columns = placed->size[painting->across];
  if (!rows || !columns) return TAUTO_OK;
  TAUTO_REQUIRE((p->size || placed->start[painting->down] == p->first) &&
                    (painting->channel_axis < 0 || placed->size[painting->channel_axis] == painting->channel_count),
                TAUTO_UNSUPPORTED, "the output's tiles do not come row by row; name a .npy file");
  int64_t needed = p->size ? painting->raster.height : rows;
  if (needed > p->room) {
    tauto_free(p->band);
    TAUTO_NEED_MEMORY(p->band = tauto_alloc((size_t)needed, tauto_row_bytes(&painting->raster)));
    p->room = needed;
  }
  TAUTO_TRY(paint_tile(p));
  if (p->size || placed->start[painting->across] + columns < painting->raster.width) return TAUTO_OK;
  p->first += rows;
  return p->codec->write_rows(&p->encoding, p->band, rows);
}

static tauto_status write_resized(painter *p) {
  tauto_resampling resampling = p->painting->form == TAUTO_FORM_PICTURE ? TAUTO_BLEND_PIXELS : TAUTO_PICK_PIXELS;
  unsigned char *pixels;
  TAUTO_TRY(tauto_resize_pixels(&p->painting->raster, p->band, &p->encoding.raster, resampling, &pixels));
  tauto_status status = p->codec->write_rows(&p->encoding, pixels, p->encoding.raster.height);
  tauto_free(pixels);
  return status;
}

static tauto_status write_file(FILE *file, void *context) {
  painter *p = context;
  p->encoding.file = file;
  TAUTO_NEED_MEMORY(p->lines = tauto_alloc(3 * (size_t)p->painting->raster.width, sizeof *p->lines));
  TAUTO_TRY(p->codec->open_encoding(&p->encoding));
  while (p->pieces->tile) {
    TAUTO_TRY(add_tile(p));
    TAUTO_TRY(tauto_pieces_next(p->pieces));
  }
  return p->size ? write_resized(p) : TAUTO_OK;
}

/* These are the colours of PASCAL VOC: the bits of an index are dealt out to red, green and blue from the top down. */
static void fill_palette(uint8_t *palette) {
  for (int index = 0; index < PALETTE_SIZE; index++)
    for (int bit = 0; bit < 8; bit++) palette[3 * index + bit % 3] |= (uint8_t)((index >> bit & 1) << (7 - bit / 3));
}

tauto_status tauto_write_pieces_as_picture(tauto_pieces *pieces, const tauto_painting *painting,
                                           const tauto_raster *size, const tauto_codec *codec, const char *path) {
  uint8_t palette[3 * PALETTE_SIZE] = {0};
  fill_palette(palette);
  painter p = {
      .pieces = pieces,
      .painting = painting,
      .size = size,
      .codec = codec,
      .encoding = {.raster = painting->raster, .palette = painting->form == TAUTO_FORM_COLORS ? palette : NULL}};
  if (size) {
    p.encoding.raster.height = size->height;
    p.encoding.raster.width = size->width;
  }
  tauto_status status = tauto_file_replace(path, write_file, &p);
  codec->close_encoding(&p.encoding);
  tauto_free(p.band);
  tauto_free(p.lines);
  return status == TAUTO_OK || pieces->failed ? status : tauto_fail_in(status, "%s", path);
}
