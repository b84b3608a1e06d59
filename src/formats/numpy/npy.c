#include "formats/numpy/npy.h"

#include <inttypes.h>
#include <string.h>

#include "graph/type.h"

static const char magic[] = "\x93NUMPY";
enum { VERSION_AT = 6, LENGTH_AT = 8, HEADER_ALIGNMENT = 64 };

static const struct {
  const char *code;
  tauto_dtype dtype;
} codes[] = {
    {"f2", TAUTO_FLOAT16},   {"f4", TAUTO_FLOAT32},     {"f8", TAUTO_FLOAT64},  {"i1", TAUTO_INT8},
    {"i2", TAUTO_INT16},     {"i4", TAUTO_INT32},       {"i8", TAUTO_INT64},    {"u1", TAUTO_UINT8},
    {"u2", TAUTO_UINT16},    {"u4", TAUTO_UINT32},      {"u8", TAUTO_UINT64},   {"b1", TAUTO_BOOL},
    {"c8", TAUTO_COMPLEX64}, {"c16", TAUTO_COMPLEX128}, {"V2", TAUTO_BFLOAT16}, /* as NumPy saves that of ml_dtypes */
};

typedef struct {
  tauto_dtype dtype;
  bool big_endian, fortran;
  int rank;
  int64_t dims[TAUTO_MAX_RANK];
} description;

typedef struct {
  const unsigned char *at, *end;
} scanner;

#define WELL_FORMED(condition) TAUTO_REQUIRE(condition, TAUTO_BAD_INPUT, "the array's header is damaged")

bool tauto_npy_claims(tauto_bytes bytes) { return tauto_bytes_start_with(bytes, magic); }

static void skip_spaces(scanner *s) {
  while (s->at < s->end && (*s->at == ' ' || (*s->at >= '\t' && *s->at <= '\r'))) s->at++;
}

static bool take(scanner *s, const char *token) {
  skip_spaces(s);
  if (!tauto_bytes_start_with((tauto_bytes){.data = s->at, .size = (size_t)(s->end - s->at)}, token)) return false;
  s->at += strlen(token);
  return true;
}

static bool take_string(scanner *s, char *string, size_t room) {
  if (!take(s, "'") && !take(s, "\"")) return false;
  const unsigned char *close = memchr(s->at, s->at[-1], tauto_min_size((size_t)(s->end - s->at), room));
  if (!close) return false;
  snprintf(string, room, "%.*s", (int)(close - s->at), (const char *)s->at);
  s->at = close + 1;
  return true;
}

static bool take_size(scanner *s, int64_t *size) {
  skip_spaces(s);
  const unsigned char *start = s->at;
  for (*size = 0; s->at < s->end && *s->at >= '0' && *s->at <= '9'; s->at++)
    if (!tauto_mul(*size, 10, size) || !tauto_add(*size, *s->at - '0', size)) return false;
  if (s->at == start) return false;
  take(s, "L"); /* Python 2's long integers */
  return true;
}

static tauto_status parse_type(scanner *s, description *array) {
  char descr[32];
  TAUTO_REQUIRE(!take(s, "["), TAUTO_UNSUPPORTED, "structured arrays are not supported");
  WELL_FORMED(take_string(s, descr, sizeof descr));
  const char *code = descr + (descr[0] && strchr("<>|=", descr[0]));
  TAUTO_REQUIRE(code[0] != 'O', TAUTO_UNSUPPORTED, "the array holds Python objects, which tauto never unpickles");
  for (size_t i = 0; i < TAUTO_COUNT(codes); i++)
    if (strcmp(codes[i].code, code) == 0) array->dtype = codes[i].dtype;
  TAUTO_REQUIRE(array->dtype, TAUTO_UNSUPPORTED, "the element type '%s' is not supported", descr);
  array->big_endian = descr[0] == '>';
  return TAUTO_OK;
}

static tauto_status parse_order(scanner *s, description *array) {
  array->fortran = take(s, "True");
  WELL_FORMED(array->fortran || take(s, "False"));
  return TAUTO_OK;
}

static tauto_status parse_shape(scanner *s, description *array) {
  WELL_FORMED(take(s, "("));
  for (bool more = true; !take(s, ")"); more = take(s, ",")) {
    TAUTO_REQUIRE(array->rank < TAUTO_MAX_RANK, TAUTO_UNSUPPORTED, "the array has more than %d axes", TAUTO_MAX_RANK);
    WELL_FORMED(more && take_size(s, &array->dims[array->rank++]));
  }
  return TAUTO_OK;
}

static tauto_status parse_dictionary(scanner s, description *array) {
  static const char *const keys[] = {"descr", "fortran_order", "shape", NULL};
  static tauto_status (*const parsers[])(scanner *, description *) = {parse_type, parse_order, parse_shape};
  unsigned missing = (1U << TAUTO_COUNT(parsers)) - 1;
  WELL_FORMED(take(&s, "{"));
  for (bool more = true; !take(&s, "}"); more = take(&s, ",")) {
    char key[32];
    WELL_FORMED(more && take_string(&s, key, sizeof key) && take(&s, ":"));
    int field = tauto_word_index(keys, key);
    WELL_FORMED(field >= 0 && missing >> field & 1);
    missing &= ~(1U << field);
    TAUTO_TRY(parsers[field](&s, array));
  }
  skip_spaces(&s);
  WELL_FORMED(!missing && s.at == s.end);
  return TAUTO_OK;
}

static tauto_status parse_header(tauto_bytes bytes, description *array, tauto_bytes *elements) {
  TAUTO_REQUIRE(tauto_npy_claims(bytes), TAUTO_BAD_INPUT, "is not a NumPy array");
  TAUTO_REQUIRE(bytes.size >= LENGTH_AT + 4, TAUTO_BAD_INPUT, "the array's header is truncated");
  int major = bytes.data[VERSION_AT], minor = bytes.data[VERSION_AT + 1];
  TAUTO_REQUIRE(major >= 1 && major <= 3 && minor == 0, TAUTO_UNSUPPORTED,
                "version %d.%d of the .npy format is not supported", major, minor);
  size_t length = 0, start = LENGTH_AT + (major == 1 ? 2 : 4);
  memcpy(&length, bytes.data + LENGTH_AT, start - LENGTH_AT);
  TAUTO_REQUIRE(length <= bytes.size - start, TAUTO_BAD_INPUT, "the array's header is truncated");
  *elements = (tauto_bytes){.data = bytes.data + start + length, .size = bytes.size - start - length};
  return parse_dictionary((scanner){.at = bytes.data + start, .end = elements->data}, array);
}

static void copy_from_fortran_order(const tauto_tensor *tensor, const unsigned char *from) {
  size_t size = tauto_dtype_size(tensor->dtype);
  int last = tensor->rank - 1;
  int64_t index[TAUTO_MAX_RANK] = {0}, strides[TAUTO_MAX_RANK];
  for (int axis = 0; axis <= last; axis++) strides[axis] = tauto_product(tensor->dims, axis) * (int64_t)size;
  unsigned char *to = tensor->data;
  do {
    const unsigned char *row = from + tauto_offset_of(index, strides, last);
    for (int64_t i = 0; i < tensor->dims[last]; i++, to += size) memcpy(to, row + i * strides[last], size);
  } while (tauto_next_index(index, tensor->dims, last));
}

static void swap_bytes(const tauto_tensor *tensor) {
  bool pairs = tensor->dtype == TAUTO_COMPLEX64 || tensor->dtype == TAUTO_COMPLEX128;
  size_t size = tauto_dtype_size(tensor->dtype) / (pairs ? 2 : 1);
  unsigned char *number = tensor->data, *end = number + tauto_tensor_bytes(tensor);
  for (; number < end; number += size) {
    for (size_t i = 0; i < size / 2; i++) {
      unsigned char byte = number[i];
      number[i] = number[size - 1 - i];
      number[size - 1 - i] = byte;
    }
  }
}

/* `head` is the start of a file of `size` bytes. */
static tauto_status describe(tauto_bytes head, size_t size, description *array, tauto_tensor *tensor, size_t *start) {
  tauto_bytes elements;
  TAUTO_TRY(parse_header(head, array, &elements));
  if (tauto_tensor_describe(tensor, array->dtype, array->rank, array->dims) != TAUTO_OK) return TAUTO_BAD_INPUT;
  *start = (size_t)(elements.data - head.data);
  size_t held = size - *start, needed = tauto_tensor_bytes(tensor);
  TAUTO_REQUIRE(held == needed, TAUTO_BAD_INPUT, "the array %s: it holds %zu bytes, but %s needs %zu",
                held < needed ? "is truncated" : "is followed by more data", held, tauto_tensor_show(tensor).chars,
                needed);
  return TAUTO_OK;
}

tauto_status tauto_npy_locate(tauto_bytes head, size_t size, tauto_tensor *tensor, size_t *start) {
  description array = {0};
  TAUTO_TRY(describe(head, size, &array, tensor, start));
  if (array.big_endian || array.fortran) *start = 0;
  return TAUTO_OK;
}

tauto_status tauto_npy_read(tauto_bytes bytes, tauto_blob *blob, tauto_tensor *tensor) {
  description array = {0};
  size_t start;
  TAUTO_TRY(describe(bytes, bytes.size, &array, tensor, &start));
  tauto_bytes elements = {.data = bytes.data + start, .size = bytes.size - start};
  bool transposed = array.fortran && tensor->rank > 1 && tensor->count > 0;
  if (blob && !transposed && !array.big_endian && (uintptr_t)elements.data % tauto_dtype_size(array.dtype) == 0) {
    tensor->blob = tauto_blob_retain(blob);
    tensor->data = (void *)elements.data;
    return TAUTO_OK;
  }
  TAUTO_TRY(tauto_tensor_allocate(tensor));
  if (transposed)
    copy_from_fortran_order(tensor, elements.data);
  else
    memcpy(tensor->data, elements.data, elements.size);
  if (array.big_endian) swap_bytes(tensor);
  return TAUTO_OK;
}

tauto_status tauto_npy_header_of(const tauto_tensor *tensor, tauto_npy_header *header) {
  size_t row = 0;
  while (row < TAUTO_COUNT(codes) && codes[row].dtype != tensor->dtype) row++;
  TAUTO_REQUIRE(row < TAUTO_COUNT(codes), TAUTO_UNSUPPORTED, "NumPy's files cannot hold %s",
                tauto_dtype_name(tensor->dtype));
  /* The sizes multiply to at most 2^48, so the text is short. */
  char *text = header->chars + LENGTH_AT + 2, *at = text;
  at += sprintf(at, "{'descr': '%c%s', 'fortran_order': False, 'shape': (",
                tauto_dtype_size(tensor->dtype) == 1 ? '|' : '<', codes[row].code);
  for (int axis = 0; axis < tensor->rank; axis++) at += sprintf(at, "%s%" PRId64, axis ? ", " : "", tensor->dims[axis]);
  at += sprintf(at, "%s), }", tensor->rank == 1 ? "," : "");
  header->size = tauto_round_up((size_t)(at + 1 - header->chars), HEADER_ALIGNMENT);
  char *end = header->chars + header->size;
  memset(at, ' ', (size_t)(end - at));
  end[-1] = '\n';
  memcpy(header->chars, magic, VERSION_AT);
  memcpy(header->chars + VERSION_AT, (uint16_t[]){1, (uint16_t)(end - text)}, 4);
  return TAUTO_OK;
}
