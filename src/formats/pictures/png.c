/* PNG through libpng. Samples are taken as they are stored, without gamma or colour profiles, as training code does. */
#include <png.h>

#include "formats/pictures/codec.h"
#include "formats/pictures/exif.h"

enum { LONGEST_SIDE = 1 << 24 };

typedef struct {
  png_structp png;
  png_infop info;
  tauto_bytes rest; /* of the file that is read */
  int passes;
  int64_t rows_written;
  bool out_of_memory;
} png_state;

static bool claims(tauto_bytes bytes) { return tauto_bytes_start_with(bytes, "\x89PNG"); }

static void stop(png_structp png, const char *cause) {
  tauto_error_set("%s", cause);
  png_longjmp(png, 1);
}

/* libpng warns only of chunks that do not bear on the samples. */
static void ignore_warning(png_structp png, const char *cause) {}

static void *allocate(png_structp png, png_alloc_size_t size) {
  void *memory = tauto_alloc(size, 1);
  if (!memory) ((png_state *)png_get_mem_ptr(png))->out_of_memory = true;
  return memory;
}

static void release(png_structp png, void *memory) { tauto_free(memory); }

/* ---- Decoding ---- */

static tauto_status cannot_decode(const png_state *s) {
  return s->out_of_memory ? tauto_no_memory() : tauto_fail_in(TAUTO_BAD_INPUT, "the PNG file is damaged");
}

static void take_bytes(png_structp png, unsigned char *to, size_t size) {
  tauto_bytes *rest = png_get_io_ptr(png);
  if (size > rest->size) png_error(png, "it is truncated");
  memcpy(to, rest->data, size);
  *rest = (tauto_bytes){.data = rest->data + size, .size = rest->size - size};
}

static void read_header(png_state *s, tauto_decoding *decoding) {
  png_set_read_fn(s->png, &s->rest, take_bytes);
  png_set_user_limits(s->png, LONGEST_SIDE, LONGEST_SIDE);
  /* This skips every chunk that the samples do not need, among them compressed text that may be huge. */
  png_set_keep_unknown_chunks(s->png, PNG_HANDLE_CHUNK_NEVER, NULL, -1);
  png_read_info(s->png, s->info);
  png_set_expand(s->png);
  png_set_swap(s->png);
  s->passes = png_set_interlace_handling(s->png);
  png_read_update_info(s->png, s->info);
  decoding->all_at_once = s->passes > 1;
  decoding->raster = (tauto_raster){.height = png_get_image_height(s->png, s->info),
                                    .width = png_get_image_width(s->png, s->info),
                                    .channels = png_get_channels(s->png, s->info),
                                    .bits = png_get_bit_depth(s->png, s->info)};
}

static tauto_status open_decoding(tauto_decoding *decoding, tauto_bytes bytes) {
  png_state *s = decoding->state = tauto_alloc(1, sizeof *s);
  TAUTO_NEED_MEMORY(s);
  s->rest = bytes;
  s->png = png_create_read_struct_2(PNG_LIBPNG_VER_STRING, NULL, stop, ignore_warning, s, allocate, release);
  TAUTO_NEED_MEMORY(s->png && (s->info = png_create_info_struct(s->png)));
  if (setjmp(png_jmpbuf(s->png))) return cannot_decode(s);
  read_header(s, decoding);
  decoding->orientation = tauto_png_orientation(bytes);
  return TAUTO_OK;
}

static tauto_status read_rows(tauto_decoding *decoding, unsigned char *rows, int64_t count) {
  png_state *s = decoding->state;
  if (setjmp(png_jmpbuf(s->png))) return cannot_decode(s);
  for (int pass = 0; pass < s->passes; pass++)
    for (int64_t row = 0; row < count; row++)
      png_read_row(s->png, rows + row * tauto_row_bytes(&decoding->raster), NULL);
  return TAUTO_OK;
}

static void close_decoding(tauto_decoding *decoding) {
  png_state *s = decoding->state;
  if (s) png_destroy_read_struct(&s->png, &s->info, NULL);
  tauto_free(s);
}

/* ---- Encoding ---- */

static tauto_status cannot_encode(const png_state *s) {
  return s->out_of_memory ? tauto_no_memory() : tauto_fail_in(TAUTO_UNSUPPORTED, "PNG cannot hold the picture");
}

static void put_bytes(png_structp png, unsigned char *bytes, size_t size) {
  fwrite(bytes, 1, size, png_get_io_ptr(png));
}

static void flush_later(png_structp png) {}

static void write_header(png_state *s, const tauto_encoding *encoding) {
  static const int types[] = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA, PNG_COLOR_TYPE_RGB, PNG_COLOR_TYPE_RGBA};
  const tauto_raster *raster = &encoding->raster;
  if (raster->height > LONGEST_SIDE || raster->width > LONGEST_SIDE) png_error(s->png, "a side is too long");
  png_set_write_fn(s->png, encoding->file, put_bytes, flush_later);
  png_set_user_limits(s->png, LONGEST_SIDE, LONGEST_SIDE);
  png_set_IHDR(s->png, s->info, (png_uint_32)raster->width, (png_uint_32)raster->height, raster->bits,
               encoding->palette ? PNG_COLOR_TYPE_PALETTE : types[raster->channels - 1], PNG_INTERLACE_NONE,
               PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
  if (encoding->palette) png_set_PLTE(s->png, s->info, (const png_color *)encoding->palette, PNG_MAX_PALETTE_LENGTH);
  png_write_info(s->png, s->info);
  png_set_swap(s->png);
}

static tauto_status open_encoding(tauto_encoding *encoding) {
  png_state *s = encoding->state = tauto_alloc(1, sizeof *s);
  TAUTO_NEED_MEMORY(s);
  s->png = png_create_write_struct_2(PNG_LIBPNG_VER_STRING, NULL, stop, ignore_warning, s, allocate, release);
  TAUTO_NEED_MEMORY(s->png && (s->info = png_create_info_struct(s->png)));
  if (setjmp(png_jmpbuf(s->png))) return cannot_encode(s);
  write_header(s, encoding);
  return TAUTO_OK;
}

static tauto_status write_rows(tauto_encoding *encoding, const unsigned char *rows, int64_t count) {
  png_state *s = encoding->state;
  if (setjmp(png_jmpbuf(s->png))) return cannot_encode(s);
  for (int64_t row = 0; row < count; row++) png_write_row(s->png, rows + row * tauto_row_bytes(&encoding->raster));
  s->rows_written += count;
  if (s->rows_written == encoding->raster.height) png_write_end(s->png, NULL);
  return TAUTO_OK;
}

static void close_encoding(tauto_encoding *encoding) {
  png_state *s = encoding->state;
  if (s) png_destroy_write_struct(&s->png, &s->info);
  tauto_free(s);
}

const tauto_codec tauto_codec_png = {.claims = claims,
                                     .open_decoding = open_decoding,
                                     .read_rows = read_rows,
                                     .close_decoding = close_decoding,
                                     .open_encoding = open_encoding,
                                     .write_rows = write_rows,
                                     .close_encoding = close_encoding};
