#include "base/os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/os/draft.h"
#include "base/os/mapping.h"

/* A file that is being written, and the name by which it is read back. */
typedef struct {
  const char *name;
  int descriptor;
} unfinished_file;

static _Thread_local unfinished_file being_checked;
static _Thread_local tauto_file_log *file_log;

bool tauto_bytes_start_with(tauto_bytes bytes, const char *magic) {
  return bytes.size >= strlen(magic) && memcmp(bytes.data, magic, strlen(magic)) == 0;
}

static tauto_status system_error(const char *action) {
  return tauto_fail(TAUTO_IO_ERROR, "cannot %s: %s", action, strerror(errno));
}

static tauto_status map_descriptor(int descriptor, const char *path, tauto_bytes *bytes) {
  struct stat about;
  if (fstat(descriptor, &about) != 0) return system_error("read");
  TAUTO_REQUIRE(!S_ISDIR(about.st_mode), TAUTO_IO_ERROR, "is a folder, not a file");
  TAUTO_REQUIRE(S_ISREG(about.st_mode), TAUTO_IO_ERROR, "is not a regular file");
  TAUTO_REQUIRE(about.st_size > 0, TAUTO_IO_ERROR, "the file is empty");
  const void *data = tauto_mapping_open(descriptor, &about, path);
  if (!data) return errno == ENOMEM ? tauto_no_memory() : system_error("read");
  tauto_bytes mapped = {.data = data, .size = (size_t)about.st_size};
  if (tauto_bytes_start_with(mapped, TAUTO_LFS_POINTER)) {
    tauto_file_unmap(mapped);
    return tauto_fail(TAUTO_IO_ERROR, "the file is " TAUTO_LFS_ADVICE);
  }
  *bytes = mapped;
  return TAUTO_OK;
}

void tauto_file_log_to(tauto_file_log *log) { file_log = log; }

static tauto_status log_file(const char *path) {
  if (!file_log || tauto_map_get(&file_log->seen, path)) return TAUTO_OK;
  char *copy = tauto_arena_string(&file_log->arena, path);
  TAUTO_NEED_MEMORY(copy && tauto_map_set(&file_log->seen, copy, copy) && TAUTO_PUSH(file_log->paths, copy));
  return TAUTO_OK;
}

static const tauto_bytes *bytes_of(tauto_blob *shared) { return tauto_blob_data(shared); }

tauto_status tauto_file_log_check(const tauto_file_log *log) {
  TAUTO_REQUIRE(!log->changed, TAUTO_IO_ERROR, "a file changed while it was being read");
  for (size_t i = 0; i < log->shared.count; i++) TAUTO_TRY(tauto_mapping_check(bytes_of(log->shared.items[i])->data));
  return TAUTO_OK;
}

void tauto_file_log_free(tauto_file_log *log) {
  for (size_t i = 0; i < log->shared.count; i++) tauto_blob_release(log->shared.items[i]);
  tauto_free(log->shared.items);
  tauto_free(log->paths.items);
  tauto_map_free(&log->seen);
  tauto_arena_free(&log->arena);
}

tauto_status tauto_file_map(const char *path, tauto_bytes *bytes) {
  int descriptor = being_checked.name && strcmp(path, being_checked.name) == 0
                       ? fcntl(being_checked.descriptor, F_DUPFD_CLOEXEC, 0)
                       : open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* opening a pipe must not wait */
  if (descriptor < 0) return system_error("open");
  tauto_status status = log_file(path);
  if (status == TAUTO_OK) status = map_descriptor(descriptor, path, bytes);
  close(descriptor);
  return status;
}

void tauto_file_unmap(tauto_bytes bytes) {
  if (file_log && tauto_mapping_check(bytes.data) != TAUTO_OK) file_log->changed = true;
  tauto_mapping_close(bytes.data);
}

static void unmap_shared(tauto_blob *blob) { tauto_mapping_close(bytes_of(blob)->data); }

tauto_blob *tauto_file_share(tauto_bytes bytes) {
  tauto_blob *blob = tauto_blob_new(sizeof bytes);
  if (!blob || (file_log && !TAUTO_PUSH(file_log->shared, blob))) {
    tauto_blob_release(blob);
    tauto_file_unmap(bytes);
    return NULL;
  }
  *(tauto_bytes *)tauto_blob_data(blob) = bytes;
  blob->finish = unmap_shared;
  tauto_mapping_wait_for_clock(bytes.data);
  return file_log ? tauto_blob_retain(blob) : blob;
}

bool tauto_file_is_shared(const tauto_blob *blob) { return blob && blob->finish == unmap_shared; }

void tauto_file_page_out(tauto_bytes part) {
  if (!tauto_mapping_holds(part.data)) return;
  size_t before = (uintptr_t)part.data % (size_t)sysconf(_SC_PAGESIZE);
  madvise((void *)(part.data - before), part.size + before, MADV_DONTNEED);
}

void tauto_file_evict(const tauto_blob *blob, tauto_bytes part) {
  if (tauto_file_is_shared(blob)) tauto_file_page_out(part);
}

typedef struct {
  tauto_file_writer *write;
  tauto_file_checker *check;
  void *context;
} writing;

/* Takes over the descriptor, which is negative if it could not be opened. */
static tauto_status write_and_close(int descriptor, bool durable, const writing *job) {
  FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "w");
  if (!file) {
    tauto_status status = system_error("write");
    if (descriptor >= 0) close(descriptor);
    return status;
  }
  tauto_status status = job->write(file, job->context);
  if (status == TAUTO_OK && (ferror(file) || fflush(file) != 0 || (durable && fsync(fileno(file)) != 0)))
    status = system_error("write");
  if (fclose(file) != 0 && status == TAUTO_OK) status = system_error("write");
  return status;
}

static tauto_status write_and_check(unfinished_file file, bool durable, const writing *job) {
  TAUTO_TRY(write_and_close(fcntl(file.descriptor, F_DUPFD_CLOEXEC, 0), durable, job));
  unfinished_file outer = being_checked;
  being_checked = file;
  tauto_status status = job->check ? job->check(file.name, job->context) : TAUTO_OK;
  being_checked = outer;
  return status;
}

static tauto_status copy_from(FILE *file, void *descriptor) {
  char piece[BUFSIZ];
  ssize_t size = 0;
  for (off_t at = 0; !ferror(file) && (size = pread(*(const int *)descriptor, piece, sizeof piece, at)) > 0; at += size)
    fwrite(piece, 1, (size_t)size, file);
  return size < 0 ? system_error("write") : TAUTO_OK;
}

/* A device or a pipe must be written to, never replaced. It cannot be read back, so the check gets a file in memory. */
static tauto_status write_to_device(const char *path, const writing *job) {
  if (!job->check) return write_and_close(open(path, O_WRONLY | O_CLOEXEC), false, job);
  int staged = memfd_create("tauto", MFD_CLOEXEC);
  if (staged < 0) return system_error("write");
  tauto_status status = write_and_check((unfinished_file){.name = path, .descriptor = staged}, false, job);
  if (status == TAUTO_OK) status = write_to_device(path, &(writing){.write = copy_from, .context = &staged});
  close(staged);
  return status;
}

enum { HANDLE_SIZE = 32 };

/* Fills in the `handle` through which the file can get its name, or leaves it empty if it has that already. */
static int create(const char *name, char handle[HANDLE_SIZE]) {
  char folder[PATH_MAX];
  tauto_path_folder(name, folder);
  int descriptor = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, DEFFILEMODE);
  snprintf(handle, HANDLE_SIZE, "/proc/self/fd/%d", descriptor);
  if (descriptor >= 0 && access(handle, F_OK) == 0) return descriptor;
  if (descriptor >= 0) close(descriptor);
  *handle = 0;
  tauto_drafts_lock();
  descriptor = open(name, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, DEFFILEMODE);
  tauto_drafts_unlock();
  return descriptor;
}

static tauto_status move_into_place(const char *handle, const char *name, const char *path) {
  tauto_drafts_lock();
  bool moved =
      (!*handle || linkat(AT_FDCWD, handle, AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0) && rename(name, path) == 0;
  tauto_drafts_unlock();
  return moved ? TAUTO_OK : system_error("write");
}

/* `old` is NULL if nothing is replaced. */
static tauto_status write_draft(const char *name, const char *path, const struct stat *old, const writing *job) {
  char handle[HANDLE_SIZE];
  int descriptor = create(name, handle);
  if (descriptor < 0) return system_error("write");
  if (old) fchmod(descriptor, old->st_mode & ACCESSPERMS);
  /* Only a file that takes another's place is synced: a power cut could otherwise lose both. */
  tauto_status status = write_and_check((unfinished_file){.name = name, .descriptor = descriptor}, old, job);
  if (status == TAUTO_OK) status = move_into_place(handle, name, path);
  close(descriptor);
  return status;
}

tauto_status tauto_file_replace(const char *path, tauto_file_writer *write, void *context) {
  return tauto_file_replace_checked(path, write, NULL, context);
}

tauto_status tauto_file_replace_checked(const char *path, tauto_file_writer *write, tauto_file_checker *check,
                                        void *context) {
  char target[PATH_MAX];
  struct stat old;
  writing job = {.write = write, .check = check, .context = context};
  bool exists = stat(path, &old) == 0;
  if (exists && !S_ISREG(old.st_mode)) return write_to_device(path, &job);
  if (exists && realpath(path, target)) path = target; /* a link keeps pointing at the result */
  tauto_draft draft;
  TAUTO_TRY(tauto_draft_begin_beside(&draft, path));
  tauto_status status = write_draft(draft.path, path, exists ? &old : NULL, &job);
  tauto_draft_remove(&draft);
  return status;
}
