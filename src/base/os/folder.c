#include "base/os/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/os/draft.h"

enum { OPEN_FOLDERS = 8 };

static tauto_status cannot_write(void) { return tauto_fail(TAUTO_IO_ERROR, "cannot write: %s", strerror(errno)); }

static tauto_status make_folder(const char *path) {
  tauto_drafts_lock();
  bool made = mkdir(path, ACCESSPERMS) == 0;
  tauto_drafts_unlock();
  return made ? TAUTO_OK : cannot_write();
}

tauto_status tauto_folder_add_file(const char *folder, const char *name, tauto_file_writer *write, void *context) {
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s/%s", folder, name);
  return tauto_file_replace(path, write, context);
}

tauto_status tauto_folder_add_folder(const char *folder, const char *name) {
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s/%s", folder, name);
  return make_folder(path);
}

static tauto_status check_entries(DIR *folder, const tauto_folder_kind *kind) {
  char unexpected[NAME_MAX + 1] = "";
  bool empty = true, marked = false;
  for (const struct dirent *entry; (entry = readdir(folder));) {
    if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0) continue;
    int position = tauto_word_index(kind->entries, entry->d_name);
    struct stat about;
    if (position < 0) snprintf(unexpected, sizeof unexpected, "%s", entry->d_name);
    marked |= position == 0 && fstatat(dirfd(folder), entry->d_name, &about, 0) == 0 && S_ISREG(about.st_mode);
    empty = false;
  }
  TAUTO_REQUIRE(empty || marked, TAUTO_IO_ERROR, "is a folder that is not a %s, so it is not replaced", kind->name);
  TAUTO_REQUIRE(!*unexpected, TAUTO_IO_ERROR, "holds \"%s\", which is no part of a %s, so it is not replaced",
                unexpected, kind->name);
  return TAUTO_OK;
}

static tauto_status check_replaceable(const char *path, const tauto_folder_kind *kind) {
  DIR *folder = opendir(path);
  TAUTO_REQUIRE(folder || errno != ENOTDIR, TAUTO_IO_ERROR, "is a file, and a %s is a folder", kind->name);
  if (!folder) return cannot_write();
  tauto_status status = check_entries(folder, kind);
  closedir(folder);
  return status;
}

static int sync_entry(const char *path, const struct stat *about, int kind, struct FTW *place) {
  int descriptor = kind == FTW_F ? open(path, O_RDONLY | O_CLOEXEC) : -1;
  if (descriptor < 0) return kind == FTW_F;
  int failed = fsync(descriptor);
  close(descriptor);
  return failed;
}

/* Leaves the old folder under the temporary name. */
static bool exchange(const char *temporary, const char *path) {
  if (renameat2(AT_FDCWD, temporary, AT_FDCWD, path, RENAME_EXCHANGE) == 0) return true;
  if (errno != EINVAL && errno != ENOSYS) return false;
  char aside[PATH_MAX + sizeof ".old"]; /* this file system needs three steps */
  snprintf(aside, sizeof aside, "%s.old", temporary);
  if (rename(path, aside) != 0) return false;
  bool moved = rename(temporary, path) == 0;
  int error = errno;
  rename(aside, moved ? temporary : path);
  errno = error;
  return moved;
}

/* The folder is looked at again, since filling the new one takes a while. */
static tauto_status move_into_place(const char *temporary, const char *path, const tauto_folder_kind *kind) {
  struct stat old;
  bool exists = stat(path, &old) == 0;
  if (exists) {
    TAUTO_TRY(check_replaceable(path, kind));
    chmod(temporary, old.st_mode & ACCESSPERMS);
    /* A power cut could otherwise lose both. */
    if (nftw(temporary, sync_entry, OPEN_FOLDERS, FTW_PHYS) != 0) return cannot_write();
  }
  tauto_drafts_lock();
  bool moved = exists ? exchange(temporary, path) : rename(temporary, path) == 0;
  tauto_drafts_unlock();
  return moved ? TAUTO_OK : cannot_write();
}

tauto_status tauto_folder_replace(const char *path, const tauto_folder_kind *kind, tauto_folder_filler *fill,
                                  void *context) {
  char target[PATH_MAX];
  if (realpath(path, target)) /* a link keeps pointing at the result */
    TAUTO_TRY(check_replaceable(target, kind));
  else
    TAUTO_REQUIRE(snprintf(target, sizeof target, "%s", path) < PATH_MAX, TAUTO_IO_ERROR,
                  "cannot write: the path is too long");
  for (size_t length = strlen(target); length > 1 && target[length - 1] == '/';) target[--length] = 0;
  tauto_draft draft;
  TAUTO_TRY(tauto_draft_begin_beside(&draft, target));
  tauto_status status = make_folder(draft.path);
  if (status == TAUTO_OK) status = fill(draft.path, context);
  if (status == TAUTO_OK) status = move_into_place(draft.path, target, kind);
  tauto_draft_remove(&draft);
  return status;
}

tauto_status tauto_folder_make(const char *path) {
  char above[PATH_MAX];
  tauto_path_kind kind = tauto_path_examine(path).kind;
  TAUTO_REQUIRE(kind == TAUTO_PATH_FOLDER || kind == TAUTO_PATH_MISSING, TAUTO_IO_ERROR, "is a file, not a folder");
  if (kind == TAUTO_PATH_FOLDER) return TAUTO_OK;
  TAUTO_REQUIRE(snprintf(above, sizeof above, "%s", path) < PATH_MAX, TAUTO_IO_ERROR,
                "cannot write: the path is too long");
  for (char *slash = strchr(above, '/'); slash; slash = strchr(slash + 1, '/')) {
    *slash = 0;
    mkdir(above, ACCESSPERMS); /* A failure that matters shows in the last step. */
    *slash = '/';
  }
  return mkdir(path, ACCESSPERMS) == 0 || tauto_path_examine(path).kind == TAUTO_PATH_FOLDER ? TAUTO_OK
                                                                                             : cannot_write();
}

static int by_bytes(const struct dirent **a, const struct dirent **b) { return strcmp((*a)->d_name, (*b)->d_name); }

const char *tauto_path_within(tauto_arena *arena, const char *folder, const char *name) {
  return tauto_arena_format(arena, "%s%s%s", folder, *tauto_path_name(folder) ? "/" : "", name);
}

tauto_status tauto_folder_list(const char *folder, tauto_arena *arena, tauto_words *paths) {
  struct dirent **entries;
  int count = scandir(folder, &entries, NULL, by_bytes);
  TAUTO_REQUIRE(count >= 0, TAUTO_IO_ERROR, "cannot read: %s", strerror(errno));
  *paths = (tauto_words){.items = tauto_arena_alloc(arena, (size_t)count + 1, sizeof(char *))};
  bool stored = paths->items;
  for (int i = 0; i < count; i++) {
    const char *name = entries[i]->d_name;
    if (stored && *name != '.') {
      paths->items[paths->count] = tauto_path_within(arena, folder, name);
      stored = paths->items[paths->count++];
    }
    free(entries[i]);
  }
  free((void *)entries);
  TAUTO_NEED_MEMORY(stored);
  return TAUTO_OK;
}
