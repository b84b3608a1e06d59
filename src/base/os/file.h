/* Reading files, and writing them so that they appear whole or not at all. Messages leave the path to the caller. */
#pragma once

#include <stdio.h>

#include "base/error.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/os/path.h"

typedef struct tauto_bytes {
  const unsigned char *data;
  size_t size;
} tauto_bytes;

bool tauto_bytes_start_with(tauto_bytes bytes, const char *magic);

#define TAUTO_LFS_POINTER "version https://git-lfs"
#define TAUTO_LFS_ADVICE "only a Git LFS pointer: fetch the real one with git lfs pull"

/* Refuses what cannot be meant: a folder, a device, an empty file or such a pointer. The file may change meanwhile, so
 * what is read from it needs a log and its check. */
tauto_status tauto_file_map(const char *path, tauto_bytes *bytes);
void tauto_file_unmap(tauto_bytes bytes);

/* The files that a thread has mapped, each once. Starts zeroed. */
typedef struct tauto_file_log {
  TAUTO_LIST(const char *) paths;
  TAUTO_LIST(tauto_blob *) shared; /* the mappings that tensors may still lie in */
  bool changed;                    /* one of the others, before it was unmapped */
  tauto_map seen;
  tauto_arena arena;
} tauto_file_log;

/* NULL ends the logging. */
void tauto_file_log_to(tauto_file_log *log);
/* Fails if what was read from the files, or still lies in them, may be wrong because they have changed. */
tauto_status tauto_file_log_check(const tauto_file_log *log);
void tauto_file_log_free(tauto_file_log *log);

/* Hands a mapping over to a blob, whose own bytes are the tauto_bytes. If that fails, the file is unmapped. */
tauto_blob *tauto_file_share(tauto_bytes bytes);
/* Whether `blob`, which may be NULL, holds a mapping. */
bool tauto_file_is_shared(const tauto_blob *blob);
/* Frees the memory behind a part of a mapped file, which gives it back on demand. Other bytes are left alone. */
void tauto_file_page_out(tauto_bytes part);
/* The same if `blob` holds a mapping. */
void tauto_file_evict(const tauto_blob *blob, tauto_bytes part);

/* Calls `write` on a temporary file beside `path`, and moves that into place only if all went well. Until then the
 * file has no name, where the system allows, so that even a kill leaves nothing. */
typedef tauto_status tauto_file_writer(FILE *file, void *context);
tauto_status tauto_file_replace(const char *path, tauto_file_writer *write, void *context);
/* The same, with a look at the finished file first. Only this thread's tauto_file_map can open `written`. */
typedef tauto_status tauto_file_checker(const char *written, void *context);
tauto_status tauto_file_replace_checked(const char *path, tauto_file_writer *write, tauto_file_checker *check,
                                        void *context);
