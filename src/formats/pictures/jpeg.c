/* JPEG through libjpeg. Its default transform is in integers, so the samples are the same on every processor. */
#include <errno.h>
#include <setjmp.h>
#include <stdio.h>

/* These need stdio.h, and the second needs the first. */
/* clang-format off */
#include <jpeglib.h>
#include <jerror.h>
/* clang-format on */

#include "base/numbers.h"
#include "formats/pictures/codec.h"
#include "formats/pictures/exif.h"

enum { EXIF_SEGMENT = JPEG_APP0 + 1, LONGEST_SEGMENT = 0xFFFF, CMYK = 4, RGB = 3, QUALITY = 95 };
/* Encoders make about ten. Each takes a pass over the whole picture, however few bytes it has. */
enum { MOST_SCANS = 256 };

typedef struct {
  union {
    struct jpeg_common_struct common;
    struct jpeg_decompress_struct in;
    struct jpeg_compress_struct out;
  };
  struct jpeg_error_mgr errors;
  struct jpeg_progress_mgr progress;
  jmp_buf escape;
  tauto_status status;
  unsigned char *inks; /* a row of CMYK */
} jpeg_state;

static bool claims(tauto_bytes bytes) { return tauto_bytes_start_with(bytes, "\xFF\xD8\xFF"); }

/* ---- Failures ---- */

static tauto_status describe_failure(j_common_ptr jpeg) {
  char cause[JMSG_LENGTH_MAX];
  jpeg->err->format_message(jpeg, cause);
  switch (jpeg->err->msg_code) {
    case JERR_OUT_OF_MEMORY:
    case JERR_NO_BACKING_STORE: return tauto_no_memory();
    case JERR_FILE_WRITE: return tauto_fail(TAUTO_IO_ERROR, "cannot write: %s", strerror(errno));
    case JERR_BAD_PRECISION:
    case JERR_SOF_UNSUPPORTED:
    case JERR_CONVERSION_NOTIMPL:
    case JERR_IMAGE_TOO_BIG: return tauto_fail(TAUTO_UNSUPPORTED, "this kind of JPEG is not supported: %s", cause);
    case JWRN_JPEG_EOF: return tauto_fail(TAUTO_BAD_INPUT, "the JPEG file is damaged: it is truncated");
    default: return tauto_fail(TAUTO_BAD_INPUT, "the JPEG file is damaged: %s", cause);
  }
}

static void escape(j_common_ptr jpeg, tauto_status status) {
  jpeg_state *s = (jpeg_state *)jpeg;
  s->status = status;
  longjmp(s->escape, 1);
}

static void stop(j_common_ptr jpeg) { escape(jpeg, describe_failure(jpeg)); }

/* After most warnings libjpeg makes pixels up. These ones are habits of cameras that leave the pixels whole. */
static void stop_if_damaged(j_common_ptr jpeg, int level) {
  int code = jpeg->err->msg_code;
  bool harmless = code == JWRN_EXTRANEOUS_DATA || code == JWRN_JFIF_MAJOR || code == JWRN_ADOBE_XFORM ||
                  code == JWRN_NOT_SEQUENTIAL;
  if (level < 0 && !harmless) stop(jpeg);
}

static void limit_scans(j_common_ptr jpeg) {
  if (((jpeg_state *)jpeg)->in.input_scan_number > MOST_SCANS)
    escape(jpeg, tauto_fail(TAUTO_UNSUPPORTED, "the JPEG file has more than %d scans", MOST_SCANS));
}

static jpeg_state *new_state(void) {
  jpeg_state *s = tauto_alloc(1, sizeof *s);
  if (!s) return NULL;
  s->common.err = jpeg_std_error(&s->errors);
  s->errors.error_exit = stop;
  s->errors.emit_message = stop_if_damaged;
  return s;
}

static void free_state(jpeg_state *s) {
  if (!s) return;
  jpeg_destroy(&s->common);
  tauto_free(s->inks);
  tauto_free(s);
}

/* ---- Decoding ---- */

/* XMP data comes in segments of the same kind. */
static int orientation_of(const struct jpeg_decompress_struct *jpeg) {
  for (jpeg_saved_marker_ptr segment = jpeg->marker_list; segment; segment = segment->next) {
    tauto_bytes bytes = {.data = segment->data, .size = segment->data_length};
    if (tauto_bytes_start_with(bytes, TAUTO_EXIF_MARK)) return tauto_exif_orientation(bytes);
  }
  return TAUTO_UPRIGHT;
}

static void start_decoding(jpeg_state *s, tauto_bytes bytes) {
  jpeg_create_decompress(&s->in);
  s->progress.progress_monitor = limit_scans;
  s->in.progress = &s->progress;
  s->in.mem->max_memory_to_use = (long)tauto_min_size(tauto_max_size(tauto_memory_left(), 1), LONG_MAX);
  jpeg_mem_src(&s->in, bytes.data, bytes.size);
  jpeg_save_markers(&s->in, EXIF_SEGMENT, LONGEST_SEGMENT);
  jpeg_read_header(&s->in, TRUE);
  if (s->in.out_color_space == JCS_UNKNOWN) ERREXIT(&s->in, JERR_CONVERSION_NOTIMPL);
  jpeg_start_decompress(&s->in);
}

static tauto_status open_decoding(tauto_decoding *decoding, tauto_bytes bytes) {
  jpeg_state *s = decoding->state = new_state();
  TAUTO_NEED_MEMORY(s);
  if (setjmp(s->escape)) return s->status;
  start_decoding(s, bytes);
  bool has_inks = s->in.output_components == CMYK;
  if (has_inks) TAUTO_NEED_MEMORY(s->inks = tauto_alloc(s->in.output_width, CMYK));
  decoding->orientation = orientation_of(&s->in);
  decoding->raster = (tauto_raster){.height = s->in.output_height,
                                    .width = s->in.output_width,
                                    .channels = has_inks ? RGB : s->in.output_components,
                                    .bits = 8};
  return TAUTO_OK;
}

/* Adobe's files, which are nearly all of them, store the light that each ink leaves and not the amount of ink. */
static void inks_to_rgb(const jpeg_state *s, unsigned char *rgb) {
  unsigned flip = s->in.saw_Adobe_marker ? 0 : UINT8_MAX;
  for (const unsigned char *ink = s->inks; ink < s->inks + (size_t)s->in.output_width * CMYK; ink += CMYK)
    for (int color = 0; color < RGB; color++)
      *rgb++ = (unsigned char)(((ink[color] ^ flip) * (ink[RGB] ^ flip) + UINT8_MAX / 2) / UINT8_MAX);
}

static tauto_status read_rows(tauto_decoding *decoding, unsigned char *rows, int64_t count) {
  jpeg_state *s = decoding->state;
  if (setjmp(s->escape)) return s->status;
  for (int64_t row = 0; row < count; row++) {
    unsigned char *to = rows + row * tauto_row_bytes(&decoding->raster);
    jpeg_read_scanlines(&s->in, s->inks ? &s->inks : &to, 1);
    if (s->inks) inks_to_rgb(s, to);
  }
  return TAUTO_OK;
}

static void close_decoding(tauto_decoding *decoding) { free_state(decoding->state); }

/* ---- Encoding ---- */

static tauto_status open_encoding(tauto_encoding *encoding) {
  const tauto_raster *raster = &encoding->raster;
  TAUTO_REQUIRE(tauto_max(raster->height, raster->width) <= JPEG_MAX_DIMENSION, TAUTO_UNSUPPORTED,
                "JPEG holds at most %ld pixels along a side; name a .png file", JPEG_MAX_DIMENSION);
  jpeg_state *s = encoding->state = new_state();
  TAUTO_NEED_MEMORY(s);
  if (setjmp(s->escape)) return s->status;
  jpeg_create_compress(&s->out);
  jpeg_stdio_dest(&s->out, encoding->file);
  s->out.image_height = (JDIMENSION)raster->height;
  s->out.image_width = (JDIMENSION)raster->width;
  s->out.input_components = raster->channels;
  s->out.in_color_space = raster->channels == RGB ? JCS_RGB : JCS_GRAYSCALE;
  jpeg_set_defaults(&s->out);
  jpeg_set_quality(&s->out, QUALITY, TRUE);
  jpeg_start_compress(&s->out, TRUE);
  return TAUTO_OK;
}

static tauto_status write_rows(tauto_encoding *encoding, const unsigned char *rows, int64_t count) {
  jpeg_state *s = encoding->state;
  if (setjmp(s->escape)) return s->status;
  for (int64_t row = 0; row < count; row++)
    jpeg_write_scanlines(&s->out, &(JSAMPROW){(JSAMPROW)rows + row * tauto_row_bytes(&encoding->raster)}, 1);
  if (s->out.next_scanline == s->out.image_height) jpeg_finish_compress(&s->out);
  return TAUTO_OK;
}

static void close_encoding(tauto_encoding *encoding) { free_state(encoding->state); }

const tauto_codec tauto_codec_jpeg = {.claims = claims,
                                      .open_decoding = open_decoding,
                                      .read_rows = read_rows,
                                      .close_decoding = close_decoding,
                                      .open_encoding = open_encoding,
                                      .write_rows = write_rows,
                                      .close_encoding = close_encoding};
