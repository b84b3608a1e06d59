/* The outputs of one run, which come tile by tile so that they need not be held whole. */
#pragma once

#include "feed/feed.h"
#include "session/session.h"
#include "tiling/grid.h"

/* What is running. */
typedef struct tauto_runner {
  const tauto_feed *feed;
  tauto_session *session;
  tauto_grid_maker *grid_maker; /* NULL unless inputs are padded or cut */
  const char *model_path;       /* for messages; it may be NULL */
  /* Is told which share of the run is done, before each tile. */
  void (*show_progress)(void *context, double share);
  void *context;
} tauto_runner;

/* It starts zeroed, and is closed after a failure too. Whoever uses it reads the fields up to `failed`. */
typedef struct tauto_pieces {
  size_t count;             /* of the outputs */
  tauto_tensor *wholes;     /* the whole outputs, without their data */
  tauto_arrays *tile;       /* the outputs of the tile at hand, or NULL after the last */
  tauto_box *kept, *placed; /* for each output, what counts of the tile's, and where that lies in the whole */
  bool is_whole;            /* There is one tile, and all of it counts. */
  bool failed;              /* A tile could not be computed, and the message names the file to blame. */
  const tauto_runner *runner;
  tauto_open_inputs *inputs;
  tauto_grid *grid;
  tauto_box *boxes; /* of the inputs */
  size_t next;
  tauto_arena arena;
} tauto_pieces;

/* Computes the first tile. The runner and the inputs must outlive the pieces. */
tauto_status tauto_pieces_open(tauto_pieces *pieces, const tauto_runner *runner, tauto_open_inputs *inputs);
/* Goes on to the next tile. They come in row-major order of the inputs. */
tauto_status tauto_pieces_next(tauto_pieces *pieces);
void tauto_pieces_close(tauto_pieces *pieces);
