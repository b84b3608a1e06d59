/* Reading files, and writing them so that they appear whole or not at all. Messages leave the path to the caller. */
#pragma once

#include <stdio.h>

#include "base/error.h"
#include "base/map.h"
#include "base/memory.h"

typedef struct tauto_bytes {
  const unsigned char *data;
  size_t size;
} tauto_bytes;

bool tauto_bytes_start_with(tauto_bytes bytes, const char *magic);

#define TAUTO_LFS_POINTER "version https://git-lfs"
#define TAUTO_LFS_ADVICE "only a Git LFS pointer: fetch the real one with git lfs pull"

/* Refuses what cannot be meant: a folder, a device, an empty file or such a pointer. */
tauto_status tauto_file_map(const char *path, tauto_bytes *bytes);
void tauto_file_unmap(tauto_bytes bytes);

/* The files that a thread has mapped, each once. Starts zeroed. */
typedef struct tauto_file_log {
  TAUTO_LIST(const char *) paths;
  tauto_map seen;
  tauto_arena arena;
} tauto_file_log;

/* NULL ends the logging. */
void tauto_file_log_to(tauto_file_log *log);
void tauto_file_log_free(tauto_file_log *log);

/* Hands a mapping over to a blob, whose own bytes are the tauto_bytes. If that fails, the file is unmapped. */
tauto_blob *tauto_file_share(tauto_bytes bytes);
/* Frees the memory behind a part of a mapped file, which gives it back on demand. */
void tauto_file_page_out(tauto_bytes part);
/* The same if `blob`, which may be NULL, holds a mapping. */
void tauto_file_evict(const tauto_blob *blob, tauto_bytes part);

/* A new hidden name in the folder of `path`. `temporary` has room for PATH_MAX bytes. */
void tauto_name_beside(const char *path, char *temporary);

/* Calls `write` on a temporary file beside `path`, and renames that into place only if all went well. */
typedef tauto_status tauto_file_writer(FILE *file, const void *context);
tauto_status tauto_file_replace(const char *path, tauto_file_writer *write, const void *context);
/* The same, with a look at the finished file before it is renamed. For a device `written` is NULL. */
typedef tauto_status tauto_file_checker(const char *written, const void *context);
tauto_status tauto_file_replace_checked(const char *path, tauto_file_writer *write, tauto_file_checker *check,
                                        const void *context);
