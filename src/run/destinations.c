#include "run/destinations.h"

#include "feed/listing.h"

/* ---- The kind ---- */

static bool has_one_tensor(const tauto_interface *interface) {
  return interface->output_count == 1 && !interface->outputs->sequence && !interface->outputs->optional;
}

static bool asks_for_picture(tauto_form form) { return form != TAUTO_FORM_UNSAID && form != TAUTO_FORM_ARRAYS; }

static const tauto_output_kind *kind_in_folder(const tauto_feed *feed, const tauto_form_request *request) {
  bool is_evident = request->form == TAUTO_FORM_UNSAID && tauto_feed_has_pictures(feed) && request->looks_like_picture;
  if (asks_for_picture(request->form) || (is_evident && has_one_tensor(&feed->interface))) return &tauto_output_png;
  return has_one_tensor(&feed->interface) ? &tauto_output_npy : &tauto_output_npz;
}

static tauto_status choose_file_kind(const char *path, tauto_form form, const tauto_output_kind **kind) {
  tauto_output_choice any = {.kinds = {&tauto_output_npz, &tauto_output_npy, &tauto_output_png, &tauto_output_jpeg}};
  tauto_output_choice arrays = {.kinds = {&tauto_output_npz, &tauto_output_npy}};
  tauto_output_choice exact = {.kinds = {&tauto_output_png}},
                      lossy = {.kinds = {&tauto_output_png, &tauto_output_jpeg}};
  return tauto_output_choose(path,
                             form == TAUTO_FORM_UNSAID    ? any
                             : form == TAUTO_FORM_ARRAYS  ? arrays
                             : form == TAUTO_FORM_PICTURE ? lossy
                                                          : exact,
                             kind);
}

static tauto_status check_output_count(const tauto_interface *interface, const tauto_destinations *d) {
  if (d->kind == &tauto_output_npy)
    TAUTO_REQUIRE(interface->output_count < 2, TAUTO_BAD_ARGUMENT,
                  "a .npy file holds one array, and there are %zu; name a .npz file", interface->output_count);
  if (!tauto_destinations_are_pictures(d) || has_one_tensor(interface)) return TAUTO_OK;
  tauto_enumeration names = {0};
  for (size_t i = 0; i < interface->output_count; i++) tauto_enumerate(&names, "\"%s\"", interface->outputs[i].name);
  return tauto_fail(TAUTO_BAD_ARGUMENT,
                    "a picture shows one tensor, and the model gives %s; choose with --outputs NAME",
                    tauto_enumeration_join(&names, "and").chars);
}

/* ---- Names in a folder ---- */

typedef struct {
  tauto_map stems; /* to the first input that has each, or to the map itself if several do */
  tauto_map taken; /* from an output's path to its input's */
} name_tables;

static tauto_status name_outputs(const tauto_feed *feed, const char *folder, name_tables *t, tauto_destinations *d) {
  size_t count = tauto_feed_count(feed);
  for (size_t run = 0; run < count; run++) {
    const char *name = tauto_path_name(tauto_feed_path(feed, run));
    bool shared = tauto_map_get_bytes(&t->stems, name, tauto_file_stem_length(name));
    TAUTO_NEED_MEMORY(
        tauto_map_set_bytes(&t->stems, name, tauto_file_stem_length(name), shared ? (void *)t : (void *)name));
  }
  for (size_t run = 0; run < count; run++) {
    const char *input = tauto_feed_path(feed, run), *name = tauto_path_name(input);
    bool shared = tauto_map_get_bytes(&t->stems, name, tauto_file_stem_length(name)) == t;
    d->renamed += shared;
    name = tauto_arena_format(&d->arena, "%.*s.%s", (int)(shared ? strlen(name) : tauto_file_stem_length(name)), name,
                              d->kind->extensions[0]);
    TAUTO_NEED_MEMORY(name && (d->paths[run] = tauto_path_within(&d->arena, folder, name)));
    const char *other = tauto_map_get(&t->taken, d->paths[run]);
    TAUTO_REQUIRE(!other, TAUTO_BAD_ARGUMENT, "%s and %s would both be written to %s; rename one", other, input,
                  d->paths[run]);
    TAUTO_NEED_MEMORY(tauto_map_set(&t->taken, d->paths[run], input));
  }
  return TAUTO_OK;
}

static tauto_status choose_folder(const tauto_feed *feed, const char *folder, const tauto_form_request *request,
                                  tauto_destinations *d) {
  const char *name = tauto_path_name(folder);
  tauto_path_kind found = tauto_path_examine(folder).kind;
  TAUTO_REQUIRE(*folder, TAUTO_BAD_ARGUMENT, "the output's name is empty");
  TAUTO_REQUIRE(
      found == TAUTO_PATH_FOLDER || (found == TAUTO_PATH_MISSING && tauto_file_stem_length(name) == strlen(name)),
      TAUTO_BAD_ARGUMENT, "%s: each input gets a file of its own, so name a folder, as in -o masks/", folder);
  d->kind = kind_in_folder(feed, request);
  name_tables tables = {0};
  tauto_status status = name_outputs(feed, folder, &tables, d);
  tauto_map_free(&tables.stems);
  tauto_map_free(&tables.taken);
  return status;
}

/* ---- Sparing the inputs ---- */

static tauto_status note_real_path(tauto_map *kept, const char *path, const char *what) {
  char real[TAUTO_PATH_SIZE];
  if (path && tauto_path_resolve(path, real)) TAUTO_NEED_MEMORY(tauto_map_set(kept, real, what));
  return TAUTO_OK;
}

/* Links may lead from either folder into the other, so real paths are compared. */
static tauto_status spare_inputs(const tauto_feed *feed, const tauto_model *model, const char *path,
                                 const tauto_destinations *d, tauto_map *kept) {
  char real[TAUTO_PATH_SIZE];
  for (size_t i = 0; i < model->files.paths.count; i++)
    TAUTO_TRY(note_real_path(kept, model->files.paths.items[i], "the model"));
  for (size_t i = 0; i < feed->sources.count; i++) {
    const tauto_feed_source *source = &feed->sources.items[i];
    TAUTO_TRY(note_real_path(kept, source->folder, source->folder));
    for (size_t k = 0; k < source->paths.count; k++)
      TAUTO_TRY(note_real_path(kept, source->paths.items[k], "an input"));
  }
  TAUTO_REQUIRE(!d->in_folder || !tauto_path_resolve(path, real) || !tauto_map_get(kept, real), TAUTO_BAD_ARGUMENT,
                "%s: the inputs are in that folder, and the outputs need another", path);
  for (size_t run = 0; run < tauto_feed_count(feed); run++) {
    const char *what = tauto_path_resolve(d->paths[run], real) ? tauto_map_get(kept, real) : NULL;
    TAUTO_REQUIRE(!what, TAUTO_BAD_ARGUMENT, "%s: the outputs would replace %s", d->paths[run], what);
  }
  return TAUTO_OK;
}

static bool names_folder(const char *path) {
  return (*path && !*tauto_path_name(path)) || tauto_path_examine(path).kind == TAUTO_PATH_FOLDER;
}

tauto_status tauto_choose_destinations(const tauto_feed *feed, const tauto_model *model, const char *path,
                                       const tauto_form_request *request, tauto_destinations *destinations) {
  tauto_destinations *d = destinations;
  d->in_folder = (feed->lead && feed->lead->varies) || (tauto_feed_has_pictures(feed) && names_folder(path));
  TAUTO_NEED_MEMORY(d->paths = tauto_arena_alloc(&d->arena, tauto_feed_count(feed), sizeof *d->paths));
  d->paths[0] = path;
  if (d->in_folder) TAUTO_TRY(choose_folder(feed, path, request, d));
  tauto_map kept = {0};
  tauto_status status = spare_inputs(feed, model, path, d, &kept);
  tauto_map_free(&kept);
  TAUTO_TRY(status);
  if (!d->in_folder) TAUTO_TRY(choose_file_kind(path, request->form, &d->kind));
  TAUTO_TRY_IN(check_output_count(&feed->interface, d), "%s", path);
  return TAUTO_OK;
}
