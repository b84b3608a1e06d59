#include "formats/tensorflow/checkpoint.h"

#include <limits.h>
#include <stdlib.h>

#include "formats/tensorflow/tensor.h"
#include "ops/op.h"

enum { MOST_SHARDS = 99999, MOST_SLICES = 16384 };

static tauto_status open_file(const tf_checkpoint *c, const char *ending, tauto_bytes *bytes) {
  char name[PATH_MAX];
  TAUTO_REQUIRE(snprintf(name, sizeof name, "%s%s", c->prefix, ending) < (int)sizeof name, TAUTO_IO_ERROR,
                "the checkpoint's path is too long");
  if (c->source) return tauto_source_open(c->source, name, bytes);
  TAUTO_TRY_IN(tauto_file_map(name, bytes), "%s", name);
  return TAUTO_OK;
}

static tauto_status read_old_header(tf_checkpoint *c, tauto_bytes bytes) {
  TAUTO_TRY(tauto_protobuf_unpack(&c->header, &tauto_pb__saved_slices__descriptor, bytes));
  const TautoPb__SavedContents *contents = ((const TautoPb__SavedSlices *)c->header.message)->contents;
  for (size_t i = 0; contents && i < contents->n_tensors; i++)
    TAUTO_NEED_MEMORY(tauto_map_set(&c->old_tensors, contents->tensors[i]->name, contents->tensors[i]));
  return TAUTO_OK;
}

static tauto_status read_header(tf_checkpoint *c) {
  TAUTO_TRY(tauto_tf_table_read(&c->table, c->index));
  const tauto_bytes *bytes = tauto_map_get(&c->table.values, "");
  TAUTO_VALID(bytes, "the file has no header");
  if (c->is_old) return read_old_header(c, *bytes);
  TAUTO_TRY(tauto_protobuf_unpack(&c->header, &tauto_pb__bundle_header__descriptor, *bytes));
  const TautoPb__BundleHeader *header = c->header.message;
  TAUTO_REQUIRE(header->endianness == 0, TAUTO_UNSUPPORTED, "big-endian checkpoints are not supported");
  TAUTO_VALID(header->num_shards > 0 && header->num_shards <= MOST_SHARDS, "it counts %d shards", header->num_shards);
  TAUTO_NEED_MEMORY(c->shards = tauto_alloc((size_t)header->num_shards, sizeof *c->shards));
  c->shard_count = header->num_shards;
  return TAUTO_OK;
}

static tauto_status open_index(tf_checkpoint *c) {
  if (c->is_open) return TAUTO_OK;
  TAUTO_VALID(!c->index.data, "the checkpoint %s cannot be read", c->prefix);
  if (open_file(c, ".index", &c->index) != TAUTO_OK) {
    c->is_old = open_file(c, "", &c->index) == TAUTO_OK;
    if (!c->is_old) TAUTO_TRY(open_file(c, ".index", &c->index)); /* for its message */
  }
  TAUTO_TRY_IN(read_header(c), "%s%s", c->prefix, c->is_old ? "" : ".index");
  c->is_open = true;
  return TAUTO_OK;
}

static tauto_status find_entry(const tf_checkpoint *c, const void *key, size_t size, tauto_protobuf *entry) {
  const tauto_bytes *bytes = size ? tauto_map_get_bytes(&c->table.values, key, size) : NULL;
  TAUTO_VALID(bytes, "the checkpoint lacks it");
  return tauto_protobuf_unpack(
      entry, c->is_old ? &tauto_pb__saved_slices__descriptor : &tauto_pb__bundle_entry__descriptor, *bytes);
}

/* The tensor is a view into its shard, and need not be aligned. */
static tauto_status find_data(tf_checkpoint *c, const TautoPb__BundleEntry *entry, tauto_tensor *stored) {
  TAUTO_TRY(tauto_tf_describe(entry->dtype, entry->shape, stored));
  TAUTO_VALID(entry->size >= 0 && (size_t)entry->size == tauto_tensor_bytes(stored),
              "its size does not suit its shape");
  TAUTO_VALID(entry->shard_id >= 0 && entry->shard_id < c->shard_count, "its shard does not exist");
  if (!entry->size) return TAUTO_OK;
  char ending[40];
  snprintf(ending, sizeof ending, ".data-%05d-of-%05d", entry->shard_id, c->shard_count);
  tauto_bytes *shard = &c->shards[entry->shard_id];
  if (!shard->data) TAUTO_TRY(open_file(c, ending, shard));
  TAUTO_VALID((size_t)entry->offset <= shard->size && (size_t)entry->size <= shard->size - (size_t)entry->offset,
              "%s%s is truncated", c->prefix, ending);
  tauto_bytes data = {shard->data + entry->offset, (size_t)entry->size};
  TAUTO_VALID(tauto_tf_checksum(&c->table, data) == entry->crc32c, "%s%s is damaged: the checksum is wrong", c->prefix,
              ending);
  stored->data = (void *)data.data;
  return TAUTO_OK;
}

/* ---- Parts of tensors ---- */

typedef struct {
  int64_t start[TAUTO_MAX_RANK], size[TAUTO_MAX_RANK];
} box;

/* A negative length stands for the whole axis. */
static bool set_extent(box *part, const tauto_tensor *whole, int axis, int64_t start, int64_t length) {
  part->start[axis] = start;
  part->size[axis] = length < 0 ? whole->dims[axis] : length;
  return start >= 0 && start <= whole->dims[axis] - part->size[axis];
}

static bool parse_part(const char *text, const tauto_tensor *whole, box *part) {
  char *end = (char *)text;
  for (int axis = 0; *text && axis < whole->rank; axis++)
    if (strtoll(end, &end, 10) != whole->dims[axis]) return false;
  for (int axis = 0; axis < whole->rank; axis++) {
    int64_t start = 0, length = -1;
    if (*text && *end++ != (axis ? ':' : ' ')) return false;
    if (*end == '-') {
      end++;
    } else if (*text) {
      start = strtoll(end, &end, 10);
      if (*end++ != ',') return false;
      length = strtoll(end, &end, 10);
    }
    if (!set_extent(part, whole, axis, start, length)) return false;
  }
  return !*end;
}

static bool box_of(const TautoPb__Slice *slice, const tauto_tensor *whole, box *part) {
  bool valid = slice->n_extents == (size_t)whole->rank;
  for (int axis = 0; valid && axis < whole->rank; axis++)
    valid = set_extent(part, whole, axis, slice->extents[axis]->start, slice->extents[axis]->length);
  return valid;
}

/* Returns the number of elements that both have. */
static int64_t intersect(const box *a, const box *b, int rank, box *both) {
  for (int axis = 0; axis < rank; axis++) {
    both->start[axis] = tauto_max(a->start[axis], b->start[axis]);
    both->size[axis] = tauto_min(a->start[axis] + a->size[axis], b->start[axis] + b->size[axis]) - both->start[axis];
    if (both->size[axis] <= 0) return 0;
  }
  return tauto_product(both->size, rank);
}

static size_t offset_in(const box *part, const box *inner, const int64_t *index, int rank) {
  int64_t offset = 0;
  for (int axis = 0; axis < rank; axis++)
    offset = offset * part->size[axis] + inner->start[axis] - part->start[axis] + index[axis];
  return (size_t)offset;
}

static void copy_overlap(const tauto_tensor *from, const box *held, const tauto_tensor *to, const box *wanted) {
  box both;
  int rank = to->rank, outer = rank;
  if (!intersect(held, wanted, rank, &both)) return;
  size_t width = tauto_dtype_size(to->dtype), run = width;
  for (bool full = true; full && outer > 0; run *= (size_t)both.size[outer]) {
    outer--;
    full = both.size[outer] == held->size[outer] && both.size[outer] == wanted->size[outer];
  }
  int64_t index[TAUTO_MAX_RANK] = {0};
  do {
    memcpy((char *)to->data + width * offset_in(wanted, &both, index, rank),
           (const char *)from->data + width * offset_in(held, &both, index, rank), run);
  } while (tauto_next_index(index, both.size, outer));
}

/* Big-endian, behind as many one bits as it has bytes, so that keys sort like the numbers. */
static size_t put_ordered(unsigned char *to, int64_t number) {
  int size = 1;
  while (size < 8 && number >> (7 * size - 1) > 0) size++;
  for (int i = 0; i < size; i++) to[i] = (unsigned char)((uint64_t)number >> 8 * (size - 1 - i));
  to[0] ^= (unsigned char)(0xFF00 >> size);
  return (size_t)size;
}

/* A slice is stored under a zero, the tensor's name, the rank and the extents. */
static tauto_status find_slice(const tf_checkpoint *c, const char *name, const TautoPb__Slice *slice,
                               tauto_protobuf *entry) {
  size_t size = 1 + strlen(name);
  unsigned char *key = tauto_alloc(size + 4 + 16 * slice->n_extents, 1);
  TAUTO_NEED_MEMORY(key);
  memcpy(key + 1, name, size++);
  key[size++] = 1;
  key[size++] = slice->n_extents > 0;
  if (slice->n_extents) key[size++] = (unsigned char)slice->n_extents;
  for (size_t axis = 0; axis < slice->n_extents; axis++) {
    size += put_ordered(key + size, slice->extents[axis]->start);
    size += put_ordered(key + size, slice->extents[axis]->length);
  }
  tauto_status status = find_entry(c, key, size, entry);
  tauto_free(key);
  return status;
}

static tauto_status read_old_slice(const TautoPb__SavedSlices *entry, const box *held, const tauto_tensor *to,
                                   tauto_tensor *stored) {
  TAUTO_VALID(entry->slice && entry->slice->data, "a slice has no data");
  TAUTO_TRY(tauto_tensor_describe(stored, to->dtype, to->rank, held->size));
  return tauto_tf_fill(entry->slice->data, stored);
}

static tauto_status copy_slice(tf_checkpoint *c, const char *name, const TautoPb__Slice *slice, const box *held,
                               const tauto_tensor *to, const box *wanted) {
  tauto_protobuf entry = {0};
  tauto_tensor stored = {0};
  tauto_status status = find_slice(c, name, slice, &entry);
  if (status == TAUTO_OK)
    status = c->is_old ? read_old_slice(entry.message, held, to, &stored) : find_data(c, entry.message, &stored);
  if (status == TAUTO_OK && (stored.dtype != to->dtype || stored.count != tauto_product(held->size, to->rank)))
    status = tauto_fail(TAUTO_BAD_MODEL, "a slice does not suit the whole");
  if (status == TAUTO_OK) copy_overlap(&stored, held, to, wanted);
  tauto_tensor_release(&stored);
  tauto_protobuf_free(&entry);
  return status;
}

/* Slices that do not overlap and have enough elements between them leave none unset. */
static tauto_status assemble(tf_checkpoint *c, const char *name, const TautoPb__BundleEntry *entry,
                             const tauto_tensor *whole, const box *wanted, const tauto_tensor *tensor) {
  TAUTO_REQUIRE(entry->n_slices <= MOST_SLICES, TAUTO_UNSUPPORTED, "it has more than %d slices", MOST_SLICES);
  int64_t covered = 0;
  for (size_t i = 0; i < entry->n_slices; i++) {
    box held, other, both;
    TAUTO_VALID(box_of(entry->slices[i], whole, &held), "a slice lies outside the whole");
    int64_t count = intersect(&held, wanted, whole->rank, &both);
    if (!count) continue;
    for (size_t k = 0; k < i; k++)
      TAUTO_VALID(box_of(entry->slices[k], whole, &other) && !intersect(&held, &other, whole->rank, &both),
                  "its slices overlap");
    TAUTO_TRY(copy_slice(c, name, entry->slices[i], &held, tensor, wanted));
    covered += count;
  }
  TAUTO_VALID(covered == tensor->count, "a slice of it is missing");
  return TAUTO_OK;
}

static tauto_status read_entry(tf_checkpoint *c, const char *name, const TautoPb__BundleEntry *entry, const char *part,
                               tauto_tensor *tensor) {
  tauto_tensor whole = {0};
  box all, wanted;
  TAUTO_TRY(entry->n_slices ? tauto_tf_describe(entry->dtype, entry->shape, &whole) : find_data(c, entry, &whole));
  TAUTO_VALID(parse_part("", &whole, &all) && parse_part(part, &whole, &wanted), "%s has no part \"%s\"",
              tauto_tensor_show(&whole).chars, part);
  TAUTO_TRY(tauto_tensor_new(tensor, whole.dtype, whole.rank, wanted.size));
  if (entry->n_slices)
    TAUTO_TRY(assemble(c, name, entry, &whole, &wanted, tensor));
  else if (whole.data)
    copy_overlap(&whole, &all, tensor, &wanted);
  return tauto_tf_check_booleans(tensor);
}

/* There, every tensor is stored as slices. */
static tauto_status read_old_entry(tf_checkpoint *c, const char *key, const char *part, tauto_tensor *tensor) {
  const TautoPb__SavedTensor *saved = tauto_map_get(&c->old_tensors, key);
  TAUTO_VALID(saved && saved->n_slices, "the checkpoint lacks it");
  TautoPb__BundleEntry entry = {
      .dtype = saved->dtype, .shape = saved->shape, .n_slices = saved->n_slices, .slices = saved->slices};
  return read_entry(c, key, &entry, part, tensor);
}

static tauto_status read_new_entry(tf_checkpoint *c, const char *key, const char *part, tauto_tensor *tensor) {
  tauto_protobuf entry = {0};
  tauto_status status = find_entry(c, key, strlen(key), &entry);
  if (status == TAUTO_OK) status = read_entry(c, key, entry.message, part, tensor);
  tauto_protobuf_free(&entry);
  return status;
}

tauto_status tauto_tf_checkpoint_read(tf_checkpoint *checkpoint, const char *key, const char *part,
                                      tauto_tensor *tensor) {
  TAUTO_TRY(open_index(checkpoint));
  TAUTO_TRY_IN((checkpoint->is_old ? read_old_entry : read_new_entry)(checkpoint, key, part, tensor),
               "saved tensor \"%s\"", key);
  return TAUTO_OK;
}

void tauto_tf_checkpoint_close(tf_checkpoint *checkpoint) {
  for (int i = 0; i < checkpoint->shard_count; i++)
    if (checkpoint->shards[i].data) tauto_file_unmap(checkpoint->shards[i]);
  if (checkpoint->index.data) tauto_file_unmap(checkpoint->index);
  tauto_free(checkpoint->shards);
  tauto_tf_table_free(&checkpoint->table);
  tauto_protobuf_free(&checkpoint->header);
  tauto_map_free(&checkpoint->old_tensors);
}
