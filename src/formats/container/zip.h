/* Zip archives, for .keras and .npz files. Entries are stored or deflated; zip64 is understood. */
#pragma once

#include "base/memory.h"
#include "base/os/file.h"

typedef struct tauto_zip tauto_zip;

/* Looks at the first bytes alone, so a truncated archive counts too. */
bool tauto_zip_claims(tauto_bytes bytes);

/* `bytes` must outlive the archive. Damage is reported with the status `damaged`, by tauto_zip_read too. Refuses an
 * archive with two entries of one name, or that expands to more than 2 GiB plus 100 times its size. */
tauto_status tauto_zip_open(tauto_bytes bytes, tauto_status damaged, tauto_zip **zip);
void tauto_zip_close(tauto_zip *zip);

size_t tauto_zip_count(const tauto_zip *zip);
/* Valid until the archive is closed. */
const char *tauto_zip_name(const tauto_zip *zip, size_t entry);
bool tauto_zip_find(const tauto_zip *zip, const char *name, size_t *entry);

/* Expands an entry and checks its CRC. `content` lies at the start of `blob`, which the caller releases, and has a zero
 * byte after its end. Messages name the entry. */
tauto_status tauto_zip_read(const tauto_zip *zip, size_t entry, tauto_blob **blob, tauto_bytes *content);

/* An entry that is expanded piece by piece. It starts zeroed, and must be closed before its archive. */
typedef struct tauto_zip_entry_reader {
  const tauto_zip *zip;
  struct zip_file *file;
  size_t left; /* bytes */
} tauto_zip_entry_reader;

tauto_status tauto_zip_entry_open(const tauto_zip *zip, size_t at, tauto_zip_entry_reader *reader);
/* Expands the next bytes, which are at most those left. With the last of them it checks the CRC. */
tauto_status tauto_zip_entry_read(tauto_zip_entry_reader *reader, void *to, size_t size);
void tauto_zip_entry_close(tauto_zip_entry_reader *reader);

/* An entry to write, in pieces so that large arrays need not be copied behind their headers. */
typedef struct tauto_zip_entry {
  const char *name;
  const tauto_bytes *pieces;
  size_t piece_count;
} tauto_zip_entry;

/* Stores one or more entries uncompressed and with a fixed date. The file must be seekable. */
tauto_status tauto_zip_write(FILE *file, const tauto_zip_entry *entries, size_t count);
