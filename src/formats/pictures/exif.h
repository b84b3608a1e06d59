/* The one thing that tauto reads of a picture's EXIF data: which way is up. */
#pragma once

#include "base/os/file.h"

enum { TAUTO_UPRIGHT = 1, TAUTO_LAST_ORIENTATION = 8 };

/* The text before the EXIF data in a JPEG segment, which has two zero bytes after it. */
#define TAUTO_EXIF_MARK "Exif"

/* Returns the orientation, from 1 to 8, in EXIF data with or without that mark. Data that is damaged or says nothing
 * gives TAUTO_UPRIGHT, as it does in every viewer. */
int tauto_exif_orientation(tauto_bytes exif);

/* The same for a whole PNG file. Its eXIf chunk may come after the pixels, where a decoder would meet it too late. */
int tauto_png_orientation(tauto_bytes file);
