#include "base/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"

enum { OPEN_FOLDERS = 8, NAME_ROOM = 128 };

static tauto_status cannot_write(void) { return tauto_fail(TAUTO_IO_ERROR, "cannot write: %s", strerror(errno)); }

tauto_status tauto_folder_add_file(const char *folder, const char *name, tauto_file_writer *write,
                                   const void *context) {
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s/%s", folder, name);
  return tauto_file_replace(path, write, context);
}

tauto_status tauto_folder_add_folder(const char *folder, const char *name) {
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s/%s", folder, name);
  return mkdir(path, ACCESSPERMS) == 0 ? TAUTO_OK : cannot_write();
}

static tauto_status check_entries(DIR *folder, const tauto_folder_kind *kind) {
  char stranger[NAME_MAX + 1] = "";
  bool empty = true, marked = false;
  for (const struct dirent *entry; (entry = readdir(folder));) {
    if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0) continue;
    int position = tauto_word_index(kind->entries, entry->d_name);
    struct stat about;
    if (position < 0) snprintf(stranger, sizeof stranger, "%s", entry->d_name);
    marked |= position == 0 && fstatat(dirfd(folder), entry->d_name, &about, 0) == 0 && S_ISREG(about.st_mode);
    empty = false;
  }
  TAUTO_REQUIRE(empty || marked, TAUTO_IO_ERROR, "is a folder that is not a %s, so it is not replaced", kind->name);
  TAUTO_REQUIRE(!*stranger, TAUTO_IO_ERROR, "holds \"%s\", which is no part of a %s, so it is not replaced", stranger,
                kind->name);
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

static tauto_status make_beside(const char *path, char *temporary) {
  do {
    tauto_name_beside(path, temporary);
    if (mkdir(temporary, ACCESSPERMS) == 0) return TAUTO_OK;
  } while (errno == EEXIST);
  return cannot_write();
}

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *place) {
  remove(path);
  return 0;
}

static int sync_entry(const char *path, const struct stat *about, int kind, struct FTW *place) {
  int descriptor = kind == FTW_F ? open(path, O_RDONLY | O_CLOEXEC) : -1;
  if (descriptor < 0) return kind == FTW_F;
  int failed = fsync(descriptor);
  close(descriptor);
  return failed;
}

/* Leaves the old folder under the temporary name. It is synced first: a power cut could otherwise lose both. */
static bool exchange(const char *temporary, const char *path) {
  if (nftw(temporary, sync_entry, OPEN_FOLDERS, FTW_PHYS) != 0) return false;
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
  if (stat(path, &old) != 0) return rename(temporary, path) == 0 ? TAUTO_OK : cannot_write();
  TAUTO_TRY(check_replaceable(path, kind));
  chmod(temporary, old.st_mode & ACCESSPERMS);
  return exchange(temporary, path) ? TAUTO_OK : cannot_write();
}

tauto_status tauto_folder_replace(const char *path, const tauto_folder_kind *kind, tauto_folder_filler *fill,
                                  const void *context) {
  char target[PATH_MAX], temporary[PATH_MAX];
  if (realpath(path, target)) /* a link keeps pointing at the result */
    TAUTO_TRY(check_replaceable(target, kind));
  else
    snprintf(target, sizeof target, "%s", path);
  size_t length = strlen(target);
  TAUTO_REQUIRE(length < PATH_MAX - 2 * NAME_ROOM, TAUTO_IO_ERROR, "cannot write: the path is too long");
  while (length > 1 && target[length - 1] == '/') target[--length] = 0;
  TAUTO_TRY(make_beside(target, temporary));
  tauto_status status = fill(temporary, context);
  if (status == TAUTO_OK) status = move_into_place(temporary, target, kind);
  for (int tries = 0; tries < 2 && access(temporary, F_OK) == 0; tries++) /* the walk needs memory */
    nftw(temporary, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
  return status;
}
