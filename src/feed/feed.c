#include "feed/feed.h"

#include "feed/listing.h"
#include "ops/core/copy.h"

/* ---- Sorting the files ---- */

bool tauto_speaks_of_pictures(const tauto_feed_options *options) {
  return options->range || options->mean_count || options->deviation_count || options->size || options->bgr;
}

static tauto_status take_pictures(tauto_feed *feed, const tauto_model *model, const tauto_feed_options *options,
                                  tauto_feed_source *source) {
  size_t at;
  tauto_picture_port *port = tauto_arena_alloc(&feed->arena, 1, sizeof *port);
  TAUTO_NEED_MEMORY(source->port = port);
  TAUTO_TRY(tauto_interface_find(&feed->interface, source->name, TAUTO_BAD_INPUT, &at));
  *port = (tauto_picture_port){.port = &feed->interface.inputs[at], .why_fixed = feed->why_fixed};
  return tauto_picture_port_complete(port, model, at, options);
}

static tauto_status list_folder(tauto_feed *feed, bool pictures_wanted, tauto_feed_source *source, bool *pictures) {
  tauto_listing listing;
  TAUTO_TRY(tauto_list_inputs(source->folder, pictures_wanted, &feed->arena, &listing));
  for (size_t i = 0; i < listing.paths.count; i++) TAUTO_NEED_MEMORY(TAUTO_PUSH(source->paths, listing.paths.items[i]));
  source->varies = true;
  *pictures = listing.pictures;
  bool leads = true;
  for (const tauto_feed_source *other = feed->sources.items; other < source; other++) leads &= !other->varies;
  if (leads) feed->others = listing.others;
  return TAUTO_OK;
}

/* Pictures that follow each other for one input, as a shell's pattern gives them, count as a folder. */
static tauto_feed_source *source_to_extend(tauto_feed *feed, const char *name) {
  tauto_feed_source *last = feed->sources.count ? &feed->sources.items[feed->sources.count - 1] : NULL;
  bool same_input = last && (name && last->name ? strcmp(name, last->name) == 0 : name == last->name);
  return same_input && last->port && !last->folder ? last : NULL;
}

static tauto_status add_file(tauto_feed *feed, const tauto_model *model, const tauto_feed_options *options,
                             tauto_input_file file) {
  const char *path = tauto_arena_string(&feed->arena, file.path), *name = tauto_arena_string(&feed->arena, file.name);
  TAUTO_NEED_MEMORY(path && (name || !file.name));
  bool is_folder = tauto_path_examine(path).kind == TAUTO_PATH_FOLDER, pictures = false;
  tauto_status status = is_folder ? TAUTO_OK : tauto_file_is_picture(path, &pictures);
  /* A bad file among several is reported when its turn comes. */
  tauto_feed_source *source = pictures || status == TAUTO_IO_ERROR ? source_to_extend(feed, name) : NULL;
  if (source) {
    source->varies = true;
    TAUTO_NEED_MEMORY(TAUTO_PUSH(source->paths, path));
    return TAUTO_OK;
  }
  TAUTO_TRY(status);
  TAUTO_NEED_MEMORY(TAUTO_PUSH(feed->sources, ((tauto_feed_source){.name = name, .folder = is_folder ? path : NULL})));
  source = &feed->sources.items[feed->sources.count - 1];
  if (is_folder)
    TAUTO_TRY(list_folder(feed, tauto_speaks_of_pictures(options), source, &pictures));
  else
    TAUTO_NEED_MEMORY(TAUTO_PUSH(source->paths, path));
  return pictures ? take_pictures(feed, model, options, source) : TAUTO_OK;
}

/* This stands in `by_stem` for a stem that several files have. */
static const char ambiguous[] = "";

static tauto_status index_names(tauto_feed_source *source) {
  for (size_t i = 0; i < source->paths.count; i++) {
    const char *path = source->paths.items[i], *name = tauto_path_name(path);
    size_t stem = tauto_file_stem_length(name);
    bool taken = tauto_map_get_bytes(&source->by_stem, name, stem);
    TAUTO_NEED_MEMORY(tauto_map_set(&source->by_name, name, path) &&
                      tauto_map_set_bytes(&source->by_stem, name, stem, taken ? ambiguous : path));
  }
  return TAUTO_OK;
}

static tauto_status fill_feed(tauto_feed *feed, const tauto_model *model, const tauto_input_file *files, size_t count,
                              const tauto_feed_options *options) {
  TAUTO_TRY(tauto_interface_of(model->graph, &feed->interface));
  feed->why_fixed = tauto_arena_string(&feed->arena, model->why_fixed);
  TAUTO_NEED_MEMORY(feed->why_fixed || !model->why_fixed);
  for (size_t i = 0; i < count; i++) {
    TAUTO_REQUIRE(files[i].path, TAUTO_BAD_ARGUMENT, "the `path` of file %zu is NULL", i);
    TAUTO_TRY_IN(add_file(feed, model, options, files[i]), "%s", files[i].path);
  }
  bool has_pictures = false;
  for (size_t i = 0; i < feed->sources.count; i++) {
    tauto_feed_source *source = &feed->sources.items[i];
    has_pictures |= source->port != NULL;
    if (feed->lead && feed->lead->varies && source->varies) TAUTO_TRY(index_names(source));
    if (!feed->lead || (!feed->lead->varies && (source->varies || (source->port && !feed->lead->port))))
      feed->lead = source;
  }
  TAUTO_REQUIRE(has_pictures || !tauto_speaks_of_pictures(options), TAUTO_BAD_ARGUMENT,
                "--pixels, --mean, --std, --bgr and --resize are for PNG and JPEG files, and no input is one");
  TAUTO_REQUIRE(count || !options->pad, TAUTO_BAD_ARGUMENT, "there are no inputs to pad");
  TAUTO_REQUIRE(!options->pad || !model->interface.state_count, TAUTO_UNSUPPORTED,
                "the model keeps state between runs, which padding and tiles would spoil; read it as stateless");
  return options->pad ? tauto_graph_copy(model->graph, NULL, &feed->graph) : TAUTO_OK;
}

tauto_status tauto_feed_new(const tauto_model *model, const tauto_input_file *files, size_t count,
                            const tauto_feed_options *options, tauto_feed **feed) {
  TAUTO_NEED_MEMORY(*feed = tauto_alloc(1, sizeof **feed));
  return fill_feed(*feed, model, files, count, options);
}

void tauto_feed_free(tauto_feed *feed) {
  if (!feed) return;
  for (size_t i = 0; i < feed->sources.count; i++) {
    tauto_free(feed->sources.items[i].paths.items);
    tauto_map_free(&feed->sources.items[i].by_name);
    tauto_map_free(&feed->sources.items[i].by_stem);
  }
  tauto_free(feed->sources.items);
  tauto_graph_free(feed->graph);
  tauto_interface_free(&feed->interface);
  tauto_arena_free(&feed->arena);
  tauto_free(feed);
}

size_t tauto_feed_count(const tauto_feed *feed) { return !feed ? 0 : feed->lead ? feed->lead->paths.count : 1; }

const char *tauto_feed_path(const tauto_feed *feed, size_t run) {
  return run < tauto_feed_count(feed) && feed->lead ? feed->lead->paths.items[run] : NULL;
}

/* ---- One run ---- */

static tauto_status find_partner(const tauto_feed_source *source, const char *lead_path, const char **path) {
  const char *name = tauto_path_name(lead_path);
  *path = tauto_map_get(&source->by_name, name);
  if (!*path) *path = tauto_map_get_bytes(&source->by_stem, name, tauto_file_stem_length(name));
  TAUTO_REQUIRE(*path && *path != ambiguous, TAUTO_BAD_INPUT, "%s: %s has %s of that name to go with it", lead_path,
                source->folder ? source->folder : source->name, *path ? "several files" : "no file");
  return TAUTO_OK;
}

tauto_status tauto_feed_open_run(const tauto_feed *feed, size_t run, tauto_open_inputs *inputs) {
  for (size_t i = 0; i < feed->sources.count; i++) {
    const tauto_feed_source *source = &feed->sources.items[i];
    tauto_open_input like = {
        .name = source->name, .path = source->paths.items[source == feed->lead ? run : 0], .varies = source->varies};
    if (source->varies && source != feed->lead) TAUTO_TRY(find_partner(source, tauto_feed_path(feed, run), &like.path));
    TAUTO_TRY(tauto_open_inputs_add(inputs, like, source->port));
  }
  return TAUTO_OK;
}

tauto_status tauto_feed_type_run(const tauto_feed *feed, tauto_open_inputs *inputs, tauto_type *types) {
  tauto_status status = tauto_open_inputs_type(inputs, &feed->interface, types);
  if (status == TAUTO_BAD_INPUT && feed->why_fixed) tauto_error_add_line("%s", feed->why_fixed);
  return tauto_open_inputs_name_in_error(inputs, status);
}
