#include "feed/inputs.h"

#include "base/os/mapping.h"
#include "feed/boxes.h"
#include "formats/numpy/npy.h"
#include "formats/numpy/numpy.h"
#include "model/arrays.h"
#include "model/bind.h"

/* ---- Opening ---- */

static tauto_status add_all(tauto_open_inputs *inputs, const tauto_named_tensors *arrays) {
  tauto_open_input *first = &inputs->list.items[inputs->list.count - 1];
  tauto_open_input like = {.name = first->name, .path = first->path, .varies = first->varies};
  TAUTO_REQUIRE(arrays->count, TAUTO_BAD_INPUT, "the file holds no array");
  TAUTO_REQUIRE(!like.name || arrays->count == 1, TAUTO_BAD_INPUT,
                "the file holds %zu arrays, and only one can be \"%s\"", arrays->count, like.name);
  for (size_t i = 0; i < arrays->count; i++) {
    if (i) TAUTO_NEED_MEMORY(TAUTO_PUSH(inputs->list, like));
    tauto_open_input *input = &inputs->list.items[inputs->list.count - 1];
    input->whole = tauto_tensor_share(&arrays->tensors[i]);
    if (!like.name && arrays->names[i])
      TAUTO_NEED_MEMORY(input->name = tauto_arena_string(&inputs->arena, arrays->names[i]));
  }
  return TAUTO_OK;
}

/* A .npy in the machine's own order stays in its file. */
static tauto_status open_arrays(tauto_open_inputs *inputs, tauto_open_input *input) {
  tauto_bytes file = input->file;
  size_t start = 0;
  if (tauto_npy_claims(file)) TAUTO_TRY(tauto_npy_locate(file, file.size, &input->whole, &start));
  if (start) {
    input->whole.data = (void *)(file.data + start);
    return TAUTO_OK;
  }
  tauto_named_tensors arrays = {0};
  tauto_status status = tauto_numpy_read(file, &arrays);
  if (tauto_mapping_check(file.data) != TAUTO_OK) status = TAUTO_IO_ERROR;
  tauto_file_unmap(file);
  input->file = (tauto_bytes){0};
  if (status == TAUTO_OK) status = add_all(inputs, &arrays);
  tauto_named_tensors_free(&arrays);
  return status;
}

static tauto_status add_file(tauto_open_inputs *inputs, tauto_open_input like, const tauto_picture_port *port) {
  TAUTO_NEED_MEMORY(TAUTO_PUSH(inputs->list, like));
  tauto_open_input *input = &inputs->list.items[inputs->list.count - 1];
  TAUTO_TRY(tauto_file_map(input->path, &input->file));
  if (!port) return open_arrays(inputs, input);
  TAUTO_NEED_MEMORY(input->picture = tauto_arena_alloc(&inputs->arena, 1, sizeof *input->picture));
  return tauto_input_picture_open(input->picture, port, input->file, &input->whole);
}

tauto_status tauto_open_inputs_add(tauto_open_inputs *inputs, tauto_open_input like, const tauto_picture_port *port) {
  TAUTO_TRY_IN(add_file(inputs, like, port), "%s", like.path);
  return TAUTO_OK;
}

void tauto_open_inputs_close(tauto_open_inputs *inputs) {
  for (size_t i = 0; i < inputs->list.count; i++) {
    tauto_open_input *input = &inputs->list.items[i];
    if (input->picture) tauto_input_picture_close(input->picture);
    if (input->file.data) tauto_file_unmap(input->file);
    tauto_tensor_release(&input->whole);
  }
  tauto_free(inputs->list.items);
  tauto_arena_free(&inputs->arena);
  *inputs = (tauto_open_inputs){0};
}

/* ---- Reading ---- */

tauto_status tauto_open_inputs_type(tauto_open_inputs *inputs, const tauto_interface *interface, tauto_type *types) {
  for (size_t i = 0; i < inputs->list.count; i++) {
    tauto_open_input *input = &inputs->list.items[i];
    TAUTO_TRY(tauto_interface_find(interface, input->name, TAUTO_BAD_INPUT, &input->position));
    const tauto_port *port = &interface->inputs[input->position];
    TAUTO_REQUIRE(!types[input->position].dtype, TAUTO_BAD_INPUT, "input \"%s\" is given twice", port->name);
    TAUTO_TRY(tauto_check_input(port, &input->whole));
    types[input->position] = tauto_type_of(&input->whole);
    types[input->position].dtype = port->dtype;
    types[input->position].containers = port->sequence ? TAUTO_SEQUENCE : 0;
  }
  for (size_t i = 0; i < interface->input_count; i++)
    if (!types[i].dtype) return tauto_refuse_missing_input(interface, i);
  return TAUTO_OK;
}

/* What has been read of a file leaves the memory again, so that the whole of it is never there. */
static tauto_status read_box(tauto_open_input *input, const tauto_box *box, tauto_tensor *part) {
  tauto_status status = TAUTO_OK;
  TAUTO_TRY(tauto_tensor_new(part, input->whole.dtype, input->whole.rank, box->size));
  if (input->picture)
    status = tauto_input_picture_read(input->picture, box, part);
  else
    tauto_box_copy(&input->whole, box, part, (const int64_t[TAUTO_MAX_RANK]){0});
  if (!input->file.data) return status;
  tauto_file_page_out(input->file);
  return tauto_mapping_check(input->file.data) == TAUTO_OK ? status : TAUTO_IO_ERROR;
}

static tauto_status read_all(tauto_open_inputs *inputs, const tauto_box *boxes, tauto_arrays *arrays) {
  for (size_t i = 0; i < inputs->list.count; i++) {
    tauto_open_input *input = &inputs->list.items[i];
    tauto_box whole = tauto_box_of(&input->whole);
    if (!boxes && !input->file.data)
      arrays->tensors[i] = tauto_tensor_share(&input->whole);
    else
      TAUTO_TRY_IN(read_box(input, boxes ? &boxes[input->position] : &whole, &arrays->tensors[i]), "%s", input->path);
    tauto_arrays_publish(arrays, i, input->name);
  }
  return TAUTO_OK;
}

tauto_status tauto_open_inputs_read(tauto_open_inputs *inputs, const tauto_box *boxes, tauto_arrays **arrays) {
  size_t name_bytes = 0;
  for (size_t i = 0; i < inputs->list.count; i++)
    name_bytes += inputs->list.items[i].name ? strlen(inputs->list.items[i].name) + 1 : 0;
  tauto_arrays *made = tauto_arrays_new(NULL, inputs->list.count, name_bytes);
  TAUTO_NEED_MEMORY(made);
  tauto_status status = read_all(inputs, boxes, made);
  if (status == TAUTO_OK)
    *arrays = made;
  else
    tauto_arrays_free(made);
  return status;
}

tauto_status tauto_open_inputs_name_in_error(const tauto_open_inputs *inputs, tauto_status status) {
  if (status == TAUTO_OK || !inputs->list.count) return status;
  tauto_text paths = {0};
  const tauto_open_input *all = inputs->list.items;
  for (size_t i = 0; i < inputs->list.count; i++)
    if (!i || all[i].path != all[i - 1].path) tauto_text_add(&paths, "%s%s", i ? ", " : "", all[i].path);
  tauto_error_prefix("%s", paths.failed ? all->path : tauto_text_chars(&paths));
  tauto_text_free(&paths);
  return status;
}

const tauto_input_picture *tauto_first_picture(const tauto_open_inputs *inputs) {
  for (size_t i = 0; i < inputs->list.count; i++)
    if (inputs->list.items[i].picture) return inputs->list.items[i].picture;
  return NULL;
}
