#include "feed/listing.h"

#include "base/os/folder.h"
#include "formats/container/zip.h"
#include "formats/numpy/npy.h"
#include "formats/pictures/picture.h"

/* Those of formats that tauto does not read are here too, so that such a file is reported and not passed over. */
static const char *const picture_endings[] = {".png", ".jpg", ".jpeg", ".jpe",  ".jfif", ".tif",  ".tiff",
                                              ".bmp", ".gif", ".webp", ".heic", ".heif", ".avif", ".jp2",
                                              ".jxl", ".ppm", ".pgm",  ".pnm",  ".dcm",  NULL};
static const char *const array_endings[] = {".npy", ".npz", NULL};

static bool ends_in(const char *const *endings, const char *path) {
  const char *dot = strrchr(tauto_path_name(path), '.');
  return dot && tauto_word_index_any_case(endings, dot) >= 0;
}

size_t tauto_file_stem_length(const char *name) {
  bool known = ends_in(picture_endings, name) || ends_in(array_endings, name);
  return known ? (size_t)(strrchr(name, '.') - name) : strlen(name);
}

tauto_status tauto_file_is_picture(const char *path, bool *is_picture) {
  tauto_bytes bytes;
  TAUTO_TRY(tauto_file_map(path, &bytes));
  *is_picture = !tauto_npy_claims(bytes) && !tauto_zip_claims(bytes) &&
                (tauto_picture_claims(bytes) || tauto_other_picture_format(bytes) || ends_in(picture_endings, path));
  tauto_file_unmap(bytes);
  return TAUTO_OK;
}

typedef enum { OTHER, PICTURE, ARRAYS, KINDS } entry_kind;

static tauto_status classify(const char *path, entry_kind *kind) {
  tauto_bytes bytes;
  *kind = ends_in(picture_endings, path) ? PICTURE : ends_in(array_endings, path) ? ARRAYS : OTHER;
  tauto_path_kind found = tauto_path_examine(path).kind;
  if (found == TAUTO_PATH_FOLDER) *kind = OTHER;
  if (*kind != OTHER || found != TAUTO_PATH_FILE) return TAUTO_OK;
  tauto_status status = tauto_file_map(path, &bytes);
  if (status != TAUTO_OK) return status == TAUTO_NO_MEMORY ? status : TAUTO_OK;
  if (tauto_picture_claims(bytes)) *kind = PICTURE;
  tauto_file_unmap(bytes);
  return TAUTO_OK;
}

tauto_status tauto_list_inputs(const char *folder, bool pictures_wanted, tauto_arena *arena, tauto_listing *listing) {
  tauto_words all;
  size_t counts[KINDS] = {0};
  TAUTO_TRY(tauto_folder_list(folder, arena, &all));
  entry_kind *kinds = tauto_arena_alloc(arena, all.count + 1, sizeof *kinds);
  TAUTO_NEED_MEMORY(kinds);
  for (size_t i = 0; i < all.count; i++) {
    TAUTO_TRY(classify(all.items[i], &kinds[i]));
    counts[kinds[i]]++;
  }
  TAUTO_REQUIRE(counts[PICTURE] || counts[ARRAYS], TAUTO_BAD_INPUT,
                "the folder has no PNG or JPEG pictures, and no .npy or .npz files%s",
                all.count ? "; folders within it are not searched" : "");
  *listing =
      (tauto_listing){.paths.items = all.items, .pictures = counts[PICTURE] > (pictures_wanted ? 0 : counts[ARRAYS])};
  for (size_t i = 0; i < all.count; i++)
    if (kinds[i] == (listing->pictures ? PICTURE : ARRAYS)) all.items[listing->paths.count++] = all.items[i];
  listing->others = all.count - listing->paths.count;
  return TAUTO_OK;
}
