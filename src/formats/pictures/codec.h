/* What each format of pictures offers. The libraries that decode and encode them stay behind this interface. */
#pragma once

#include <stdint.h>

#include "base/os/file.h"

/* Grey, grey and alpha, RGB, or RGB and alpha. */
enum { TAUTO_MOST_CHANNELS = 4 };

/* The form of rows of pixels. A pixel's samples lie side by side, as uint8_t or as the machine's own uint16_t. */
typedef struct tauto_raster {
  int64_t height, width;
  int channels, bits;
} tauto_raster;

/* The bytes of one pixel and of one row. */
static inline size_t tauto_pixel_bytes(const tauto_raster *raster) {
  return (size_t)(raster->channels * raster->bits / 8);
}
static inline size_t tauto_row_bytes(const tauto_raster *raster) {
  return (size_t)raster->width * tauto_pixel_bytes(raster);
}
/* The sample that stands for white. */
static inline unsigned tauto_white(const tauto_raster *raster) { return (1U << raster->bits) - 1; }
/* Reads and writes a sample by its position among `samples`. */
static inline unsigned tauto_get_sample(const void *samples, int bits, int64_t at) {
  return bits == 8 ? ((const uint8_t *)samples)[at] : ((const uint16_t *)samples)[at];
}
static inline void tauto_set_sample(void *samples, int bits, int64_t at, unsigned value) {
  if (bits == 8)
    ((uint8_t *)samples)[at] = (uint8_t)value;
  else
    ((uint16_t *)samples)[at] = (uint16_t)value;
}

/* A file that is being decoded. The codec fills this in, and `state` is its own. */
typedef struct tauto_decoding {
  tauto_raster raster; /* as the file stores it, but with a palette looked up and CMYK as RGB */
  int orientation;     /* as EXIF numbers it */
  bool all_at_once;    /* The rows cannot be read a few at a time. */
  void *state;
} tauto_decoding;

/* A file that is being written. The caller sets all but `state`. */
typedef struct tauto_encoding {
  tauto_raster raster;
  const uint8_t *palette; /* 256 colours of three bytes for a single channel of 8 bits, or NULL */
  FILE *file;
  void *state;
} tauto_encoding;

/* A format. Whatever was begun is ended by its `close` function, after a failure too. */
typedef struct tauto_codec {
  bool (*claims)(tauto_bytes bytes);
  /* The bytes must outlive the decoding. A file that is damaged or cut short is TAUTO_BAD_INPUT. */
  tauto_status (*open_decoding)(tauto_decoding *decoding, tauto_bytes bytes);
  tauto_status (*read_rows)(tauto_decoding *decoding, unsigned char *rows, int64_t count);
  void (*close_decoding)(tauto_decoding *decoding);

  /* The file is complete once its last row has been written. A write that fails shows in the stream's error flag. */
  tauto_status (*open_encoding)(tauto_encoding *encoding);
  tauto_status (*write_rows)(tauto_encoding *encoding, const unsigned char *rows, int64_t count);
  void (*close_encoding)(tauto_encoding *encoding);
} tauto_codec;

/* JPEG is written only with one or three channels of 8 bits, and without a palette. */
extern const tauto_codec tauto_codec_png, tauto_codec_jpeg;
