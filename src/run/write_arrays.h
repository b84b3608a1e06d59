/* Writing a run's outputs into NumPy's files. */
#pragma once

#include "run/pieces.h"

/* Uses the pieces up. A .npy file is filled tile by tile, and the arrays of a .npz file are put together in memory. */
tauto_status tauto_write_pieces_as_arrays(tauto_pieces *pieces, const char *path, bool single);
