/* Reading a PNG or JPEG file upright, a band of rows at a time, so that a large one need not be held whole. */
#pragma once

#include "formats/pictures/codec.h"

/* It starts zeroed, and is closed after a failure too. Only `raster` is for the caller to read. */
typedef struct tauto_picture {
  tauto_raster raster;
  const tauto_codec *codec;
  tauto_decoding decoding;
  unsigned char *band; /* The rows from `first` up to `end`, which is as far as the file has been decoded. */
  int64_t first, end, room;
} tauto_picture;

/* Tells by content whether the bytes are meant to be a picture that tauto reads. */
bool tauto_picture_claims(tauto_bytes bytes);
/* Names another format of pictures that the bytes have, such as "TIFF", or returns NULL. */
const char *tauto_other_picture_format(tauto_bytes bytes);

/* Opens a picture with so many channels, or with 0 those of the file. Grey is repeated to make colours, and colours
 * are weighed as in ITU-R BT.601 to make grey. Alpha is dropped, or added as opaque. The bytes must outlive it. */
tauto_status tauto_picture_open(tauto_picture *picture, tauto_bytes bytes, int channels);
void tauto_picture_close(tauto_picture *picture);

/* Gives `count` rows from `first` on, which stay valid until the next call. `first` may never go back. */
tauto_status tauto_picture_rows(tauto_picture *picture, int64_t first, int64_t count, const unsigned char **rows);
/* Resizes a picture of which no rows have been asked for. It is then held whole. */
tauto_status tauto_picture_resize(tauto_picture *picture, int64_t height, int64_t width);
