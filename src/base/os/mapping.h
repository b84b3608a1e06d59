/* Mapped files, which others may overwrite or truncate at any time. A page that has gone reads as zeros in place of
 * raising SIGBUS, so whatever was computed from a mapping counts only if tauto_mapping_check passes afterwards. */
#pragma once

#include <sys/stat.h>

#include "base/error.h"

/* `about` describes the descriptor. Gives NULL and sets errno if it fails. */
const void *tauto_mapping_open(int descriptor, const struct stat *about, const char *path);
void tauto_mapping_close(const void *data);
/* Says whether the address lies in one of these mappings. */
bool tauto_mapping_holds(const void *address);

/* Fails, naming the file, if its bytes may have changed. One that was deleted, or replaced by renaming, keeps them. */
tauto_status tauto_mapping_check(const void *data);
/* Lets the file system's clock pass the file's last change, so that no later one can get the same time. */
void tauto_mapping_wait_for_clock(const void *data);
