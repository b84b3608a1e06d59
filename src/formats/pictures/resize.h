/* Resizing the pixels of a whole picture. */
#pragma once

#include "formats/pictures/codec.h"

typedef enum {
  TAUTO_BLEND_PIXELS, /* bilinear, and wider when it shrinks so that nothing aliases: what Pillow calls BILINEAR */
  TAUTO_PICK_PIXELS   /* the nearest pixel, for class indices, which must not be mixed */
} tauto_resampling;

/* Makes pixels for `to`, which has the channels and bits of `from`. The caller frees them with tauto_free. */
tauto_status tauto_resize_pixels(const tauto_raster *from, const unsigned char *pixels, const tauto_raster *to,
                                 tauto_resampling resampling, unsigned char **resized);
