#include "formats/tensorflow/table.h"

#include "formats/container/protobuf.h"
#include "ops/op.h"

enum { FOOTER = 48, TRAILER = 5, LONGEST_KEY = 4096, STRIDE = 8 };

static uint32_t word_at(const unsigned char *bytes) {
  uint32_t word;
  memcpy(&word, bytes, sizeof word);
  return word;
}

/* remainders[k][x] is what the byte x leaves after k more bytes. */
static void fill_remainders(uint32_t (*remainders)[256]) {
  for (uint32_t byte = 0; byte < 256; byte++) {
    uint32_t crc = byte;
    for (int bit = 1; bit <= 8 * STRIDE; bit++) {
      crc = crc >> 1 ^ (crc & 1 ? 0x82F63B78U : 0);
      if (bit % 8 == 0) remainders[bit / 8 - 1][byte] = crc;
    }
  }
}

uint32_t tauto_tf_checksum(const tf_table *table, tauto_bytes bytes) {
  uint32_t crc = ~0U;
  size_t at = 0;
  for (; at + STRIDE <= bytes.size; at += STRIDE) {
    uint32_t low = crc ^ word_at(bytes.data + at), high = word_at(bytes.data + at + 4);
    crc = 0;
#pragma GCC unroll 4
    for (int k = 0; k < 4; k++)
      crc ^= table->remainders[7 - k][low >> 8 * k & 255] ^ table->remainders[3 - k][high >> 8 * k & 255];
  }
  for (; at < bytes.size; at++) crc = crc >> 8 ^ table->remainders[0][(crc ^ bytes.data[at]) & 255];
  crc = ~crc;
  return (crc >> 15 | crc << 17) + 0xA282EAD8U;
}

/* Each key shares its first bytes with the one before. */
typedef struct {
  tauto_bytes rest, value;
  size_t key_size;
  unsigned char key[LONGEST_KEY];
} cursor;

/* Blocks come in order, from `*start` on, so that none is read twice. */
static tauto_status open_block(const tf_table *table, tauto_bytes file, tauto_bytes handle, uint64_t *start,
                               cursor *c) {
  uint64_t offset, size;
  TAUTO_VALID(tauto_protobuf_varint(&handle, &offset) && tauto_protobuf_varint(&handle, &size) && offset >= *start &&
                  offset <= file.size - FOOTER && size <= file.size - FOOTER - offset && size >= 4,
              "the file is damaged: a block is out of place");
  const unsigned char *block = file.data + offset;
  *start = offset + size + TRAILER;
  TAUTO_VALID(tauto_tf_checksum(table, (tauto_bytes){block, size + 1}) == word_at(block + size + 1),
              "the file is damaged: a block's checksum is wrong");
  TAUTO_REQUIRE(block[size] == 0, TAUTO_UNSUPPORTED, "compressed blocks are not supported");
  uint64_t restarts = 4 * ((uint64_t)word_at(block + size - 4) + 1);
  TAUTO_VALID(restarts <= size, "the file is damaged: a block is too short");
  c->rest = (tauto_bytes){block, size - restarts};
  c->key_size = 0;
  return TAUTO_OK;
}

static tauto_status advance(cursor *c) {
  uint64_t shared, own, size;
  TAUTO_VALID(tauto_protobuf_varint(&c->rest, &shared) && tauto_protobuf_varint(&c->rest, &own) &&
                  tauto_protobuf_varint(&c->rest, &size) && shared <= c->key_size && own <= c->rest.size &&
                  size <= c->rest.size - own && shared + own <= LONGEST_KEY,
              "the file is damaged: an entry is malformed");
  memcpy(c->key + shared, c->rest.data, own);
  c->key_size = shared + own;
  c->value = (tauto_bytes){c->rest.data + own, size};
  c->rest = (tauto_bytes){c->value.data + size, c->rest.size - own - size};
  return TAUTO_OK;
}

static tauto_status read_entries(tf_table *table, cursor *c) {
  while (c->rest.size) {
    TAUTO_TRY(advance(c));
    tauto_bytes *value = tauto_arena_copy(&table->arena, &c->value, 1, sizeof *value);
    TAUTO_NEED_MEMORY(value && tauto_map_set_bytes(&table->values, c->key, c->key_size, value));
  }
  return TAUTO_OK;
}

bool tauto_tf_is_table(tauto_bytes file) {
  return file.size >= FOOTER && memcmp(file.data + file.size - 8, "\x57\xFB\x80\x8B\x24\x75\x47\xDB", 8) == 0;
}

tauto_status tauto_tf_table_read(tf_table *table, tauto_bytes file) {
  TAUTO_VALID(tauto_tf_is_table(file), "the file is truncated, or is not the index of a checkpoint");
  TAUTO_NEED_MEMORY(table->remainders = tauto_arena_alloc(&table->arena, STRIDE, sizeof *table->remainders));
  fill_remainders(table->remainders);
  tauto_bytes footer = {file.data + file.size - FOOTER, FOOTER};
  uint64_t skipped, start = 0;
  for (int i = 0; i < 2; i++) TAUTO_VALID(tauto_protobuf_varint(&footer, &skipped), "the file's footer is damaged");
  cursor blocks, entries;
  TAUTO_TRY(open_block(table, file, footer, &(uint64_t){0}, &blocks));
  while (blocks.rest.size) {
    TAUTO_TRY(advance(&blocks));
    TAUTO_TRY(open_block(table, file, blocks.value, &start, &entries));
    TAUTO_TRY(read_entries(table, &entries));
  }
  return TAUTO_OK;
}

void tauto_tf_table_free(tf_table *table) {
  tauto_map_free(&table->values);
  tauto_arena_free(&table->arena);
}
