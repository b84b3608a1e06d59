#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

bool tauto_bytes_start_with(tauto_bytes bytes, const char *magic) {
  return bytes.size >= strlen(magic) && memcmp(bytes.data, magic, strlen(magic)) == 0;
}

static tauto_status system_error(const char *action) {
  return tauto_fail(TAUTO_IO_ERROR, "cannot %s: %s", action, strerror(errno));
}

static tauto_status map_descriptor(int descriptor, tauto_bytes *bytes) {
  struct stat about;
  if (fstat(descriptor, &about) != 0) return system_error("read");
  TAUTO_REQUIRE(!S_ISDIR(about.st_mode), TAUTO_IO_ERROR, "is a folder, not a file");
  TAUTO_REQUIRE(S_ISREG(about.st_mode), TAUTO_IO_ERROR, "is not a regular file");
  TAUTO_REQUIRE(about.st_size > 0, TAUTO_IO_ERROR, "the file is empty");
  void *data = mmap(NULL, (size_t)about.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  if (data == MAP_FAILED) return system_error("read");
  tauto_bytes mapped = {data, (size_t)about.st_size};
  if (tauto_bytes_start_with(mapped, TAUTO_LFS_POINTER)) {
    tauto_file_unmap(mapped);
    return tauto_fail(TAUTO_IO_ERROR, "the file is " TAUTO_LFS_ADVICE);
  }
  *bytes = mapped;
  return TAUTO_OK;
}

static _Thread_local tauto_file_log *file_log;

void tauto_file_log_to(tauto_file_log *log) { file_log = log; }

static tauto_status log_file(const char *path) {
  if (!file_log || tauto_map_get(&file_log->seen, path)) return TAUTO_OK;
  char *copy = tauto_arena_string(&file_log->arena, path);
  TAUTO_NEED_MEMORY(copy && tauto_map_set(&file_log->seen, copy, copy) && TAUTO_PUSH(file_log->paths, copy));
  return TAUTO_OK;
}

void tauto_file_log_free(tauto_file_log *log) {
  tauto_free(log->paths.items);
  tauto_map_free(&log->seen);
  tauto_arena_free(&log->arena);
}

tauto_status tauto_file_map(const char *path, tauto_bytes *bytes) {
  int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* opening a pipe must not wait */
  if (descriptor < 0) return system_error("open");
  tauto_status status = log_file(path);
  if (status == TAUTO_OK) status = map_descriptor(descriptor, bytes);
  close(descriptor);
  return status;
}

void tauto_file_unmap(tauto_bytes bytes) { munmap((void *)bytes.data, bytes.size); }

static void unmap_shared(tauto_blob *blob) { tauto_file_unmap(*(const tauto_bytes *)tauto_blob_data(blob)); }

tauto_blob *tauto_file_share(tauto_bytes bytes) {
  tauto_blob *blob = tauto_blob_new(sizeof bytes);
  if (!blob) {
    tauto_file_unmap(bytes);
    return NULL;
  }
  *(tauto_bytes *)tauto_blob_data(blob) = bytes;
  blob->finish = unmap_shared;
  return blob;
}

void tauto_file_page_out(tauto_bytes part) {
  size_t before = (uintptr_t)part.data % (size_t)sysconf(_SC_PAGESIZE);
  madvise((void *)(part.data - before), part.size + before, MADV_DONTNEED);
}

void tauto_file_evict(const tauto_blob *blob, tauto_bytes part) {
  if (blob && blob->finish == unmap_shared) tauto_file_page_out(part);
}

void tauto_name_beside(const char *path, char *temporary) {
  static atomic_uint serial;
  const char *slash = strrchr(path, '/');
  int folder = slash ? (int)(slash + 1 - path) : 0;
  snprintf(temporary, PATH_MAX, "%.*s.tauto-%ld-%u.tmp", folder, path, (long)getpid(), atomic_fetch_add(&serial, 1));
}

static FILE *create_beside(const char *path, char temporary[PATH_MAX]) {
  FILE *file = NULL;
  do {
    tauto_name_beside(path, temporary);
    file = fopen(temporary, "wxe");
  } while (!file && errno == EEXIST);
  return file;
}

static tauto_status write_and_close(FILE *file, bool durable, tauto_file_writer *write, const void *context) {
  tauto_status status = write(file, context);
  if (status == TAUTO_OK && (ferror(file) || fflush(file) != 0 || (durable && fsync(fileno(file)) != 0)))
    status = system_error("write");
  if (fclose(file) != 0 && status == TAUTO_OK) status = system_error("write");
  return status;
}

tauto_status tauto_file_replace(const char *path, tauto_file_writer *write, const void *context) {
  return tauto_file_replace_checked(path, write, NULL, context);
}

tauto_status tauto_file_replace_checked(const char *path, tauto_file_writer *write, tauto_file_checker *check,
                                        const void *context) {
  char target[PATH_MAX], temporary[PATH_MAX];
  struct stat old;
  bool exists = stat(path, &old) == 0;
  if (exists && !S_ISREG(old.st_mode)) { /* a device such as /dev/null must be written to, never replaced */
    if (check) TAUTO_TRY(check(NULL, context));
    FILE *device = fopen(path, "we");
    return device ? write_and_close(device, false, write, context) : system_error("write");
  }
  if (exists && realpath(path, target)) path = target; /* a link keeps pointing at the result */
  TAUTO_REQUIRE(strlen(path) < PATH_MAX - 64, TAUTO_IO_ERROR, "cannot write: the path is too long");
  FILE *file = create_beside(path, temporary);
  if (!file) return system_error("write");
  if (exists) fchmod(fileno(file), old.st_mode & ACCESSPERMS);
  /* Only a file that takes another's place is synced: a power cut could otherwise lose both. */
  tauto_status status = write_and_close(file, exists, write, context);
  if (status == TAUTO_OK && check) status = check(temporary, context);
  if (status == TAUTO_OK && rename(temporary, path) != 0) status = system_error("write");
  if (status != TAUTO_OK) unlink(temporary);
  return status;
}
