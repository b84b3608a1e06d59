#include "convert/layouts.h"

#include "ops/core/reals.h"
#include "passes/layout/layout.h"
#include "verify/core/arrange.h"

/* `seen` keeps a port from being given both layouts. */
static tauto_status split(tauto_arena *arena, const char *joined, tauto_words *list, const tauto_words *seen) {
  TAUTO_TRY(tauto_split_at_commas(arena, joined, list));
  for (size_t i = 0; seen && seen->count && i < list->count; i++)
    TAUTO_REQUIRE(tauto_word_index(seen->items, list->items[i]) < 0, TAUTO_BAD_ARGUMENT,
                  "\"%s\" cannot have both layouts", list->items[i]);
  return TAUTO_OK;
}

tauto_status tauto_apply_layouts(tauto_graph *graph, const tauto_convert_options *options) {
  const char *inputs[] = {options->inputs_as_nchw, options->inputs_as_nhwc};
  const char *outputs[] = {options->outputs_as_nchw, options->outputs_as_nhwc};
  tauto_words in[2] = {0}, out[2] = {0};
  for (int last = 0; last < 2; last++) {
    TAUTO_TRY(split(&graph->arena, inputs[last], &in[last], last ? in : NULL));
    TAUTO_TRY(split(&graph->arena, outputs[last], &out[last], last ? out : NULL));
    TAUTO_TRY(tauto_relayout_ports(graph, last ? TAUTO_CHANNELS_LAST : TAUTO_CHANNELS_FIRST, in[last].items,
                                   in[last].count, out[last].items, out[last].count));
  }
  return TAUTO_OK;
}

static tauto_status move_channels(tauto_tensor *image, bool to_front) {
  tauto_ints perm = tauto_channel_move(image->rank, to_front);
  tauto_arrangement arrangement = tauto_transposition(image, &perm);
  tauto_tensor like = *image, moved = {0};
  for (int axis = 0; axis < image->rank; axis++) like.dims[axis] = image->dims[perm.at[axis]];
  TAUTO_TRY(tauto_arrange(image, &arrangement, &like, &moved));
  tauto_tensor_release(image);
  tauto_status status = tauto_tensor_convert(&moved, like.dtype, image);
  tauto_tensor_release(&moved);
  return status;
}

tauto_status tauto_lay_out_inputs(tauto_graph *graph, const tauto_convert_options *options, tauto_tensor *inputs) {
  const char *lists[] = {options->inputs_as_nchw, options->inputs_as_nhwc};
  for (int last = 0; last < 2; last++) {
    tauto_words moved;
    TAUTO_TRY(tauto_split_at_commas(&graph->arena, lists[last], &moved));
    for (size_t i = 0; moved.count && i < graph->inputs.count; i++)
      if (tauto_word_index(moved.items, graph->inputs.items[i]->name) >= 0) TAUTO_TRY(move_channels(&inputs[i], !last));
  }
  return TAUTO_OK;
}
