#include "formats/pictures/picture.h"

#include "base/assert.h"
#include "base/interrupt.h"
#include "base/numbers.h"
#include "formats/pictures/exif.h"
#include "formats/pictures/resize.h"

static const tauto_codec *codec_of(tauto_bytes bytes) {
  return tauto_codec_png.claims(bytes) ? &tauto_codec_png : tauto_codec_jpeg.claims(bytes) ? &tauto_codec_jpeg : NULL;
}

bool tauto_picture_claims(tauto_bytes bytes) { return codec_of(bytes); }

const char *tauto_other_picture_format(tauto_bytes bytes) {
  static const struct {
    size_t at;
    const char *mark, *name;
  } marks[] = {{0, "II*", "TIFF"},      {0, "II+", "TIFF"},       {0, "MM", "TIFF"},       {0, "GIF8", "GIF"},
               {0, "BM", "BMP"},        {8, "WEBP", "WebP"},      {4, "ftypavif", "AVIF"}, {4, "ftyphei", "HEIC"},
               {4, "ftypmif1", "HEIC"}, {4, "jP  ", "JPEG 2000"}, {4, "JXL ", "JPEG XL"},  {128, "DICM", "DICOM"}};
  for (size_t i = 0; i < TAUTO_COUNT(marks); i++) {
    size_t at = tauto_min_size(marks[i].at, bytes.size);
    if (tauto_bytes_start_with((tauto_bytes){.data = bytes.data + at, .size = bytes.size - at}, marks[i].mark))
      return marks[i].name;
  }
  return NULL;
}

/* ---- Channels ---- */

static void convert_pixels(const unsigned char *from, int channels, const tauto_raster *raster, int64_t count,
                           unsigned char *to) {
  static const uint64_t luma[] = {19595, 38470, 7471}; /* in 65,536ths */
  int bits = raster->bits, colors = channels < 3 ? 1 : 3, wanted_colors = raster->channels < 3 ? 1 : 3;
  for (int64_t in = 0, out = 0; in < count * channels; in += channels, out += raster->channels) {
    uint64_t grey = 1U << 15;
    for (int c = 0; c < 3; c++) {
      unsigned sample = tauto_get_sample(from, bits, in + (colors == 3 ? c : 0));
      grey += luma[c] * sample;
      if (wanted_colors == 3) tauto_set_sample(to, bits, out + c, sample);
    }
    if (wanted_colors == 1) tauto_set_sample(to, bits, out, (unsigned)(grey >> 16));
    if (raster->channels > wanted_colors)
      tauto_set_sample(to, bits, out + wanted_colors,
                       channels > colors ? tauto_get_sample(from, bits, in + colors) : tauto_white(raster));
  }
}

/* `stored` has room for `count` rows of the file, or is NULL if they have the picture's channels. */
static tauto_status decode_through(tauto_picture *p, unsigned char *stored, int64_t count, unsigned char *to) {
  TAUTO_TRY(tauto_interrupt_check());
  TAUTO_TRY(p->codec->read_rows(&p->decoding, stored ? stored : to, count));
  if (stored) convert_pixels(stored, p->decoding.raster.channels, &p->raster, count * p->raster.width, to);
  return TAUTO_OK;
}

static tauto_status decode(tauto_picture *p, int64_t count, unsigned char *to) {
  int64_t step = p->decoding.all_at_once ? count : 1;
  unsigned char *stored = NULL;
  if (p->raster.channels != p->decoding.raster.channels)
    TAUTO_NEED_MEMORY(stored = tauto_alloc((size_t)step, tauto_row_bytes(&p->decoding.raster)));
  tauto_status status = TAUTO_OK;
  for (int64_t row = 0; row < count && status == TAUTO_OK; row += step)
    status = decode_through(p, stored, step, to + row * tauto_row_bytes(&p->raster));
  tauto_free(stored);
  return status;
}

/* ---- The band ---- */

static tauto_status widen_band(tauto_picture *p, int64_t rows) {
  if (rows <= p->room) return TAUTO_OK;
  size_t row_bytes = tauto_row_bytes(&p->raster);
  unsigned char *wider = tauto_alloc((size_t)rows, row_bytes);
  TAUTO_NEED_MEMORY(wider);
  if (p->band) memcpy(wider, p->band, (size_t)(p->end - p->first) * row_bytes);
  tauto_free(p->band);
  p->band = wider;
  p->room = rows;
  return TAUTO_OK;
}

tauto_status tauto_picture_rows(tauto_picture *picture, int64_t first, int64_t count, const unsigned char **rows) {
  tauto_picture *p = picture;
  size_t row_bytes = tauto_row_bytes(&p->raster);
  TAUTO_ASSERT(first >= p->first && count > 0 && first + count <= p->raster.height);
  if (first + count > p->end) {
    int64_t start = tauto_min(first, p->end);
    if (p->band) memmove(p->band, p->band + (start - p->first) * row_bytes, (size_t)(p->end - start) * row_bytes);
    p->first = start;
    TAUTO_TRY(widen_band(p, first + count - start));
    TAUTO_TRY(decode(p, first + count - p->end, p->band + (p->end - start) * row_bytes));
    p->end = first + count;
  }
  *rows = p->band + (first - p->first) * row_bytes;
  return TAUTO_OK;
}

static tauto_status hold_whole(tauto_picture *p) {
  const unsigned char *rows;
  return tauto_picture_rows(p, 0, p->raster.height, &rows);
}

/* Takes over the pixels of a whole picture. */
static void replace(tauto_picture *p, tauto_raster raster, unsigned char *pixels) {
  tauto_free(p->band);
  p->band = pixels;
  p->raster = raster;
  p->end = p->room = raster.height;
}

/* ---- Turning and resizing ---- */

static tauto_status turn_upright(tauto_picture *p) {
  /* How each orientation is undone: the stored rows or columns are reversed, and may then swap places. */
  static const struct {
    bool rows_reversed, columns_reversed, swapped;
  } turns[TAUTO_LAST_ORIENTATION + 1] = {
      [2] = {false, true, false}, [3] = {true, true, false}, [4] = {true, false, false}, [5] = {false, false, true},
      [6] = {true, false, true},  [7] = {true, true, true},  [8] = {false, true, true}};
  int orientation = p->decoding.orientation;
  tauto_raster stored = p->raster, upright = stored;
  if (turns[orientation].swapped) {
    upright.height = stored.width;
    upright.width = stored.height;
  }
  unsigned char *pixels = tauto_alloc((size_t)upright.height, tauto_row_bytes(&upright));
  TAUTO_NEED_MEMORY(pixels);
  size_t size = tauto_pixel_bytes(&stored);
  for (int64_t row = 0; row < stored.height; row++)
    for (int64_t column = 0; column < stored.width; column++) {
      int64_t y = turns[orientation].rows_reversed ? stored.height - 1 - row : row;
      int64_t x = turns[orientation].columns_reversed ? stored.width - 1 - column : column;
      int64_t to = turns[orientation].swapped ? x * upright.width + y : y * upright.width + x;
      memcpy(pixels + to * size, p->band + (row * stored.width + column) * size, size);
    }
  replace(p, upright, pixels);
  return TAUTO_OK;
}

tauto_status tauto_picture_resize(tauto_picture *picture, int64_t height, int64_t width) {
  tauto_raster resized = picture->raster;
  if (height == resized.height && width == resized.width) return TAUTO_OK;
  resized.height = height;
  resized.width = width;
  unsigned char *pixels;
  TAUTO_TRY(hold_whole(picture));
  TAUTO_TRY(tauto_resize_pixels(&picture->raster, picture->band, &resized, TAUTO_BLEND_PIXELS, &pixels));
  replace(picture, resized, pixels);
  return TAUTO_OK;
}

tauto_status tauto_picture_open(tauto_picture *picture, tauto_bytes bytes, int channels) {
  const char *other = tauto_other_picture_format(bytes);
  picture->codec = codec_of(bytes);
  TAUTO_REQUIRE(picture->codec || !other, TAUTO_UNSUPPORTED,
                "is a %s picture, and tauto reads only PNG and JPEG; save it as PNG, or as a .npy array", other);
  TAUTO_REQUIRE(picture->codec, TAUTO_BAD_INPUT, "is neither a PNG nor a JPEG file");
  TAUTO_TRY(picture->codec->open_decoding(&picture->decoding, bytes));
  picture->raster = picture->decoding.raster;
  if (channels) picture->raster.channels = channels;
  bool is_upright = picture->decoding.orientation == TAUTO_UPRIGHT;
  if (!is_upright || picture->decoding.all_at_once) TAUTO_TRY(hold_whole(picture));
  return is_upright ? TAUTO_OK : turn_upright(picture);
}

void tauto_picture_close(tauto_picture *picture) {
  if (picture->codec) picture->codec->close_decoding(&picture->decoding);
  tauto_free(picture->band);
  *picture = (tauto_picture){0};
}
