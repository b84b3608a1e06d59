/* A hash table from byte strings to pointers. It starts zeroed and keeps its own copies of the keys. */
#pragma once

#include <stdint.h>
#include <string.h>

#include "base/memory.h"

typedef struct tauto_map {
  struct tauto_map_entry *entries;
  size_t count, room;
  tauto_arena keys;
} tauto_map;

uint64_t tauto_hash(uint64_t seed, const void *bytes, size_t size);

/* NULL if the key is absent. */
void *tauto_map_get_bytes(const tauto_map *map, const void *key, size_t size);
/* Adds or replaces; false when memory runs out. */
bool tauto_map_set_bytes(tauto_map *map, const void *key, size_t size, const void *value);
void tauto_map_free(tauto_map *map);

static inline void *tauto_map_get(const tauto_map *map, const char *key) {
  return tauto_map_get_bytes(map, key, strlen(key));
}
static inline bool tauto_map_set(tauto_map *map, const char *key, const void *value) {
  return tauto_map_set_bytes(map, key, strlen(key), value);
}
