#include "run/write_arrays.h"

#include <errno.h>

#include "feed/boxes.h"
#include "formats/numpy/npy.h"
#include "model/array_files.h"
#include "model/arrays.h"

/* ---- A .npy file ---- */

typedef struct {
  tauto_pieces *pieces;
  FILE *file;
  tauto_npy_header header;
  size_t position; /* of the file */
} npy_filling;

static tauto_status write_run(void *context, int64_t from, int64_t to, int64_t count) {
  npy_filling *f = context;
  const tauto_tensor *tile = f->pieces->tile->tensors;
  size_t size = tauto_dtype_size(tile->dtype), start = f->header.size + (size_t)to * size;
  bool written = (start == f->position || fseeko(f->file, (off_t)start, SEEK_SET) == 0) &&
                 fwrite((const char *)tile->data + from * size, size, (size_t)count, f->file) == (size_t)count;
  TAUTO_REQUIRE(written, TAUTO_IO_ERROR, "cannot write: %s", strerror(errno));
  f->position = start + (size_t)count * size;
  return TAUTO_OK;
}

static tauto_status fill_npy(FILE *file, void *context) {
  tauto_pieces *p = context;
  npy_filling filling = {.pieces = p, .file = file};
  TAUTO_TRY(tauto_npy_header_of(p->wholes, &filling.header));
  filling.position = fwrite(filling.header.chars, 1, filling.header.size, file);
  while (p->tile) {
    TAUTO_TRY(tauto_box_move(p->tile->tensors, p->kept, p->wholes, p->placed->start, write_run, &filling));
    TAUTO_TRY(tauto_pieces_next(p));
  }
  return TAUTO_OK;
}

/* ---- A .npz file ---- */

/* Only a single tile can have outputs that are no tensors. They stay its own, so it is not left. */
static tauto_status gather(tauto_pieces *p, tauto_array *items, tauto_tensor *wholes) {
  const tauto_port *ports = p->runner->feed->interface.outputs;
  for (size_t i = 0; i < p->count; i++) {
    items[i] = p->tile->items[i];
    if (items[i].kind != TAUTO_ARRAY_TENSOR) continue;
    TAUTO_TRY_IN(tauto_tensor_new(&wholes[i], p->wholes[i].dtype, p->wholes[i].rank, p->wholes[i].dims),
                 "a .npz file is made in memory, unlike a .npy file");
    items[i].name = ports[i].name;
    items[i].dims = wholes[i].dims;
    items[i].data = wholes[i].data;
  }
  for (size_t done = 0; done < p->grid->tile_count; done++) {
    if (done) TAUTO_TRY(tauto_pieces_next(p));
    for (size_t i = 0; i < p->count; i++)
      if (wholes[i].dtype) tauto_box_copy(&p->tile->tensors[i], &p->kept[i], &wholes[i], p->placed[i].start);
  }
  return TAUTO_OK;
}

static tauto_status write_gathered(tauto_pieces *p, const char *path) {
  tauto_arrays *wholes = tauto_arrays_new(NULL, p->count, 0);
  TAUTO_NEED_MEMORY(wholes);
  tauto_status status = gather(p, wholes->items, wholes->tensors);
  if (status != TAUTO_OK && !p->failed) tauto_error_prefix("%s", path);
  if (status == TAUTO_OK) status = tauto_array_file_write(path, wholes->items, p->count);
  tauto_arrays_free(wholes);
  return status;
}

tauto_status tauto_write_pieces_as_arrays(tauto_pieces *pieces, const char *path, bool single) {
  if (pieces->is_whole) return tauto_array_file_write(path, pieces->tile->items, pieces->count);
  if (!single) return write_gathered(pieces, path);
  tauto_status status = tauto_file_replace(path, fill_npy, pieces);
  return status == TAUTO_OK || pieces->failed ? status : tauto_fail_in(status, "%s", path);
}
