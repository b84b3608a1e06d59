/* The file has a superblock of version 0, then an object header of version 1 for each group and dataset, and then the
 * arrays. A group lists its links in its own header, so the file needs no B-trees and no heaps. */
#include "formats/container/hdf5/image.h"

#include "base/assert.h"
#include "base/map.h"

enum { SUPERBLOCK_SIZE = 96, HEADER_PREFIX_SIZE = 16, MESSAGE_PREFIX_SIZE = 8, ALIGNMENT = 8, ADDRESS_SIZE = 8 };
enum { DATASPACE = 1, LINK_INFO = 2, DATATYPE = 3, LINK = 6, LAYOUT = 8, GROUP_INFO = 10 };
/* A header counts its messages in 16 bits, and a group needs two beside its links. */
enum { MOST_LINKS = UINT16_MAX - 2 };
static const uint64_t no_address = UINT64_MAX;

/* A group or a dataset. */
typedef struct object {
  const char *name;
  size_t name_length, link_count;
  const tauto_tensor *tensor; /* NULL for a group */
  struct object *first_child, *last_child, *sibling;
  uint64_t address, data_address;
} object;

/* Without `bytes` it only measures. */
typedef struct {
  unsigned char *bytes;
  size_t at, message_count;
} encoder;

/* ---- Encoding ---- */

static void put_at(const encoder *e, size_t at, uint64_t number, int size) {
  for (int i = 0; e->bytes && i < size; i++) e->bytes[at + (size_t)i] = (unsigned char)(number >> 8 * i);
}

static void put(encoder *e, uint64_t number, int size) {
  put_at(e, e->at, number, size);
  e->at += (size_t)size;
}

static void put_text(encoder *e, const char *text, size_t length) {
  for (size_t i = 0; i < length; i++) put(e, (unsigned char)text[i], 1);
}

/* Returns where the message's data starts, for end_message. */
static size_t begin_message(encoder *e, int type) {
  put(e, (uint64_t)type, MESSAGE_PREFIX_SIZE);
  e->message_count++;
  return e->at;
}

static void end_message(encoder *e, size_t start) {
  enum { SIZE_FIELD = 2 };
  e->at = (e->at + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
  put_at(e, start - MESSAGE_PREFIX_SIZE + SIZE_FIELD, e->at - start, 2);
}

static void put_group(encoder *e, const object *group) {
  size_t start = begin_message(e, LINK_INFO);
  put(e, 0, 2);                     /* version and flags */
  put(e, no_address, ADDRESS_SIZE); /* of a heap of links */
  put(e, no_address, ADDRESS_SIZE); /* of an index of their names */
  end_message(e, start);
  start = begin_message(e, GROUP_INFO);
  put(e, 0, 2); /* version and flags */
  end_message(e, start);
  for (const object *child = group->first_child; child; child = child->sibling) {
    start = begin_message(e, LINK);
    put(e, 1, 1); /* version */
    put(e, 0, 1); /* a hard link, whose name has its length in one byte */
    put(e, child->name_length, 1);
    put_text(e, child->name, child->name_length);
    put(e, child->address, ADDRESS_SIZE);
    end_message(e, start);
  }
}

static void put_float_type(encoder *e, bool wide) {
  enum { VERSION_1_FLOAT = 0x11, LITTLE_ENDIAN_WITH_IMPLIED_ONE = 0x20 };
  uint64_t bits = wide ? 64 : 32, exponent_bits = wide ? 11 : 8, mantissa_bits = bits - 1 - exponent_bits;
  put(e, VERSION_1_FLOAT, 1);
  put(e, LITTLE_ENDIAN_WITH_IMPLIED_ONE, 1);
  put(e, bits - 1, 2); /* where the sign is */
  put(e, bits / 8, 4);
  put(e, 0, 2); /* where the number starts */
  put(e, bits, 2);
  put(e, mantissa_bits, 1); /* where the exponent starts */
  put(e, exponent_bits, 1);
  put(e, 0, 1); /* where the mantissa starts */
  put(e, mantissa_bits, 1);
  put(e, (1U << (exponent_bits - 1)) - 1, 4); /* the exponent's bias */
}

static void put_dataset(encoder *e, const object *dataset) {
  enum { LAYOUT_VERSION = 3, CONTIGUOUS = 1 };
  const tauto_tensor *tensor = dataset->tensor;
  size_t start = begin_message(e, DATASPACE);
  put(e, 1, 1); /* version */
  put(e, (uint64_t)tensor->rank, 1);
  put(e, 0, 6); /* flags and reserved bytes */
  for (int axis = 0; axis < tensor->rank; axis++) put(e, (uint64_t)tensor->dims[axis], ADDRESS_SIZE);
  end_message(e, start);
  start = begin_message(e, DATATYPE);
  put_float_type(e, tensor->dtype == TAUTO_FLOAT64);
  end_message(e, start);
  start = begin_message(e, LAYOUT);
  put(e, LAYOUT_VERSION, 1);
  put(e, CONTIGUOUS, 1);
  put(e, tensor->count ? dataset->data_address : no_address, ADDRESS_SIZE);
  put(e, tauto_tensor_bytes(tensor), ADDRESS_SIZE);
  end_message(e, start);
}

/* Puts the header of an object and of all within it, and notes their addresses. */
static void put_headers(encoder *e, object *o) {
  size_t start = o->address = e->at;
  e->at += HEADER_PREFIX_SIZE;
  e->message_count = 0;
  (o->tensor ? put_dataset : put_group)(e, o);
  put_at(e, start, 1, 2); /* version */
  put_at(e, start + 2, e->message_count, 2);
  put_at(e, start + 4, 1, 4); /* the links that lead here */
  put_at(e, start + 8, e->at - start - HEADER_PREFIX_SIZE, 4);
  for (object *child = o->first_child; child; child = child->sibling) put_headers(e, child);
}

static void put_superblock(encoder *e, uint64_t file_size) {
  enum { USUAL_LEAF_NODE_K = 4, USUAL_INTERNAL_NODE_K = 16 };
  static const char signature[] = "\211HDF\r\n\032\n";
  put_text(e, signature, strlen(signature));
  put(e, 0, 5);            /* the versions of its parts */
  put(e, ADDRESS_SIZE, 1); /* of an offset */
  put(e, ADDRESS_SIZE, 2); /* of a length */
  put(e, USUAL_LEAF_NODE_K, 2);
  put(e, USUAL_INTERNAL_NODE_K, 2);
  put(e, 0, 4);                     /* flags */
  put(e, 0, ADDRESS_SIZE);          /* the base address */
  put(e, no_address, ADDRESS_SIZE); /* of a list of free space */
  put(e, file_size, ADDRESS_SIZE);
  put(e, no_address, ADDRESS_SIZE);      /* of a driver's block */
  put(e, 0, ADDRESS_SIZE);               /* the root has no name */
  put(e, SUPERBLOCK_SIZE, ADDRESS_SIZE); /* its header comes next, and nothing of it is cached here */
  e->at = SUPERBLOCK_SIZE;
}

/* ---- The tree ---- */

/* Gives the object at the end of `path`, and makes it and its groups where they are new. */
static tauto_status find_or_add(object *root, const char *path, tauto_map *by_path, tauto_arena *arena,
                                object **found) {
  object *group = root;
  for (const char *name = path, *end = path; *end; name = end + 1, group = *found) {
    end = name + strcspn(name, "/");
    if ((*found = tauto_map_get_bytes(by_path, path, (size_t)(end - path)))) continue;
    TAUTO_ASSERT(end > name && end - name <= UINT8_MAX);
    TAUTO_REQUIRE(++group->link_count <= MOST_LINKS, TAUTO_UNSUPPORTED,
                  "a group of an HDF5 file would have more than the limit of %d members", MOST_LINKS);
    object made = {.name = name, .name_length = (size_t)(end - name)};
    TAUTO_NEED_MEMORY(*found = tauto_arena_copy(arena, &made, 1, sizeof made));
    TAUTO_NEED_MEMORY(tauto_map_set_bytes(by_path, path, (size_t)(end - path), *found));
    *(group->last_child ? &group->last_child->sibling : &group->first_child) = *found;
    group->last_child = *found;
  }
  return TAUTO_OK;
}

static tauto_status build_tree(object *root, const tauto_hdf5_dataset *datasets, size_t count, tauto_arena *arena,
                               object **leaves) {
  tauto_map by_path = {0};
  tauto_status status = TAUTO_OK;
  for (size_t i = 0; i < count && status == TAUTO_OK; i++) {
    status = find_or_add(root, datasets[i].path, &by_path, arena, &leaves[i]);
    if (status == TAUTO_OK) leaves[i]->tensor = datasets[i].tensor;
  }
  tauto_map_free(&by_path);
  return status;
}

tauto_status tauto_hdf5_lay_out(const tauto_hdf5_dataset *datasets, size_t count, tauto_arena *arena,
                                tauto_hdf5_image *image) {
  object root = {0}, **leaves = tauto_arena_alloc(arena, count, sizeof(object *));
  *image =
      (tauto_hdf5_image){.pieces = tauto_arena_alloc(arena, 1 + count, sizeof(tauto_bytes)), .piece_count = 1 + count};
  TAUTO_NEED_MEMORY(leaves && image->pieces);
  TAUTO_TRY(build_tree(&root, datasets, count, arena, leaves));
  encoder measured = {.at = SUPERBLOCK_SIZE};
  put_headers(&measured, &root);
  uint64_t end = measured.at;
  for (size_t i = 0; i < count; i++) {
    leaves[i]->data_address = end;
    image->pieces[1 + i] = tauto_tensor_memory(datasets[i].tensor);
    end += image->pieces[1 + i].size;
  }
  encoder e = {.bytes = tauto_arena_alloc(arena, measured.at, 1)};
  TAUTO_NEED_MEMORY(e.bytes);
  put_superblock(&e, end);
  put_headers(&e, &root);
  image->pieces[0] = (tauto_bytes){.data = e.bytes, .size = e.at};
  return TAUTO_OK;
}
