/* A plan's workspace on the GPU has the layout of the host's. Steps that follow each other on the GPU replay as one
 * graph, and a tensor is copied only when a step on the other side reads it. */
#include "engine/gpu/backend.h"

#include "engine/cpu/execute.h"
#include "engine/gpu/record.h"
#include "ops/core/op.h"
#include "ops/core/shapes.h"

typedef struct {
  tauto_backend base;
  tauto_gpu gpu;
  tauto_isa isa; /* the host's, without the weights of 16 bits or fewer that the GPU cannot read */
} gpu_backend;

typedef enum { UPLOAD, DOWNLOAD, ON_HOST, ON_GPU } action_kind;

/* What a run does next. It copies `value`, or runs the step `first` on the host, or runs the steps from there up to
 * `end` on the GPU. */
typedef struct {
  action_kind kind;
  const tauto_value *value;
  size_t first, end;
  tauto_gpu_graph *graph;
} gpu_action;

/* A plan's `backend_state`. */
typedef struct {
  tauto_gpu_queue queue;
  tauto_frame frame;    /* with the GPU's addresses */
  size_t *first_launch; /* of each step, and of one after the last */
  TAUTO_LIST(gpu_action) actions;
} gpu_plan;

static size_t bytes_of(const tauto_value *value) {
  tauto_tensor shape = tauto_shape_of(value);
  return tauto_tensor_bytes(&shape);
}

/* ---- Compiling ---- */

typedef struct {
  tauto_plan *plan;
  gpu_plan *own;
  void **constants;
  bool *on_host, *on_gpu; /* by the id of a root */
  size_t waiting;         /* the first step that is in no action yet */
} gpu_compiler;

static tauto_status add_action(gpu_compiler *c, gpu_action action) {
  TAUTO_NEED_MEMORY(TAUTO_PUSH(c->own->actions, action));
  return TAUTO_OK;
}

/* Makes sure that one side has the value from here on. */
static tauto_status bring(gpu_compiler *c, const tauto_value *value, bool to_gpu) {
  const tauto_value *root = value ? c->plan->places[value->id].root : NULL;
  bool *there = to_gpu ? c->on_gpu : c->on_host;
  if (!root || there[root->id]) return TAUTO_OK;
  there[root->id] = true;
  if (c->plan->places[root->id].home != TAUTO_IN_CONSTANT)
    return add_action(c, (gpu_action){.kind = to_gpu ? UPLOAD : DOWNLOAD, .value = root});
  if (to_gpu) c->constants[root->id] = tauto_gpu_table(&c->own->queue, root->constant->data, bytes_of(root));
  return TAUTO_OK;
}

/* The uploads for these steps are in the list already. They may all go first, as no step on the host lies between. */
static tauto_status end_graph(gpu_compiler *c, size_t end) {
  gpu_plan *own = c->own;
  if (c->waiting == end) return TAUTO_OK;
  TAUTO_TRY(add_action(c, (gpu_action){.kind = ON_GPU, .first = c->waiting, .end = end}));
  return tauto_gpu_capture(&own->queue, own->first_launch[c->waiting], own->first_launch[end],
                           &own->actions.items[own->actions.count - 1].graph);
}

static tauto_status compile_step(gpu_compiler *c, size_t index) {
  gpu_plan *own = c->own;
  tauto_step *step = &c->plan->steps.items[index];
  bool on_gpu = tauto_gpu_can_run(step);
  if (!on_gpu) TAUTO_TRY(end_graph(c, index));
  for (int i = 0; i < step->in_count; i++) TAUTO_TRY(bring(c, step->in[i], on_gpu));
  for (int i = 0; i < step->out_count; i++) (on_gpu ? c->on_gpu : c->on_host)[step->out[i]->id] = true;
  TAUTO_TRY(own->queue.status);
  if (on_gpu) {
    tauto_gpu_record_step(&own->queue, step, &own->frame);
    step->temporary_size = step->scratch_size = 0; /* on the host */
  } else {
    TAUTO_TRY(add_action(c, (gpu_action){.kind = ON_HOST, .first = index}));
    c->waiting = index + 1;
  }
  own->first_launch[index + 1] = own->queue.launches.count;
  TAUTO_TRY(own->queue.status);
  step->kernel_name = tauto_arena_format(&c->plan->graph->arena, "%s:%s", on_gpu ? "cuda" : "cpu", step->kernel_name);
  TAUTO_NEED_MEMORY(step->kernel_name);
  return TAUTO_OK;
}

static tauto_status make_frame(gpu_compiler *c) {
  tauto_plan *plan = c->plan;
  tauto_gpu_queue *queue = &c->own->queue;
  size_t values = plan->graph->values.count, slot_count = 0, temporary_size = 0;
  for (size_t id = 0; id < values; id++)
    if (plan->places[id].home == TAUTO_IN_SLOT) slot_count = tauto_max_size(slot_count, plan->places[id].at + 1);
  tauto_tensor *slots = tauto_arena_alloc(&plan->graph->arena, slot_count, sizeof *slots);
  TAUTO_NEED_MEMORY(slots);
  for (size_t id = 0; id < values; id++) {
    const tauto_place *place = &plan->places[id];
    if (place->home == TAUTO_IN_SLOT) slots[place->at].data = tauto_gpu_memory(queue, bytes_of(place->root));
  }
  for (size_t i = 0; i < plan->steps.count; i++)
    temporary_size = tauto_max_size(temporary_size, tauto_gpu_temporary_size(&plan->steps.items[i]));
  char *workspace = tauto_gpu_memory(queue, plan->tensors_size + temporary_size);
  TAUTO_TRY(queue->status);
  c->own->frame = (tauto_frame){.plan = plan,
                                .slots = slots,
                                .workspace = workspace,
                                .temporary = workspace + plan->tensors_size,
                                .constants = c->constants};
  return TAUTO_OK;
}

static tauto_status compile(tauto_backend *backend, tauto_plan *plan) {
  const tauto_graph *graph = plan->graph;
  tauto_arena *arena = &plan->graph->arena;
  gpu_compiler c = {.plan = plan,
                    .own = tauto_arena_alloc(arena, 1, sizeof *c.own),
                    .constants = tauto_arena_alloc(arena, graph->values.count, sizeof(void *)),
                    .on_host = tauto_arena_alloc(arena, graph->values.count, sizeof(bool)),
                    .on_gpu = tauto_arena_alloc(arena, graph->values.count, sizeof(bool))};
  TAUTO_NEED_MEMORY(c.own && c.constants && c.on_host && c.on_gpu);
  TAUTO_NEED_MEMORY(c.own->first_launch = tauto_arena_alloc(arena, plan->steps.count + 1, sizeof(size_t)));
  c.own->queue.gpu = &((gpu_backend *)backend)->gpu;
  plan->backend_state = c.own;
  TAUTO_TRY(make_frame(&c));
  for (size_t i = 0; i < graph->inputs.count; i++) c.on_host[graph->inputs.items[i]->id] = true;
  for (size_t i = 0; i < plan->steps.count; i++)
    TAUTO_TRY_IN(compile_step(&c, i), "node \"%s\"", plan->steps.items[i].node->source);
  TAUTO_TRY(end_graph(&c, plan->steps.count));
  for (int i = 0; i < graph->results->in_count; i++) TAUTO_TRY(bring(&c, graph->results->in[i], false));
  return TAUTO_OK;
}

static void discard(void *backend_state) {
  gpu_plan *own = backend_state;
  for (size_t i = 0; i < own->actions.count; i++)
    if (own->actions.items[i].graph) own->queue.gpu->module->discard(own->actions.items[i].graph);
  tauto_free(own->actions.items);
  tauto_gpu_queue_free(&own->queue);
}

/* ---- Running ---- */

/* Launches step by step, so that each has its time. */
static tauto_status observe(const gpu_plan *own, const gpu_action *a, const tauto_observer *observer) {
  const tauto_gpu *gpu = own->queue.gpu;
  for (size_t i = a->first; i < a->end; i++) {
    double seconds;
    TAUTO_TRY(tauto_gpu_check(gpu->module->time(gpu->stream, own->queue.launches.items + own->first_launch[i],
                                                own->first_launch[i + 1] - own->first_launch[i], &seconds)));
    tauto_report_step(observer, &own->frame.plan->steps.items[i], seconds);
  }
  return TAUTO_OK;
}

static tauto_status act(const gpu_action *a, const tauto_frame *frame, const tauto_observer *observer) {
  const gpu_plan *own = frame->plan->backend_state;
  const tauto_gpu *gpu = own->queue.gpu;
  void *here = tauto_frame_data(frame, a->value), *there = tauto_frame_data(&own->frame, a->value);
  switch (a->kind) {
    case UPLOAD: return tauto_gpu_check(gpu->module->upload(gpu->stream, here, there, bytes_of(a->value)));
    case DOWNLOAD: return tauto_gpu_check(gpu->module->download(gpu->stream, there, here, bytes_of(a->value)));
    case ON_HOST: return tauto_execute_step(&frame->plan->steps.items[a->first], frame, observer);
    default: return observer ? observe(own, a, observer) : tauto_gpu_check(gpu->module->replay(gpu->stream, a->graph));
  }
}

/* A plan has one workspace on the GPU, so runs take turns. */
static tauto_status run(const tauto_frame *frame, const tauto_observer *observer) {
  const gpu_plan *own = frame->plan->backend_state;
  tauto_status status = TAUTO_OK;
  tauto_lock_ungated(&own->queue.gpu->lock);
  for (size_t i = 0; i < own->actions.count && status == TAUTO_OK; i++)
    status = act(&own->actions.items[i], frame, observer);
  tauto_unlock_ungated(&own->queue.gpu->lock);
  return status;
}

/* ---- The back end ---- */

static void free_backend(tauto_backend *backend) {
  tauto_gpu_close(&((gpu_backend *)backend)->gpu);
  tauto_free(backend);
}

tauto_status tauto_gpu_backend_new(tauto_cpu cpu, const tauto_gpu_module *module, tauto_backend **backend) {
  gpu_backend *made = tauto_alloc(1, sizeof *made);
  TAUTO_NEED_MEMORY(made);
  if (cpu.isa) {
    made->isa = *cpu.isa;
    made->isa.gemm[TAUTO_FLOAT16] = made->isa.gemm[TAUTO_BFLOAT16] = NULL;
    made->isa.multiply_low_bits = NULL;
    cpu.isa = &made->isa;
  }
  made->base = (tauto_backend){.name = "cuda",
                               .cpu = cpu,
                               .can_fuse = tauto_gpu_can_apply,
                               .fuses_deeply = false,
                               .compile = compile,
                               .run = run,
                               .discard = discard,
                               .free = free_backend};
  tauto_status status = tauto_gpu_open(module, &made->gpu);
  if (status == TAUTO_OK)
    *backend = &made->base;
  else
    tauto_free(made);
  return status;
}
