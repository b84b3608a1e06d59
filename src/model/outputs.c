#include "model/outputs.h"

#include <ctype.h>

#include "base/assert.h"
#include "formats/container/zip.h"
#include "formats/pictures/codec.h"
#include "formats/registry.h"

static tauto_status archive_starts_with(tauto_bytes bytes, const char *ending, bool *answer) {
  tauto_zip *zip;
  tauto_status status = tauto_zip_claims(bytes) ? tauto_zip_open(bytes, TAUTO_BAD_INPUT, &zip) : TAUTO_BAD_INPUT;
  if (status != TAUTO_OK) return status == TAUTO_NO_MEMORY ? status : TAUTO_OK;
  const char *dot = tauto_zip_count(zip) ? strrchr(tauto_zip_name(zip, 0), '.') : NULL;
  *answer = dot && strcmp(dot, ending) == 0;
  tauto_zip_close(zip);
  return TAUTO_OK;
}

static tauto_status holds_arrays(tauto_bytes bytes, bool *answer) { return archive_starts_with(bytes, ".npy", answer); }
static tauto_status holds_zipped_model(tauto_bytes bytes, bool *answer) {
  return archive_starts_with(bytes, ".onnx", answer);
}

static tauto_status holds_page(tauto_bytes bytes, bool *answer) {
  *answer = tauto_bytes_start_with(bytes, "<!DOCTYPE html");
  return TAUTO_OK;
}

static tauto_status holds_png(tauto_bytes bytes, bool *answer) {
  *answer = tauto_codec_png.claims(bytes);
  return TAUTO_OK;
}

const tauto_output_kind tauto_output_npz = {
    .noun = "an archive of arrays", .extensions = (const char *const[]){"npz", NULL}, .holds = holds_arrays};
/* Only its extension asks for this kind, so its contents are never looked at. */
const tauto_output_kind tauto_output_npy = {.noun = "an array", .extensions = (const char *const[]){"npy", NULL}};
const tauto_output_kind tauto_output_page = {
    .noun = "an HTML page", .extensions = (const char *const[]){"html", "htm", NULL}, .holds = holds_page};
const tauto_output_kind tauto_output_zip = {
    .noun = "a zip archive", .extensions = (const char *const[]){"zip", NULL}, .holds = holds_zipped_model};
const tauto_output_kind tauto_output_png = {
    .noun = "a picture", .extensions = (const char *const[]){"png", NULL}, .holds = holds_png};
/* As with .npy, only its extension asks for it. */
const tauto_output_kind tauto_output_jpeg = {.noun = "a JPEG picture",
                                             .extensions = (const char *const[]){"jpg", "jpeg", NULL}};

/* Unless a writer has one of these extensions, it is refused whatever format the user names. */
static const char *const well_known_extensions[] = {
    /* Models */
    "h5", "hdf5", "hdf", "he5", "litertlm", "pbtxt", "prototxt", "textproto", "txtpb", "onnxtxt", "onnxtext",
    "onnxjson", "meta", "index", "ckpt", "pt", "pth", "pt2", "pte", "ptl", "torchscript", "safetensors", "gguf", "ggml",
    "ort", "engine", "plan", "trt", "uff", "mlmodel", "mlmodelc", "mlpackage", "caffemodel", "pdmodel", "pdiparams",
    "params", "param", "mnn", "rknn", "dlc", "weights",
    /* Data and text */
    "pkl", "pickle", "joblib", "mat", "json", "yaml", "yml", "xml", "csv", "tsv", "txt", "md", "pdf", "py", "ipynb",
    "parquet", "tfrecord",
    /* Pictures and sound */
    "nii", "dcm", "gif", "bmp", "tif", "tiff", "webp", "svg", "ppm", "pgm", "wav", "flac", "mp3", "ogg", "mp4", "avi",
    /* Archives */
    "tar", "gz", "tgz", "bz2", "xz", "zst", "7z", NULL};

/* These end in .pb and are no GraphDefs. */
static const char *const parts_of_a_saved_model[] = {"saved_model.pb", "keras_metadata.pb", "fingerprint.pb",
                                                     "tfhub_module.pb", NULL};

static bool lists(const char *const *words, const char *word) { return tauto_word_index_any_case(words, word) >= 0; }

/* A version, as in net.v2 or net-1.5, names no format, and nor does the ending of a temporary name. */
static bool could_name_a_format(const char *ending) {
  enum { LONGEST = 7 };
  static const char *const temporary[] = {"tmp", "temp", "part", NULL};
  size_t length = 0;
  while (isalnum((unsigned char)ending[length])) length++;
  return length && length <= LONGEST && !ending[length] &&
         !isdigit((unsigned char)ending[tolower((unsigned char)*ending) == 'v']) && !lists(temporary, ending);
}

static const tauto_output_kind *find_extension(const tauto_output_kind *const *kinds, const char *ending) {
  while (*kinds && !lists((*kinds)->extensions, ending)) kinds++;
  return *kinds;
}

static bool is_written(const char *ending) {
  static const tauto_output_kind *const others[] = {&tauto_output_npz,
                                                    &tauto_output_npy,
                                                    &tauto_output_page,
                                                    &tauto_output_zip,
                                                    &tauto_output_png,
                                                    &tauto_output_jpeg,
                                                    NULL};
  for (const tauto_writer *const *writer = tauto_writers; *writer; writer++)
    if (lists((*writer)->output.extensions, ending)) return true;
  return find_extension(others, ending);
}

static tauto_status refuse_extension(const tauto_output_choice *choice, tauto_status status, const char *ending,
                                     const char *fault) {
  tauto_enumeration advice = {0};
  for (const tauto_output_kind *const *kind = choice->kinds; *kind; kind++) {
    if (!(*kind)->folder)
      tauto_enumerate(&advice, ".%s for %s", (*kind)->extensions[0], (*kind)->noun);
    else if (choice->kinds[1])
      tauto_enumerate(&advice, "--to %s for %s", tauto_writer_of_output(*kind)->name, (*kind)->noun);
    else
      tauto_enumerate(&advice, "a folder's name for %s", (*kind)->noun);
  }
  return tauto_fail(status, ".%s %s; use %s", ending, fault, tauto_enumeration_join(&advice, "or").chars);
}

/* An extension that names one of the kinds leaves only that one, and sets `settled`. */
static tauto_status follow_extension(const char *path, tauto_output_choice *choice, bool *settled) {
  const char *name = tauto_path_name(path), *dot = strrchr(name, '.');
  *settled = false;
  if (!dot) return TAUTO_OK;
  TAUTO_REQUIRE(!lists(parts_of_a_saved_model, name), TAUTO_BAD_ARGUMENT,
                "%s is a part of a SavedModel, which is written as a whole folder by --to savedmodel", name);
  const char *ending = dot + 1;
  const tauto_output_kind *kind = find_extension(choice->kinds, ending);
  if (kind) {
    *choice = (tauto_output_choice){.kinds = {kind}};
    *settled = true;
    return TAUTO_OK;
  }
  if (is_written(ending)) return refuse_extension(choice, TAUTO_BAD_ARGUMENT, ending, "names another format");
  if (lists(well_known_extensions, ending) || (!choice->named && dot != name && could_name_a_format(ending)))
    return refuse_extension(choice, TAUTO_UNSUPPORTED, ending, "is no format that tauto writes");
  return TAUTO_OK;
}

/* Where the name says nothing, only the contents can show that a file is an earlier output. */
static tauto_status check_contents(const char *path, const tauto_output_kind *kind) {
  tauto_bytes bytes;
  TAUTO_TRY(tauto_file_map(path, &bytes));
  bool same = kind->format && tauto_format_of(bytes) == kind->format;
  tauto_status status = kind->holds ? kind->holds(bytes, &same) : TAUTO_OK;
  tauto_file_unmap(bytes);
  TAUTO_REQUIRE(same || status != TAUTO_OK, TAUTO_IO_ERROR,
                "is a file that neither its name nor its contents show to be %s, so it is not replaced", kind->noun);
  return status;
}

static tauto_status check_spared(const char *path, const tauto_output_kind *kind) {
  tauto_bytes bytes;
  TAUTO_TRY(tauto_file_map(path, &bytes));
  tauto_status status = kind->spare(bytes);
  tauto_file_unmap(bytes);
  return status;
}

static tauto_status choose(const char *path, tauto_output_choice *choice) {
  char real[TAUTO_PATH_SIZE];
  bool settled;
  TAUTO_REQUIRE(*path, TAUTO_BAD_ARGUMENT, "the output's name is empty");
  TAUTO_TRY(follow_extension(path, choice, &settled));
  tauto_path_facts facts = tauto_path_examine(path);
  if (facts.is_link && tauto_path_resolve(path, real)) {
    choice->named = true; /* It is the link's target that is replaced. */
    TAUTO_TRY_IN(follow_extension(real, choice, &settled), "it leads to %s", real);
  }
  const tauto_output_kind *kind = choice->kinds[0];
  if (kind->folder) return TAUTO_OK; /* tauto_folder_replace judges what lies there. */
  bool is_folder = facts.kind == TAUTO_PATH_MISSING ? !*tauto_path_name(path) : facts.kind == TAUTO_PATH_FOLDER;
  TAUTO_REQUIRE(!is_folder, TAUTO_IO_ERROR, "is a folder, and %s is a file", kind->noun);
  if (facts.kind != TAUTO_PATH_FILE || !facts.size) return TAUTO_OK;
  if (kind->spare) TAUTO_TRY(check_spared(path, kind));
  return settled ? TAUTO_OK : check_contents(path, kind);
}

tauto_status tauto_output_choose(const char *path, tauto_output_choice choice, const tauto_output_kind **chosen) {
  TAUTO_ASSERT(choice.kinds[0] && !choice.kinds[TAUTO_MOST_OUTPUT_KINDS]);
  TAUTO_TRY_IN(choose(path, &choice), "%s", path);
  *chosen = choice.kinds[0];
  return TAUTO_OK;
}

tauto_status tauto_output_spare(const char *path, const tauto_output_kind *kind, const tauto_model *model) {
  for (size_t i = 0; i < model->files.paths.count; i++) {
    const char *file = model->files.paths.items[i];
    bool in_place = i == 0 && kind->format == model->origin.format;
    TAUTO_REQUIRE(in_place || !tauto_path_covers(path, file), TAUTO_BAD_ARGUMENT,
                  "%s: the output would replace %s, from which the model was read", path, file);
  }
  return TAUTO_OK;
}

tauto_status tauto_output_check_page(const char *path, const tauto_model *model) {
  const tauto_output_kind *kind = &tauto_output_page;
  if (!path) return TAUTO_OK;
  TAUTO_TRY(tauto_output_spare(path, kind, model));
  return tauto_output_choose(path, (tauto_output_choice){.kinds = {kind}}, &kind);
}

/* tauto_file_replace notices a write that failed. */
static tauto_status write_bytes(FILE *file, void *context) {
  const tauto_bytes *bytes = context;
  fwrite(bytes->data, 1, bytes->size, file);
  return TAUTO_OK;
}

tauto_status tauto_output_write_bytes(const char *path, const char *format, tauto_bytes bytes) {
  const tauto_writer *onnx;
  TAUTO_TRY(tauto_writer_named("onnx", &onnx));
  const tauto_output_kind *kind = strcmp(format, "zip") == 0 ? &tauto_output_zip : &onnx->output;
  TAUTO_REQUIRE(strcmp(format, kind->extensions[0]) == 0, TAUTO_BAD_ARGUMENT,
                "the format is \"%s\", and must be onnx or zip", format);
  TAUTO_TRY(tauto_output_choose(path, (tauto_output_choice){.kinds = {kind}, .named = true}, &kind));
  TAUTO_TRY_IN(tauto_file_replace(path, write_bytes, &bytes), "%s", path);
  return TAUTO_OK;
}
