#include "feed/batches.h"

#include "model/arrays.h"
#include "model/multiples.h"

static tauto_status pad_boxes(const tauto_feed *feed, tauto_open_inputs *inputs, tauto_box **boxes) {
  size_t count = feed->graph->inputs.count;
  tauto_type *types = tauto_arena_alloc(&inputs->arena, 2 * count, sizeof *types), *padded = types + count;
  TAUTO_NEED_MEMORY(types && (*boxes = tauto_arena_alloc(&inputs->arena, count, sizeof **boxes)));
  TAUTO_TRY(tauto_feed_type_run(feed, inputs, types));
  tauto_sides sides;
  TAUTO_TRY(tauto_open_inputs_name_in_error(inputs, tauto_sides_fit(feed->graph, types, &sides)));
  tauto_sides_pad(feed->graph, &sides, types, padded);
  for (size_t i = 0; i < count; i++)
    for (int axis = 0; axis < padded[i].rank; axis++) (*boxes)[i].size[axis] = padded[i].dims[axis].constant;
  return TAUTO_OK;
}

static tauto_status read_run(const tauto_feed *feed, size_t run, tauto_open_inputs *inputs, tauto_arrays **arrays) {
  tauto_box *boxes = NULL;
  TAUTO_TRY(tauto_feed_open_run(feed, run, inputs));
  if (feed->graph) TAUTO_TRY(pad_boxes(feed, inputs, &boxes));
  return tauto_open_inputs_read(inputs, boxes, arrays);
}

/* Gives the first run's array room for `count` of its kind along its first axis. */
static tauto_status make_room(tauto_arrays *batch, size_t at, const tauto_open_input *input, size_t count) {
  tauto_tensor first = batch->tensors[at], longer = first;
  TAUTO_REQUIRE(first.rank && !(input->picture && input->picture->port->axes.batch < 0), TAUTO_BAD_INPUT,
                "the input has no batch axis along which to join the files");
  TAUTO_NEED_MEMORY(tauto_mul(first.dims[0], (int64_t)count, &longer.dims[0]));
  TAUTO_TRY(tauto_tensor_new(&longer, first.dtype, first.rank, longer.dims));
  memcpy(longer.data, first.data, tauto_tensor_bytes(&first));
  tauto_tensor_release(&first);
  batch->tensors[at] = longer;
  batch->items[at].data = longer.data;
  return TAUTO_OK;
}

static bool is_same_name(const char *a, const char *b) { return a && b ? strcmp(a, b) == 0 : a == b; }

static tauto_status join(const tauto_arrays *batch, const tauto_arrays *next, size_t at, size_t run, size_t count) {
  const tauto_tensor *part = &next->tensors[at];
  TAUTO_REQUIRE(next->count == batch->count && is_same_name(next->items[at].name, batch->items[at].name),
                TAUTO_BAD_INPUT, "it has other arrays than the first file, and the files must make one batch");
  tauto_tensor first = batch->tensors[at];
  first.dims[0] /= (int64_t)count;
  TAUTO_REQUIRE(
      part->dtype == first.dtype && tauto_tensor_same_shape(part, &first), TAUTO_BAD_INPUT,
      "it gives %s and the first file %s, and the files must make one batch; --resize gives pictures one size",
      tauto_tensor_show(part).chars, tauto_tensor_show(&first).chars);
  memcpy((char *)first.data + run * tauto_tensor_bytes(part), part->data, tauto_tensor_bytes(part));
  return TAUTO_OK;
}

static tauto_status add_run(const tauto_feed *feed, size_t first, size_t run, size_t count, tauto_arrays **batch) {
  tauto_open_inputs inputs = {0};
  tauto_arrays *next = NULL;
  tauto_status status = read_run(feed, first + run, &inputs, run ? &next : batch);
  for (size_t i = 0; status == TAUTO_OK && count > 1 && i < inputs.list.count; i++) {
    const tauto_open_input *input = &inputs.list.items[i];
    if (input->varies) status = run ? join(*batch, next, i, run, count) : make_room(*batch, i, input, count);
    if (status != TAUTO_OK) tauto_error_prefix("%s", input->path);
  }
  tauto_arrays_free(next);
  tauto_open_inputs_close(&inputs);
  return status;
}

tauto_status tauto_read_batch(const tauto_feed *feed, size_t first, size_t count, tauto_arrays **arrays) {
  size_t runs = tauto_feed_count(feed);
  TAUTO_REQUIRE(count && first < runs && count <= runs - first, TAUTO_BAD_ARGUMENT,
                "%zu runs from run %zu on are asked for, and the feed has %zu", count, first, runs);
  tauto_arrays *batch = NULL;
  tauto_status status = TAUTO_OK;
  for (size_t run = 0; run < count && status == TAUTO_OK; run++) status = add_run(feed, first, run, count, &batch);
  if (status == TAUTO_OK)
    *arrays = batch;
  else
    tauto_arrays_free(batch);
  return status;
}
