/* What becomes of a model that a reader has accepted: it is described, converted, tiled or run. Small ones are also
 * verified, so a rewrite or a kernel that changes the result is a finding, and so is a false alarm. */
#include <limits.h>
#include <unistd.h>

#include "engine/engine.h"
#include "model/arrays.h"
#include "model/model.h"
#include "targets.h"

enum { MOST_ELEMENTS = 1 << 13, MOST_INPUTS = 16, MOST_QUESTIONS = 6 };

typedef struct {
  const tauto_model *model;
  uint64_t random;
  const char *scratch;
} use;

static int pick(use *u, int count) { return (int)(tauto_random_bits(&u->random) % (uint64_t)count); }

static bool is_small(const tauto_graph *graph) {
  enum { OPEN_SIZE = 10 };
  for (size_t i = 0; i < graph->values.count; i++) {
    const tauto_type *type = &graph->values.items[i]->type;
    double elements = tauto_type_elements(type);
    for (int axis = 1; axis < type->rank; axis++) elements *= tauto_dim_is_fixed(type->dims[axis]) ? 1 : OPEN_SIZE;
    if (elements > MOST_ELEMENTS) return false;
  }
  TAUTO_EACH_BODY(body, graph)
    if (!is_small(*body)) return false;
  return true;
}

static tauto_status describe(use *u) {
  char *report = NULL;
  tauto_status status = tauto_model_describe(u->model, TAUTO_AS_BOTH, &report);
  tauto_string_free(report);
  return status;
}

static tauto_status convert(use *u, tauto_convert_options options) {
  char path[PATH_MAX], *report = NULL;
  snprintf(path, sizeof path, "%s/converted", u->scratch);
  options.struct_size = sizeof options;
  options.exact = !pick(u, 4);
  options.no_verify = pick(u, 2) || !is_small(u->model->graph);
  options.verify = &(tauto_verify_options){TAUTO_VERIFY_OPTIONS_INIT, .threads = 1};
  tauto_status status = tauto_model_convert(u->model, path, &options, &report);
  tauto_string_free(report);
  unlink(path);
  TAUTO_TRY_IN(status, "as %s, opset %d", options.format, options.opset);
  return TAUTO_OK;
}

static tauto_status convert_to_onnx(use *u) {
  int opset = pick(u, 2) ? 9 + pick(u, 15) : 0;
  return convert(u,
                 (tauto_convert_options){.format = "onnx", .opset = opset, .target = pick(u, 6) ? NULL : "tensorrt"});
}

/* Reading a Keras file back starts a process, so that is done less often. */
static tauto_status convert_to_others(use *u) {
  static const char *const targets[] = {"tflite", "tflite", "tflite-gpu", "tflite-micro"};
  tauto_status status = convert(u, (tauto_convert_options){.format = "graphdef"});
  if (fuzz_is_finding(status)) return status;
  return convert(u, pick(u, 4)
                        ? (tauto_convert_options){.format = "tflite", .target = targets[pick(u, TAUTO_COUNT(targets))]}
                        : (tauto_convert_options){.format = "keras"});
}

/* False if the inputs would be many or large. */
static bool choose_shapes(use *u, tauto_shape *shapes, int64_t (*dims)[TAUTO_MAX_RANK]) {
  const tauto_interface *ports = &u->model->interface;
  int64_t batch = pick(u, 3), size = pick(u, 13);
  for (size_t i = 0; i < ports->input_count; i++) {
    const tauto_port *port = &ports->inputs[i];
    double elements = 1;
    for (int axis = 0; i < MOST_INPUTS && axis < port->rank; axis++) {
      dims[i][axis] = port->dims[axis] >= 0 ? port->dims[axis] : axis ? size : batch;
      elements *= (double)tauto_max(dims[i][axis], 1);
    }
    if (i == MOST_INPUTS || elements > MOST_ELEMENTS) return false;
    shapes[i] = (tauto_shape){port->name, (int)tauto_max(port->rank, 0), dims[i]};
  }
  return true;
}

static tauto_status tile(use *u) {
  tauto_shape shapes[MOST_INPUTS];
  int64_t dims[MOST_INPUTS][TAUTO_MAX_RANK];
  tauto_tiling *tiling = NULL;
  if (!choose_shapes(u, shapes, dims)) return TAUTO_OK;
  tauto_status status = tauto_model_tile(u->model, shapes, u->model->interface.input_count, pick(u, 4), 2, &tiling);
  tauto_tiling_free(tiling);
  return status;
}

/* Integers may be indices or sizes, so now and then they are wild. */
static void fill(use *u, const tauto_tensor *x) {
  static const int64_t wild[] = {-1, -2, 5, 100, INT32_MAX, INT32_MIN, INT64_MAX, INT64_MIN};
  bool tame = pick(u, 4);
  for (int64_t i = 0; i < x->count; i++)
    if (tauto_dtype_in(x->dtype, TAUTO_FLOATS))
      tauto_set_real(x, i, pick(u, 4001) / 999.0 - 2);
    else
      tauto_set_int(x, i, tame || pick(u, 2) ? pick(u, 3) : wild[pick(u, TAUTO_COUNT(wild))]);
}

static tauto_status judge(use *u, const tauto_array *inputs, const tauto_arrays *outputs) {
  tauto_verdict verdict;
  char *report = NULL;
  tauto_verify_options options = {TAUTO_VERIFY_OPTIONS_INIT, inputs, u->model->interface.input_count, .threads = 1};
  TAUTO_TRY(tauto_model_verify_against(u->model, outputs->items, outputs->count, &options, &verdict, &report));
  tauto_error_set("the engine's results: %s", report);
  tauto_string_free(report);
  return verdict == TAUTO_DIFFERENT ? TAUTO_CHECK_FAILED : TAUTO_OK;
}

static tauto_status run_session(use *u, tauto_session *session, tauto_arena *arena) {
  const tauto_interface *ports = &u->model->interface;
  tauto_shape shapes[MOST_INPUTS];
  tauto_array inputs[MOST_INPUTS];
  int64_t dims[MOST_INPUTS][TAUTO_MAX_RANK];
  if (!choose_shapes(u, shapes, dims)) return TAUTO_OK;
  for (size_t i = 0; i < ports->input_count; i++) {
    tauto_tensor x;
    TAUTO_TRY(tauto_tensor_describe(&x, ports->inputs[i].dtype, shapes[i].rank, dims[i]));
    TAUTO_NEED_MEMORY(x.data = tauto_arena_alloc(arena, tauto_tensor_bytes(&x), 1));
    if (tauto_dtype_in(x.dtype, TAUTO_COMPUTABLE)) fill(u, &x);
    inputs[i] = (tauto_array){shapes[i].name, x.dtype, x.rank, dims[i], x.data};
  }
  tauto_arrays *outputs;
  TAUTO_TRY(tauto_session_run(session, inputs, ports->input_count, &outputs));
  tauto_status status = pick(u, 2) ? judge(u, inputs, outputs) : TAUTO_OK;
  tauto_arrays_free(outputs);
  return status;
}

static tauto_status run(use *u) {
  tauto_session *session;
  tauto_arena arena = {0};
  tauto_session_options options = {TAUTO_SESSION_OPTIONS_INIT, .threads = 1, .isa = "portable", .seed = &(uint64_t){0}};
  TAUTO_TRY(tauto_session_create(u->model, &options, &session));
  tauto_status status = is_small(u->model->graph) ? run_session(u, session, &arena) : TAUTO_OK;
  tauto_arena_free(&arena);
  tauto_session_free(session);
  return status;
}

static bool has_had_enough(void *questions) { return ++*(int *)questions >= MOST_QUESTIONS; }

/* A valid model may compute for ever. What an interrupt cannot stop runs into libFuzzer's timeout. */
tauto_status fuzz_use(const tauto_model *model, uint64_t variety, const char *scratch) {
  static tauto_status (*const uses[])(use *) = {
      describe, tile, convert_to_onnx, convert_to_onnx, convert_to_onnx, convert_to_others, convert_to_others, run,
      run,      run};
  use u = {model, variety, scratch};
  tauto_interrupt_when(has_had_enough, &(int){0});
  tauto_status status = uses[pick(&u, TAUTO_COUNT(uses))](&u);
  tauto_interrupt_when(NULL, NULL);
  return fuzz_is_finding(status) ? status : TAUTO_OK;
}
