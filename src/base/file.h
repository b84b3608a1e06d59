/* Reading files, and writing them so that they appear whole or not at all. Messages leave the path to the caller. */
#pragma once

#include <stdio.h>

#include "base/error.h"

typedef struct tauto_bytes {
  const unsigned char *data;
  size_t size;
} tauto_bytes;

bool tauto_bytes_start_with(tauto_bytes bytes, const char *magic);

tauto_status tauto_file_map(const char *path, tauto_bytes *bytes);
void tauto_file_unmap(tauto_bytes bytes);

/* Calls `write` on a temporary file beside `path`, and renames that into place only if all went well. */
typedef tauto_status tauto_file_writer(FILE *file, const void *context);
tauto_status tauto_file_replace(const char *path, tauto_file_writer *write, const void *context);
