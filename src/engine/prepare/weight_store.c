#include "engine/prepare/weight_store.h"

void *tauto_weight_store_allocate(tauto_weight_store *store, size_t bytes) {
  if (!TAUTO_PUSH(store->blobs, NULL)) return NULL;
  tauto_blob *blob = store->blobs.items[store->blobs.count - 1] = tauto_blob_new(bytes);
  return blob ? tauto_blob_data(blob) : NULL;
}

void tauto_weight_store_free(tauto_weight_store *store) {
  for (size_t i = 0; i < store->blobs.count; i++) tauto_blob_release(store->blobs.items[i]);
  tauto_free(store->blobs.items);
  tauto_arena_free(&store->descriptions);
}
