/* Writing a run's only output as a PNG or JPEG file. */
#pragma once

#include "run/forms.h"
#include "run/pieces.h"

/* Uses the pieces up, and holds one row of tiles at a time. If `size` is not NULL, the picture is held whole and
 * resized to that height and width. */
tauto_status tauto_write_pieces_as_picture(tauto_pieces *pieces, const tauto_painting *painting,
                                           const tauto_raster *size, const tauto_codec *codec, const char *path);
