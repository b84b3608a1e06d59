#include "formats/tflite/write/serialize/file.h"

int64_t tauto_lite_code_index(lite_file *file, int code, int version) {
  size_t at = 0;
  while (at < file->codes.count && file->codes.items[at].code != code) at++;
  if (at == file->codes.count)
    file->flat.failed |= !TAUTO_PUSH(file->codes, ((lite_operator_code){.code = code, .version = version}));
  else if (version > file->codes.items[at].version)
    file->codes.items[at].version = version;
  return (int64_t)at;
}

size_t tauto_lite_reserve_subgraph(lite_file *file) {
  size_t position = file->subgraphs.count;
  tauto_lite_append(file, &file->subgraphs, 0);
  return position;
}

void tauto_lite_append(lite_file *file, lite_tables *list, tauto_flat_ref table) {
  file->flat.failed |= !TAUTO_PUSH(*list, table);
}

void *tauto_lite_allocate(lite_file *file, size_t count, size_t size) {
  void *memory = tauto_arena_alloc(&file->arena, count + 1, size);
  file->flat.failed |= !memory;
  return memory;
}

void tauto_lite_file_free(lite_file *file) {
  tauto_flat_builder_free(&file->flat);
  tauto_arena_free(&file->arena);
  tauto_free(file->codes.items);
  tauto_free(file->subgraphs.items);
}
