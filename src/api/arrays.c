/* Lists of arrays, and their files. */
#include "api/api.h"
#include "formats/numpy/numpy.h"

tauto_arrays *tauto_arrays_new(tauto_stock *stock, size_t count, size_t name_bytes) {
  size_t size = sizeof(tauto_arrays) + count * (sizeof(tauto_tensor) + sizeof(tauto_array)) + name_bytes;
  tauto_blob *blob = stock ? tauto_stock_take(stock, size) : tauto_blob_new(size);
  if (!blob) return NULL;
  tauto_arrays *arrays = memset(tauto_blob_data(blob), 0, size);
  arrays->count = count;
  arrays->tensors = (tauto_tensor *)(arrays + 1);
  arrays->items = (tauto_array *)(arrays->tensors + count);
  arrays->next_name = (char *)(arrays->items + count);
  return arrays;
}

void tauto_arrays_publish(tauto_arrays *arrays, size_t at, const char *name) {
  const tauto_tensor *tensor = &arrays->tensors[at];
  arrays->items[at] =
      (tauto_array){name ? arrays->next_name : NULL, tensor->dtype, tensor->rank, tensor->dims, tensor->data};
  if (name) arrays->next_name = stpcpy(arrays->next_name, name) + 1;
}

size_t tauto_arrays_count(const tauto_arrays *arrays) { return arrays ? arrays->count : 0; }
const tauto_array *tauto_arrays_items(const tauto_arrays *arrays) { return arrays ? arrays->items : NULL; }

void tauto_arrays_free(tauto_arrays *arrays) {
  if (!arrays) return;
  for (size_t i = 0; i < arrays->count; i++) tauto_tensor_release(&arrays->tensors[i]);
  tauto_blob_release(tauto_blob_of(arrays));
}

tauto_status tauto_array_view(const tauto_array *array, tauto_tensor *tensor) {
  TAUTO_REQUIRE(array->dims || array->rank <= 0, TAUTO_BAD_ARGUMENT, "its `dims` is NULL");
  if (tauto_tensor_describe(tensor, array->dtype, array->rank, array->dims) != TAUTO_OK) return TAUTO_BAD_INPUT;
  TAUTO_REQUIRE(array->data || tensor->count == 0, TAUTO_BAD_ARGUMENT, "its `data` is NULL");
  tensor->data = array->data;
  return TAUTO_OK;
}

static tauto_status share_list(const tauto_named_tensors *list, tauto_arrays **arrays) {
  size_t name_bytes = 0;
  for (size_t i = 0; i < list->count; i++) name_bytes += list->names[i] ? strlen(list->names[i]) + 1 : 0;
  tauto_arrays *made = tauto_arrays_new(NULL, list->count, name_bytes);
  TAUTO_NEED_MEMORY(made);
  for (size_t i = 0; i < list->count; i++) {
    made->tensors[i] = tauto_tensor_share(&list->tensors[i]);
    tauto_arrays_publish(made, i, list->names[i]);
  }
  *arrays = made;
  return TAUTO_OK;
}

tauto_status tauto_arrays_read(const char *path, tauto_arrays **arrays) {
  TAUTO_NEED_ARGUMENT(path);
  TAUTO_NEED_ARGUMENT(arrays);
  tauto_bytes bytes;
  TAUTO_TRY_IN(tauto_file_map(path, &bytes), "%s", path);
  tauto_named_tensors list = {0};
  tauto_status status = tauto_numpy_read(bytes, &list);
  tauto_file_unmap(bytes);
  if (status == TAUTO_OK) status = share_list(&list, arrays);
  tauto_named_tensors_free(&list);
  TAUTO_TRY_IN(status, "%s", path);
  return TAUTO_OK;
}

static tauto_status view_all(const tauto_array *items, size_t count, tauto_named_tensors *list) {
  TAUTO_TRY(tauto_named_tensors_reserve(list, count));
  for (size_t i = 0; i < count; i++) {
    list->names[i] = items[i].name;
    TAUTO_TRY_IN(tauto_array_view(&items[i], &list->tensors[i]), "array %zu", i);
  }
  return TAUTO_OK;
}

tauto_status tauto_arrays_write(const char *path, const tauto_array *items, size_t count) {
  TAUTO_NEED_ARGUMENT(path);
  TAUTO_NEED_ARGUMENT(items);
  tauto_named_tensors list = {0};
  tauto_status status = view_all(items, count, &list);
  if (status == TAUTO_OK) status = tauto_numpy_write(path, &list);
  tauto_named_tensors_free(&list);
  TAUTO_TRY_IN(status, "%s", path);
  return TAUTO_OK;
}
