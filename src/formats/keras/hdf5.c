#include "formats/keras/hdf5.h"

#include <hdf5.h>
#include <string.h>

#include "base/lock.h"

/* Just above what deflate can reach. */
enum { MOST_COMPRESSION = 1100 };
enum { MOST_SHARDS = 1024 };

struct tauto_hdf5 {
  hid_t shards[MOST_SHARDS], links;
  size_t shard_count, size;
  bool met_external_link;
  tauto_arena arena;
  /* libhdf5's global settings, which go back to the host program afterwards */
  H5E_auto2_t printer;
  void *printer_data;
  unsigned plugins;
};

/* An attribute or dataset, with the handles that describe it. */
typedef struct {
  hid_t id, type, space, properties;
} item;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

#define INTACT(condition) TAUTO_REQUIRE(condition, TAUTO_BAD_MODEL, "the HDF5 data is damaged")

static void release(hid_t id) {
  if (id > 0) H5Idec_ref(id);
}

static void release_item(const item *it) {
  release(it->properties);
  release(it->space);
  release(it->type);
  release(it->id);
}

bool tauto_hdf5_claims(tauto_bytes bytes) { return tauto_bytes_start_with(bytes, "\211HDF"); }

static herr_t stop_at_external_link(const char *parent_file, const char *parent_group, const char *child_file,
                                    const char *child_object, unsigned *flags, hid_t access, void *file) {
  ((tauto_hdf5 *)file)->met_external_link = true;
  return -1;
}

/* libhdf5 copies an image from list to list; with these, every copy is the caller's bytes themselves.
 * H5LTopen_file_image does the same, but leaks in release 1.10. */
static void *lend_image(size_t size, H5FD_file_image_op_t op, void *image) { return image; }
static void *skip_copy(void *to, const void *from, size_t size, H5FD_file_image_op_t op, void *image) { return to; }
static herr_t keep_image(void *copy, H5FD_file_image_op_t op, void *image) { return 0; }
static void *share_context(void *image) { return image; }
static herr_t keep_context(void *image) { return 0; }

static tauto_status open_image(tauto_hdf5 *file, tauto_bytes bytes) {
  /* The name must be one that no file on disk can have, and that no other image has had. */
  static size_t images;
  char name[64];
  snprintf(name, sizeof name, "/dev/null/tauto-%zu", images++);
  void *image = (void *)bytes.data;
  H5FD_file_image_callbacks_t lending = {lend_image, skip_copy, NULL, keep_image, share_context, keep_context, image};
  hid_t access = H5Pcreate(H5P_FILE_ACCESS), id = -1;
  bool prepared = H5Pset_fapl_core(access, 1, false) >= 0 && H5Pset_file_image_callbacks(access, &lending) >= 0;
  if (prepared && H5Pset_file_image(access, image, bytes.size) >= 0) id = H5Fopen(name, H5F_ACC_RDONLY, access);
  release(access);
  TAUTO_NEED_MEMORY(prepared);
  TAUTO_REQUIRE(id > 0, TAUTO_BAD_MODEL, "the HDF5 data is truncated or damaged");
  file->shards[file->shard_count++] = id;
  file->size = tauto_max_size(file->size, bytes.size);
  return TAUTO_OK;
}

static tauto_status begin(tauto_hdf5 *file) {
  tauto_lock(&lock);
  H5Eget_auto2(H5E_DEFAULT, &file->printer, &file->printer_data);
  H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
  H5PLget_loading_state(&file->plugins);
  H5PLset_loading_state(0);
  file->links = H5Pcreate(H5P_LINK_ACCESS);
  TAUTO_NEED_MEMORY(H5Pset_elink_cb(file->links, stop_at_external_link, file) >= 0);
  return TAUTO_OK;
}

tauto_status tauto_hdf5_open(tauto_bytes bytes, tauto_hdf5 **file) {
  if (!*file) {
    TAUTO_NEED_MEMORY(*file = tauto_alloc(1, sizeof **file));
    TAUTO_TRY(begin(*file));
  }
  TAUTO_REQUIRE((*file)->shard_count < MOST_SHARDS, TAUTO_UNSUPPORTED, "the limit is %d shards", MOST_SHARDS);
  return open_image(*file, bytes);
}

void tauto_hdf5_close(tauto_hdf5 *file) {
  if (!file) return;
  for (size_t i = 0; i < file->shard_count; i++) release(file->shards[i]);
  release(file->links);
  H5Eclear2(H5E_DEFAULT);
  H5PLset_loading_state(file->plugins);
  H5Eset_auto2(H5E_DEFAULT, file->printer, file->printer_data);
  tauto_unlock(&lock);
  tauto_arena_free(&file->arena);
  tauto_free(file);
}

/* `id` is negative if there is no such object. */
static tauto_status open_object(tauto_hdf5 *file, const char *path, hid_t *id) {
  *id = -1;
  for (size_t i = 0; i < file->shard_count && *id < 0; i++) *id = H5Oopen(file->shards[i], path, file->links);
  TAUTO_REQUIRE(!file->met_external_link, TAUTO_BAD_MODEL, "an HDF5 link leads to another file, which is never opened");
  return TAUTO_OK;
}

tauto_status tauto_hdf5_has(tauto_hdf5 *file, const char *path, bool *found) {
  hid_t id;
  tauto_status status = open_object(file, path, &id);
  *found = id > 0;
  release(id);
  return status;
}

/* ---- Attributes ---- */

static tauto_status read_fixed_strings(tauto_hdf5 *file, const item *it, tauto_strings *strings) {
  size_t width = H5Tget_size(it->type);
  INTACT(width > 0 && width <= file->size / strings->count);
  char *packed = tauto_arena_alloc(&file->arena, strings->count, width + 1);
  TAUTO_NEED_MEMORY(packed);
  INTACT(H5Aread(it->id, it->type, packed) >= 0);
  for (size_t i = strings->count; i-- > 0;) { /* spread out, to make room for the terminators */
    char *string = memmove(packed + i * (width + 1), packed + i * width, width);
    string[width] = '\0';
    strings->at[i] = string;
  }
  return TAUTO_OK;
}

static tauto_status read_variable_strings(tauto_hdf5 *file, const item *it, tauto_strings *strings) {
  INTACT(H5Aread(it->id, it->type, strings->at) >= 0);
  bool copied = true;
  for (size_t i = 0; i < strings->count; i++) {
    char *string = (char *)strings->at[i];
    strings->at[i] = tauto_arena_string(&file->arena, string ? string : "");
    copied &= strings->at[i] != NULL;
    H5free_memory(string);
  }
  TAUTO_NEED_MEMORY(copied);
  return TAUTO_OK;
}

static tauto_status read_strings(tauto_hdf5 *file, hid_t object, const char *name, item *it, tauto_strings *strings) {
  htri_t exists = H5Aexists(object, name);
  INTACT(exists >= 0);
  if (!exists) return TAUTO_OK;
  it->id = H5Aopen(object, name, H5P_DEFAULT);
  it->type = H5Aget_type(it->id);
  it->space = H5Aget_space(it->id);
  hssize_t count = H5Sget_simple_extent_npoints(it->space);
  INTACT(it->type > 0 && count >= 0 && (size_t)count <= file->size);
  strings->count = (size_t)count;
  TAUTO_NEED_MEMORY(strings->at = tauto_arena_alloc(&file->arena, strings->count, sizeof *strings->at));
  if (count == 0) return TAUTO_OK; /* h5py stores an empty list as floats */
  TAUTO_REQUIRE(H5Tget_class(it->type) == H5T_STRING, TAUTO_BAD_MODEL, "it is not text");
  return H5Tis_variable_str(it->type) > 0 ? read_variable_strings(file, it, strings)
                                          : read_fixed_strings(file, it, strings);
}

tauto_status tauto_hdf5_strings(tauto_hdf5 *file, const char *path, const char *attribute, tauto_strings *strings) {
  hid_t object;
  item it = {0};
  *strings = (tauto_strings){0};
  tauto_status status = open_object(file, path, &object);
  if (status == TAUTO_OK && object > 0) status = read_strings(file, object, attribute, &it, strings);
  release_item(&it);
  release(object);
  TAUTO_TRY_IN(status, "attribute \"%s\"", attribute);
  return TAUTO_OK;
}

tauto_status tauto_hdf5_string(tauto_hdf5 *file, const char *path, const char *attribute, const char **string) {
  tauto_strings strings;
  TAUTO_TRY(tauto_hdf5_strings(file, path, attribute, &strings));
  TAUTO_REQUIRE(!strings.at || strings.count == 1, TAUTO_BAD_MODEL, "attribute \"%s\" is not one string", attribute);
  *string = strings.at ? strings.at[0] : NULL;
  return TAUTO_OK;
}

/* ---- Datasets ---- */

/* Comes before the shape is asked for, which would open the sources of a virtual dataset. */
static tauto_status check_storage(hid_t properties, bool *filtered) {
  H5D_layout_t layout = H5Pget_layout(properties);
  int filters = H5Pget_nfilters(properties);
  INTACT(layout != H5D_LAYOUT_ERROR && filters >= 0);
  TAUTO_REQUIRE(layout != H5D_VIRTUAL && H5Pget_external_count(properties) == 0, TAUTO_BAD_MODEL,
                "its data lies in another file, which is never opened");
  for (int i = 0; i < filters; i++) {
    H5Z_filter_t filter = H5Pget_filter2(properties, (unsigned)i, NULL, NULL, NULL, 0, NULL, NULL);
    TAUTO_REQUIRE(filter == H5Z_FILTER_DEFLATE || filter == H5Z_FILTER_SHUFFLE || filter == H5Z_FILTER_FLETCHER32,
                  TAUTO_UNSUPPORTED, "the HDF5 filter %d is not supported", filter);
  }
  *filtered = filters > 0;
  return TAUTO_OK;
}

static tauto_status describe(const item *it, tauto_dtype dtype, tauto_tensor *tensor) {
  hsize_t sizes[H5S_MAX_RANK];
  int64_t dims[H5S_MAX_RANK];
  int rank = H5Sget_simple_extent_dims(it->space, sizes, NULL);
  INTACT(rank >= 0 && H5Sget_simple_extent_type(it->space) != H5S_NULL);
  for (int axis = 0; axis < rank; axis++) dims[axis] = (int64_t)sizes[axis];
  TAUTO_TRY(tauto_tensor_describe(tensor, dtype, rank, dims));
  INTACT(H5Sget_simple_extent_npoints(it->space) == tensor->count);
  return TAUTO_OK;
}

/* Keras stores bfloat16 as opaque bytes, and Keras 3 adds an attribute that says so. */
static tauto_status is_bfloat16(tauto_hdf5 *file, const item *it, bool *is) {
  item attribute = {0};
  tauto_strings dtype = {0};
  bool opaque = H5Tget_class(it->type) == H5T_OPAQUE && H5Tget_size(it->type) == 2;
  tauto_status status = opaque ? read_strings(file, it->id, "dtype", &attribute, &dtype) : TAUTO_OK;
  release_item(&attribute);
  *is = status == TAUTO_OK && opaque && (!dtype.count || strcmp(dtype.at[0], "bfloat16") == 0);
  return status;
}

/* In place, from the back. */
static void widen_bfloat16(const tauto_tensor *tensor) {
  tauto_tensor narrow = *tensor;
  narrow.dtype = TAUTO_BFLOAT16;
  for (int64_t i = tensor->count; i-- > 0;) tauto_set_real(tensor, i, tauto_get_real(&narrow, i));
}

static tauto_status read_tensor(tauto_hdf5 *file, item *it, tauto_dtype dtype, tauto_tensor *tensor) {
  bool filtered, opaque;
  TAUTO_REQUIRE(it->id > 0 && H5Iget_type(it->id) == H5I_DATASET, TAUTO_BAD_MODEL, "it is missing or damaged");
  it->properties = H5Dget_create_plist(it->id);
  TAUTO_TRY(check_storage(it->properties, &filtered));
  it->type = H5Dget_type(it->id);
  it->space = H5Dget_space(it->id);
  size_t width = H5Tget_size(it->type);
  TAUTO_TRY(is_bfloat16(file, it, &opaque));
  TAUTO_REQUIRE(opaque || (H5Tget_class(it->type) == H5T_FLOAT && (width == 2 || width == 4 || width == 8)),
                TAUTO_UNSUPPORTED, "weights other than floats of 16, 32 or 64 bits are not supported");
  TAUTO_TRY(describe(it, dtype, tensor));
  hsize_t stored = H5Dget_storage_size(it->id);
  INTACT(stored <= file->size);
  TAUTO_REQUIRE((hsize_t)tensor->count <= stored * (filtered ? MOST_COMPRESSION : 1) / width, TAUTO_BAD_MODEL,
                "the file holds only %zu bytes for %s", (size_t)stored, tauto_tensor_show(tensor).chars);
  TAUTO_TRY(tauto_tensor_allocate(tensor));
  memset(tensor->data, 0, filtered ? tauto_tensor_bytes(tensor) : 0); /* libhdf5 may skip chunks that are absent */
  hid_t native = dtype == TAUTO_FLOAT64 ? H5T_NATIVE_DOUBLE : H5T_NATIVE_FLOAT;
  INTACT(H5Dread(it->id, opaque ? it->type : native, H5S_ALL, H5S_ALL, H5P_DEFAULT, tensor->data) >= 0);
  if (opaque) widen_bfloat16(tensor);
  return TAUTO_OK;
}

tauto_status tauto_hdf5_tensor(tauto_hdf5 *file, const char *path, tauto_dtype dtype, tauto_tensor *tensor) {
  item it = {0};
  *tensor = (tauto_tensor){0};
  tauto_status status = open_object(file, path, &it.id);
  if (status == TAUTO_OK) status = read_tensor(file, &it, dtype, tensor);
  release_item(&it);
  if (status == TAUTO_OK) return status;
  tauto_tensor_release(tensor);
  return tauto_fail_in(status, "dataset \"%s\"", path);
}
