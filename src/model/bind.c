#include "model/bind.h"

#include <math.h>
#include <stdio.h>

#include "model/arrays.h"
#include "ops/control/sequences.h"
#include "ops/core/reals.h"

static bool sizes_suit(const int64_t *wanted, const int64_t *given, int count) {
  for (int axis = 0; axis < count; axis++)
    if (wanted[axis] >= 0 && wanted[axis] != given[axis]) return false;
  return true;
}

bool tauto_port_takes_shape(const tauto_port *port, const tauto_tensor *x) {
  return port->rank < 0 || (port->rank == x->rank && sizes_suit(port->dims, x->dims, x->rank));
}

static bool admits_one(int64_t wanted) { return wanted < 0 || wanted == 1; }

/* The usual mistakes, for a shape that does not suit. */
static const char *shape_hint(const tauto_port *port, const tauto_tensor *x) {
  const int64_t *wanted = port->dims, *given = x->dims;
  int last = port->rank - 1;
  if (x->rank == last && admits_one(wanted[0]) && sizes_suit(wanted + 1, given, last))
    return "the batch axis seems to be missing; add it with x[None]";
  if (x->rank == last && wanted[last] == 1 && sizes_suit(wanted, given, last))
    return "the channel axis seems to be missing; add it with x[..., None]";
  if (x->rank == last - 1 && admits_one(wanted[0]) && wanted[last] == 1 && sizes_suit(wanted + 1, given, last - 1))
    return "the batch and channel axes seem to be missing; add them with x[None, ..., None]";
  if (x->rank != port->rank || x->rank < 3 || !sizes_suit(wanted, given, 1)) return NULL;
  if (wanted[1] == given[last] && sizes_suit(wanted + 2, given + 1, last - 1))
    return "the model seems to want its channels first; move them with numpy.moveaxis(x, -1, 1)";
  if (wanted[last] == given[1] && sizes_suit(wanted + 1, given + 2, last - 1))
    return "the model seems to want its channels last; move them with numpy.moveaxis(x, 1, -1)";
  return NULL;
}

/* NumPy makes float64 unless it is told otherwise. */
static bool is_rounded_for(const tauto_port *port, const tauto_tensor *x) {
  return x->dtype == TAUTO_FLOAT64 && port->dtype != TAUTO_FLOAT64 && tauto_dtype_in(port->dtype, TAUTO_FLOATS);
}

static tauto_status round_input(const tauto_port *port, tauto_tensor *x) {
  tauto_tensor given = *x;
  TAUTO_TRY(tauto_tensor_convert(&given, port->dtype, x));
  for (int64_t i = 0; i < x->count; i++)
    TAUTO_REQUIRE(!isinf(tauto_get_real(x, i)) || isinf(tauto_get_real(&given, i)), TAUTO_BAD_INPUT,
                  "input \"%s\" holds %g, which is beyond the range of the model's %s", port->name,
                  tauto_get_real(&given, i), tauto_dtype_name(port->dtype));
  return TAUTO_OK;
}

/* NumPy takes every byte but 0 for true, and views of masks do hold 255. The kernels count on 1. */
static tauto_status normalize_booleans(tauto_tensor *x) {
  const unsigned char *given = x->data;
  unsigned char bits = 0;
  for (int64_t i = 0; i < x->count; i++) bits |= given[i];
  if (bits <= 1) return TAUTO_OK;
  TAUTO_TRY(tauto_tensor_allocate(x));
  for (int64_t i = 0; i < x->count; i++) ((bool *)x->data)[i] = given[i];
  return TAUTO_OK;
}

tauto_status tauto_check_input(const tauto_port *port, const tauto_tensor *x) {
  bool type_suits = x->dtype == port->dtype || is_rounded_for(port, x);
  if (type_suits && tauto_port_takes_shape(port, x)) return TAUTO_OK;
  tauto_error_set("input \"%s\" is %s, but the model takes %s", port->name, tauto_tensor_show(x).chars,
                  tauto_port_show(port).chars);
  const char *hint = tauto_port_takes_shape(port, x) ? NULL : shape_hint(port, x);
  if (hint) tauto_error_add_line("%s", hint);
  if (!type_suits)
    tauto_error_add_line("only float64 is converted, to narrower floats; use x.astype(\"%s\")",
                         tauto_dtype_name(port->dtype));
  return TAUTO_BAD_INPUT;
}

static tauto_status view(const tauto_port *port, const tauto_array *array, tauto_tensor *tensor) {
  TAUTO_REQUIRE(array->kind == TAUTO_ARRAY_TENSOR, TAUTO_BAD_INPUT, "input \"%s\" is no tensor, but the model takes %s",
                port->name, tauto_port_show(port).chars);
  TAUTO_TRY_IN(tauto_array_view(array, tensor), "input \"%s\"", port->name);
  TAUTO_TRY(tauto_check_input(port, tensor));
  size_t alignment = tauto_dtype_in(tensor->dtype, TAUTO_COMPUTABLE) ? tauto_dtype_size(tensor->dtype) : 1;
  TAUTO_REQUIRE(tensor->count == 0 || (uintptr_t)tensor->data % alignment == 0, TAUTO_BAD_ARGUMENT,
                "input \"%s\" is not aligned to the size of its elements", port->name);
  if (tensor->dtype == TAUTO_BOOL) return normalize_booleans(tensor);
  return is_rounded_for(port, tensor) ? round_input(port, tensor) : TAUTO_OK;
}

static tauto_status bind_items(const tauto_port *port, const tauto_array *items, int64_t count,
                               tauto_tensor *sequence) {
  TAUTO_TRY(tauto_sequence_new(sequence, port->dtype, count));
  for (int64_t i = 0; i < count; i++) {
    tauto_tensor item = {0};
    tauto_status status = view(port, &items[i], &item);
    if (status == TAUTO_OK) status = tauto_sequence_set(sequence, i, &item);
    tauto_tensor_release(&item);
    TAUTO_TRY(status);
  }
  return TAUTO_OK;
}

static tauto_status check_unbound(const tauto_port *port, const tauto_tensor *tensor) {
  TAUTO_REQUIRE(!tensor->dtype, TAUTO_BAD_INPUT, "input \"%s\" is given twice", port->name);
  return TAUTO_OK;
}

static tauto_status bind(const tauto_port *port, const tauto_array *array, tauto_tensor *tensor) {
  TAUTO_TRY(check_unbound(port, tensor));
  if (array->kind == TAUTO_ARRAY_NONE && port->optional) return TAUTO_OK;
  if (!port->sequence) return view(port, array, tensor);
  TAUTO_REQUIRE(array->kind == TAUTO_ARRAY_SEQUENCE, TAUTO_BAD_INPUT,
                "input \"%s\" is no sequence, but the model takes %s", port->name, tauto_port_show(port).chars);
  tauto_tensor list;
  TAUTO_TRY_IN(tauto_array_view(array, &list), "input \"%s\"", port->name);
  return bind_items(port, list.data, list.count, tensor);
}

static bool is_item(const tauto_array *array, const tauto_port *port, size_t position) {
  char suffix[32];
  snprintf(suffix, sizeof suffix, "/%zu", position);
  size_t length = strlen(port->name);
  return port->sequence && array->name && strncmp(array->name, port->name, length) == 0 &&
         strcmp(array->name + length, suffix) == 0;
}

/* Binds the first of the arrays, or as many as are the items NAME/0, NAME/1 and so on of a sequence. */
static tauto_status bind_next(const tauto_interface *interface, const tauto_array *arrays, size_t count,
                              tauto_tensor *tensors, size_t *taken) {
  size_t at = 0;
  *taken = 1;
  if (arrays->name && !tauto_map_get(&interface->inputs_by_name, arrays->name))
    for (; at < interface->input_count; at++) {
      const tauto_port *port = &interface->inputs[at];
      if (!is_item(arrays, port, 0)) continue;
      while (*taken < count && is_item(&arrays[*taken], port, *taken)) ++*taken;
      TAUTO_TRY(check_unbound(port, &tensors[at]));
      return bind_items(port, arrays, (int64_t)*taken, &tensors[at]);
    }
  TAUTO_TRY(tauto_interface_find(interface, arrays->name, TAUTO_BAD_INPUT, &at));
  return bind(&interface->inputs[at], arrays, &tensors[at]);
}

tauto_status tauto_refuse_missing_input(const tauto_interface *interface, size_t position) {
  return tauto_interface_list_inputs(
      interface, tauto_fail(TAUTO_BAD_INPUT, "input \"%s\" is missing", interface->inputs[position].name));
}

tauto_status tauto_bind_inputs(const tauto_interface *interface, const tauto_array *arrays, size_t count,
                               tauto_tensor *tensors) {
  for (size_t i = 0, taken; i < count; i += taken)
    TAUTO_TRY(bind_next(interface, arrays + i, count - i, tensors, &taken));
  for (size_t i = 0; i < interface->input_count; i++)
    if (!tensors[i].dtype && !interface->inputs[i].optional) return tauto_refuse_missing_input(interface, i);
  return TAUTO_OK;
}
