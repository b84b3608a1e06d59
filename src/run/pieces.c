#include "run/pieces.h"

#include "base/interrupt.h"
#include "feed/boxes.h"
#include "model/arrays.h"

/* Whatever the inputs are not to blame for is the model's. */
static tauto_status name_in_error(const tauto_pieces *p, tauto_status status) {
  if (status == TAUTO_OK) return status;
  if (status == TAUTO_BAD_INPUT && p->inputs->list.count) return tauto_open_inputs_name_in_error(p->inputs, status);
  if (p->runner->model_path) tauto_error_prefix("%s", p->runner->model_path);
  return p->runner->feed->lead && p->runner->feed->lead->varies ? tauto_open_inputs_name_in_error(p->inputs, status)
                                                                : status;
}

static size_t tile_count(const tauto_pieces *p) { return p->grid ? p->grid->tile_count : 1; }

static tauto_status compute_tile(tauto_pieces *p) {
  tauto_arrays *inputs = NULL;
  TAUTO_TRY(tauto_interrupt_check());
  p->runner->show_progress(p->runner->context, (double)p->next / (double)tile_count(p));
  if (p->grid) tauto_grid_tile(p->grid, p->next, p->boxes, p->kept, p->placed);
  p->next++;
  TAUTO_TRY(tauto_open_inputs_read(p->inputs, p->boxes, &inputs));
  tauto_status status = tauto_session_advance(p->runner->session, inputs->items, inputs->count, &p->tile);
  tauto_arrays_free(inputs);
  return name_in_error(p, status);
}

tauto_status tauto_pieces_next(tauto_pieces *pieces) {
  tauto_arrays_free(pieces->tile);
  pieces->tile = NULL;
  tauto_status status = pieces->next < tile_count(pieces) ? compute_tile(pieces) : TAUTO_OK;
  pieces->failed = status != TAUTO_OK;
  return status;
}

static tauto_status lay_grid(tauto_pieces *p) {
  size_t count = p->runner->feed->interface.input_count;
  tauto_type *types = tauto_arena_alloc(&p->arena, count + p->runner->feed->interface.state_count, sizeof *types);
  TAUTO_NEED_MEMORY(types && (p->boxes = tauto_arena_alloc(&p->arena, count, sizeof *p->boxes)));
  TAUTO_TRY(tauto_feed_type_run(p->runner->feed, p->inputs, types));
  return name_in_error(p, tauto_grid_make(p->runner->grid_maker, types, &p->grid));
}

/* An output whose sizes the grid does not know is kept as it comes. */
static tauto_status describe_output(tauto_pieces *p, size_t at) {
  const tauto_tensor *first = &p->tile->tensors[at];
  if (p->grid && p->grid->outputs[at].rank >= 0) {
    const tauto_shape *shape = &p->grid->outputs[at];
    TAUTO_TRY(tauto_tensor_describe(&p->wholes[at], first->dtype, shape->rank, shape->dims));
  } else {
    p->wholes[at] = *first;
    p->wholes[at].blob = p->wholes[at].data = NULL;
    p->kept[at] = p->placed[at] = tauto_box_of(first);
  }
  p->is_whole &= tauto_tensor_same_shape(&p->wholes[at], first);
  return TAUTO_OK;
}

tauto_status tauto_pieces_open(tauto_pieces *pieces, const tauto_runner *runner, tauto_open_inputs *inputs) {
  tauto_pieces *p = pieces;
  *p = (tauto_pieces){.count = runner->feed->interface.output_count, .runner = runner, .inputs = inputs};
  TAUTO_NEED_MEMORY(p->wholes = tauto_arena_alloc(&p->arena, p->count, sizeof *p->wholes));
  TAUTO_NEED_MEMORY(p->kept = tauto_arena_alloc(&p->arena, 2 * p->count, sizeof *p->kept));
  p->placed = p->kept + p->count;
  if (runner->grid_maker) TAUTO_TRY(lay_grid(p));
  TAUTO_TRY(compute_tile(p));
  p->is_whole = tile_count(p) == 1;
  for (size_t i = 0; i < p->count; i++) TAUTO_TRY(describe_output(p, i));
  return TAUTO_OK;
}

void tauto_pieces_close(tauto_pieces *pieces) {
  tauto_arrays_free(pieces->tile);
  tauto_grid_free(pieces->grid);
  tauto_arena_free(&pieces->arena);
}
