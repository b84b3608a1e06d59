#include "run/run.h"

#include <inttypes.h>

#include "model/arrays.h"
#include "ops/core/copy.h"
#include "report/run.h"
#include "run/destinations.h"
#include "run/write_arrays.h"
#include "run/write_picture.h"

typedef struct {
  const tauto_feed_run_options *options;
  const char *path;
  tauto_runner runner;
  tauto_grid_maker grid_maker;
  tauto_graph *graph; /* the grid maker's */
  tauto_form_request request;
  tauto_destinations destinations;
  size_t run, failures;
  tauto_run_report report;
} job;

static void show_progress(void *context, double share) {
  const job *j = context;
  size_t count = tauto_feed_count(j->runner.feed);
  char stage[64];
  snprintf(stage, sizeof stage, count > 1 ? "file %zu of %zu" : "tiles", j->run + 1, count);
  if (j->options->progress) j->options->progress(j->options->context, stage, ((double)j->run + share) / (double)count);
}

/* ---- One run ---- */

static tauto_status plan_picture(const job *j, const tauto_pieces *pieces, const tauto_input_picture *source,
                                 tauto_painting *painting) {
  TAUTO_TRY(tauto_plan_painting(&j->request, pieces->wholes, source, painting));
  if (j->destinations.kind != &tauto_output_jpeg) return TAUTO_OK;
  TAUTO_REQUIRE(painting->form == TAUTO_FORM_PICTURE, TAUTO_BAD_ARGUMENT,
                "JPEG would blur a mask or class indices; name a .png file, or give --as picture");
  TAUTO_REQUIRE(painting->raster.channels % 2, TAUTO_BAD_ARGUMENT, "JPEG has no alpha channel; name a .png file");
  painting->raster.bits = 8;
  return TAUTO_OK;
}

static tauto_status make_folder(const job *j) {
  if (j->destinations.in_folder) TAUTO_TRY_IN(tauto_folder_make(j->path), "%s", j->path);
  return TAUTO_OK;
}

static tauto_status write_picture(job *j, tauto_pieces *pieces, const tauto_open_inputs *inputs, const char *path) {
  const tauto_input_picture *source = tauto_first_picture(inputs);
  const char *name = j->runner.feed->interface.outputs->name;
  tauto_painting painting;
  TAUTO_TRY_IN(plan_picture(j, pieces, source, &painting), "%s: output \"%s\"", path, name);
  TAUTO_TRY(make_folder(j));
  const tauto_codec *codec = j->destinations.kind == &tauto_output_jpeg ? &tauto_codec_jpeg : &tauto_codec_png;
  const tauto_raster *size = j->options->resize_back ? &source->original : NULL;
  TAUTO_TRY(tauto_write_pieces_as_picture(pieces, &painting, size, codec, path));
  tauto_run_report_picture(&j->report, tauto_form_names[painting.form], tauto_painting_show(&painting).chars);
  return TAUTO_OK;
}

static tauto_status run_and_write(job *j, tauto_open_inputs *inputs, tauto_pieces *pieces) {
  const char *path = j->destinations.paths[j->run];
  TAUTO_TRY(tauto_session_state_reset(&j->runner.session->state));
  TAUTO_TRY(tauto_feed_open_run(j->runner.feed, j->run, inputs));
  TAUTO_TRY(tauto_pieces_open(pieces, &j->runner, inputs));
  if (!j->destinations.in_folder)
    tauto_run_report_arrays(&j->report, pieces->tile->items, pieces->wholes, pieces->count);
  if (tauto_destinations_are_pictures(&j->destinations)) return write_picture(j, pieces, inputs, path);
  TAUTO_TRY(make_folder(j));
  return tauto_write_pieces_as_arrays(pieces, path, j->destinations.kind == &tauto_output_npy);
}

static tauto_status do_run(job *j) {
  tauto_open_inputs inputs = {0};
  tauto_pieces pieces = {0};
  tauto_status status = run_and_write(j, &inputs, &pieces);
  tauto_pieces_close(&pieces);
  tauto_open_inputs_close(&inputs);
  return status;
}

/* ---- All runs ---- */

/* Any other failure would only come again with the next file. */
static bool concerns_one_file(tauto_status status) {
  return status == TAUTO_BAD_INPUT || status == TAUTO_UNSUPPORTED || status == TAUTO_IO_ERROR ||
         status == TAUTO_NO_MEMORY;
}

static tauto_status do_runs(job *j) {
  const tauto_feed *feed = j->runner.feed;
  for (; j->run < tauto_feed_count(feed); j->run++) {
    tauto_status status = do_run(j);
    if (status != TAUTO_OK && !(j->destinations.in_folder && concerns_one_file(status))) return status;
    if (!j->destinations.in_folder) continue;
    if (status == TAUTO_OK) {
      tauto_run_report_file(&j->report, tauto_feed_path(feed, j->run), j->destinations.paths[j->run]);
      continue;
    }
    j->failures++;
    tauto_run_report_failure(&j->report, tauto_feed_path(feed, j->run), tauto_last_error());
    if (j->options->on_failure) j->options->on_failure(j->options->context, status, tauto_last_error());
  }
  if (j->destinations.in_folder) tauto_run_report_folder(&j->report, feed->others, j->destinations.renamed);
  return TAUTO_OK;
}

static bool is_same_port(const tauto_port *a, const tauto_port *b) {
  bool same = strcmp(a->name, b->name) == 0 && a->dtype == b->dtype && a->rank == b->rank;
  for (int axis = 0; same && axis < a->rank; axis++) same = a->dims[axis] == b->dims[axis];
  return same && a->sequence == b->sequence && a->optional == b->optional;
}

static bool has_same_ports(const tauto_port *a, const tauto_port *b, size_t count) {
  for (size_t i = 0; i < count; i++)
    if (!is_same_port(&a[i], &b[i])) return false;
  return true;
}

static tauto_status check_options(const job *j, const tauto_model *model) {
  const tauto_feed *feed = j->runner.feed;
  const tauto_interface *ours = &feed->interface, *theirs = &model->interface;
  TAUTO_REQUIRE(ours->input_count == theirs->input_count && ours->output_count == theirs->output_count &&
                    ours->state_count == theirs->state_count &&
                    has_same_ports(ours->inputs, theirs->inputs, ours->input_count) &&
                    has_same_ports(ours->outputs, theirs->outputs, ours->output_count),
                TAUTO_BAD_ARGUMENT, "the feed was opened for another model");
  TAUTO_REQUIRE(j->options->tile >= 0, TAUTO_BAD_ARGUMENT, "a tile cannot have %" PRId64 " elements", j->options->tile);
  bool resizes = false;
  for (size_t i = 0; i < feed->sources.count; i++)
    resizes |= feed->sources.items[i].port && feed->sources.items[i].port->resizes;
  TAUTO_REQUIRE(!j->options->resize_back || resizes, TAUTO_BAD_ARGUMENT,
                "--resize-back undoes a --resize, and there is none");
  return TAUTO_OK;
}

static tauto_status prepare(job *j, tauto_model *model) {
  const tauto_feed *feed = j->runner.feed;
  TAUTO_TRY(check_options(j, model));
  TAUTO_TRY(tauto_form_request_of(model, j->options, &j->request));
  TAUTO_TRY(tauto_choose_destinations(feed, model, j->path, &j->request, &j->destinations));
  TAUTO_REQUIRE(!j->options->resize_back || tauto_destinations_are_pictures(&j->destinations), TAUTO_BAD_ARGUMENT,
                "--resize-back is for pictures, and the outputs are arrays");
  if (j->options->tile || feed->graph) {
    if (!feed->graph) TAUTO_TRY(tauto_graph_copy(model->graph, NULL, &j->graph));
    j->grid_maker = (tauto_grid_maker){.graph = feed->graph ? feed->graph : j->graph, .length = j->options->tile};
    j->runner.grid_maker = &j->grid_maker;
  }
  return tauto_session_new_from(model, j->options->session, &j->runner.session);
}

tauto_status tauto_run_files(const tauto_feed *feed, tauto_model *model, const char *path,
                             const tauto_feed_run_options *options, size_t *failures, char **report) {
  job j = {.options = options,
           .path = path,
           .runner = {.feed = feed, .model_path = model->path, .show_progress = show_progress, .context = &j}};
  tauto_status status = prepare(&j, model);
  j.report = tauto_run_report_new(path, j.destinations.in_folder);
  if (status == TAUTO_OK) status = do_runs(&j);
  tauto_session_free(j.runner.session);
  tauto_grid_maker_free(&j.grid_maker);
  tauto_graph_free(j.graph);
  tauto_arena_free(&j.destinations.arena);
  tauto_status reported = tauto_run_report_finish(&j.report, options->style, status == TAUTO_OK ? report : NULL);
  if (status == TAUTO_OK && reported == TAUTO_OK) *failures = j.failures;
  return status == TAUTO_OK ? reported : status;
}
