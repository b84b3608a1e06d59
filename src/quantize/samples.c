#include "quantize/samples.h"

#include <inttypes.h>
#include <math.h>

#include "base/interrupt.h"
#include "base/os/mapping.h"
#include "feed/batches.h"
#include "formats/numpy/streams.h"
#include "model/arrays.h"
#include "model/bind.h"
#include "model/multiples.h"

typedef struct {
  const tauto_interface *interface;
  const tauto_graph *graph;
  tauto_sample_taker taker;
  double share, share_of_batch; /* of all the data: what came before the current arrays, and these */
  tauto_bytes file;             /* that they lie in, if any */
  int64_t total;
} reader;

/* Describes one sample of an array, and counts the samples. A scalar is one sample. */
static tauto_status cut(const tauto_port *port, const tauto_tensor *whole, tauto_tensor *sample, int64_t *count) {
  int64_t dims[TAUTO_MAX_RANK + 1] = {1};
  memcpy(dims + 1, whole->dims, (size_t)whole->rank * sizeof *dims);
  *count = 1;
  if (port->rank >= 0 && whole->rank == port->rank + 1) {
    *count = whole->dims[0];
    return tauto_tensor_describe(sample, whole->dtype, port->rank, dims + 2);
  }
  if (whole->rank == port->rank - 1) {
    TAUTO_TRY(tauto_tensor_describe(sample, whole->dtype, port->rank, dims));
    if (tauto_port_takes_shape(port, sample)) return TAUTO_OK;
  } else if (whole->rank && (port->rank < 0 || whole->rank == port->rank)) {
    int64_t batch = port->rank > 0 && port->dims[0] > 0 ? port->dims[0] : 1;
    if (whole->dims[0] >= batch || !whole->dims[0]) dims[1] = batch;
    *count = whole->dims[0] / dims[1];
  }
  /* A shape that does not suit is refused when it is bound. */
  return tauto_tensor_describe(sample, whole->dtype, whole->rank, dims + 1);
}

static tauto_status check_numbers(const tauto_port *port, const tauto_tensor *x) {
  if (port->sequence || !tauto_dtype_in(x->dtype, TAUTO_FLOATS)) return TAUTO_OK;
  for (int64_t i = 0; i < x->count; i++) {
    double number = x->dtype == TAUTO_FLOAT32 ? ((const float *)x->data)[i] : tauto_get_real(x, i);
    TAUTO_REQUIRE(isfinite(number), TAUTO_BAD_INPUT,
                  "input \"%s\" holds %s at element %" PRId64 ", and only finite numbers have a range", port->name,
                  isnan(number) ? "NaN" : "an infinity", i);
  }
  return TAUTO_OK;
}

static tauto_status hand_over(const reader *r, const tauto_arrays *pieces, tauto_tensor *bound, double share) {
  TAUTO_TRY(tauto_bind_inputs(r->interface, pieces->items, pieces->count, bound));
  for (size_t i = 0; i < r->interface->input_count; i++) {
    TAUTO_TRY(check_numbers(&r->interface->inputs[i], &bound[i]));
    if (bound[i].dtype && !bound[i].blob) TAUTO_TRY(tauto_tensor_unshare(&bound[i]));
  }
  tauto_status status = r->taker.take(r->taker.context, bound, share);
  return r->interface->state_count ? status : tauto_blame_sides_of(r->graph, bound, status);
}

static tauto_status read_sample(const reader *r, tauto_array_stream *streams, const tauto_arrays *pieces,
                                double share) {
  for (size_t i = 0; i < pieces->count; i++) TAUTO_TRY(tauto_array_stream_read(&streams[i], &pieces->tensors[i]));
  if (r->file.data) tauto_file_page_out(r->file);
  tauto_arrays *bound = tauto_arrays_new(NULL, r->interface->input_count, 0);
  TAUTO_NEED_MEMORY(bound);
  tauto_status status = hand_over(r, pieces, bound->tensors, share);
  tauto_arrays_free(bound);
  return status;
}

static tauto_status read_pieces(reader *r, tauto_array_stream *streams, tauto_arrays *pieces) {
  int64_t count = 0, own;
  for (size_t i = 0, at; i < pieces->count; i++) {
    TAUTO_TRY(tauto_interface_find(r->interface, streams[i].name, TAUTO_BAD_INPUT, &at));
    TAUTO_TRY(cut(&r->interface->inputs[at], &streams[i].whole, &pieces->tensors[i], &own));
    TAUTO_REQUIRE(!i || own == count, TAUTO_BAD_INPUT,
                  "the first axis counts the samples, but \"%s\" has %" PRId64 " and \"%s\" has %" PRId64,
                  streams[0].name, count, streams[i].name, own);
    count = own;
    TAUTO_TRY(tauto_tensor_allocate(&pieces->tensors[i]));
    tauto_arrays_publish(pieces, i, NULL);
    pieces->items[i].name = streams[i].name;
  }
  for (int64_t at = 0; at < count; at++, r->total++) {
    TAUTO_TRY(tauto_interrupt_check());
    TAUTO_TRY_IN(read_sample(r, streams, pieces, r->share + r->share_of_batch * (double)at / (double)count),
                 "sample %" PRId64, r->file.data ? at : r->total);
  }
  r->share += r->share_of_batch;
  return TAUTO_OK;
}

static tauto_status read_batch(reader *r, tauto_array_stream *streams, size_t count) {
  tauto_arrays *pieces = tauto_arrays_new(NULL, count, 0);
  TAUTO_NEED_MEMORY(pieces);
  tauto_status status = read_pieces(r, streams, pieces);
  tauto_arrays_free(pieces);
  return status;
}

static tauto_status read_file(reader *r, const char *path) {
  TAUTO_TRY_IN(tauto_file_map(path, &r->file), "%s", path);
  tauto_array_streams streams = {0};
  tauto_status status = tauto_array_streams_open(r->file, &streams);
  if (status == TAUTO_OK) status = read_batch(r, streams.items, streams.count);
  tauto_array_streams_close(&streams);
  if (tauto_mapping_check(r->file.data) != TAUTO_OK) status = TAUTO_IO_ERROR;
  tauto_file_unmap(r->file);
  TAUTO_TRY_IN(status, "%s", path);
  return TAUTO_OK;
}

static tauto_status stream_arrays(reader *r, const tauto_array *arrays, size_t count, tauto_array_stream *streams) {
  for (size_t i = 0; i < count; i++) {
    TAUTO_REQUIRE(arrays[i].kind == TAUTO_ARRAY_TENSOR, TAUTO_UNSUPPORTED, "a sample must consist of tensors");
    streams[i].name = arrays[i].name;
    TAUTO_TRY_IN(tauto_array_view(&arrays[i], &streams[i].whole), "array %zu", i);
  }
  return read_batch(r, streams, count);
}

static tauto_status read_arrays(reader *r, const tauto_array *arrays, size_t count) {
  tauto_array_stream *streams = tauto_alloc(count, sizeof *streams);
  TAUTO_NEED_MEMORY(streams);
  tauto_status status = stream_arrays(r, arrays, count, streams);
  tauto_free(streams);
  return status;
}

/* A file of arrays may hold more samples than fit in memory, so it is not read through the feed. */
static tauto_status read_run(reader *r, const tauto_feed *feed, size_t run) {
  const char *path = tauto_feed_path(feed, run);
  tauto_arrays *arrays;
  if (!tauto_feed_has_pictures(feed) && !feed->graph) return read_file(r, path);
  TAUTO_TRY(tauto_read_batch(feed, run, 1, &arrays));
  tauto_status status = read_arrays(r, arrays->items, arrays->count);
  tauto_arrays_free(arrays);
  TAUTO_TRY_IN(status, "%s", path);
  return TAUTO_OK;
}

static tauto_status read_path(reader *r, const tauto_model *model, const tauto_quantize_options *options) {
  tauto_feed *feed = NULL;
  tauto_status status =
      tauto_feed_new(model, &(tauto_input_file){.path = options->calibration}, 1, options->pictures, &feed);
  for (size_t run = 0; status == TAUTO_OK && run < tauto_feed_count(feed); run++) {
    r->share_of_batch = 1 / (double)tauto_feed_count(feed);
    status = read_run(r, feed, run);
  }
  tauto_feed_free(feed);
  return status;
}

static tauto_status read_from_caller(reader *r, const tauto_quantize_options *options) {
  for (r->share = NAN;;) {
    tauto_sample_request request = {.context = options->samples_context};
    tauto_status status = options->next_samples(&request);
    TAUTO_REQUIRE(status == TAUTO_OK, status, "the source of the samples has failed");
    if (!request.count) return TAUTO_OK;
    TAUTO_REQUIRE(request.arrays, TAUTO_BAD_ARGUMENT, "arrays are counted, but their list is NULL");
    TAUTO_TRY(read_arrays(r, request.arrays, request.count));
  }
}

tauto_status tauto_read_samples(const tauto_model *model, const tauto_quantize_options *options,
                                tauto_sample_taker taker) {
  reader r = {.interface = &model->interface, .graph = model->graph, .taker = taker};
  const char *path = options->calibration;
  TAUTO_TRY(path ? read_path(&r, model, options) : read_from_caller(&r, options));
  TAUTO_REQUIRE(r.total, TAUTO_BAD_INPUT, "%s%sthere are no samples to calibrate on", path ? path : "",
                path ? ": " : "");
  return TAUTO_OK;
}
