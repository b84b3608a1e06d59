#include "verify/evaluate/run.h"

#include <math.h>

#include "base/assert.h"
#include "ops/core/reals.h"
#include "ops/ops.h"

enum { ALWAYS_KEPT_BYTES = 1024 };

typedef struct tauto_value_slot {
  tauto_tensor plain, *trials; /* no trials if nothing perturbs the value */
  bool held, perturbed, anchored;
  bool wanted;    /* an output depends on it */
  bool evaluated; /* of a node's first output: the node has run in this pass */
  int pins, unread;
  size_t bytes, visit;
} value_slot;

typedef TAUTO_LIST(const tauto_node *) node_list;

static value_slot *slot_of(const tauto_run *run, const tauto_value *value) {
  TAUTO_ASSERT(value->graph == run->graph);
  return &run->slots[value->id];
}

bool tauto_run_is_data(const tauto_run *run, const tauto_value *value) {
  return value && run->roles[value->id].from_data && slot_of(run, value)->wanted && !value->type.containers &&
         tauto_dtype_in(value->type.dtype, TAUTO_COMPUTABLE);
}

static void count_bytes(tauto_run *run, value_slot *s) {
  run->bytes -= s->bytes;
  s->bytes = s->held ? tauto_tensor_bytes(&s->plain) * (s->trials ? 1 + (size_t)run->trials : 1) : 0;
  run->bytes += s->bytes;
}

static void drop_trials(tauto_run *run, value_slot *s) {
  tauto_release_all(s->trials, (size_t)run->trials);
  tauto_free(s->trials);
  s->trials = NULL;
  s->perturbed = false;
  count_bytes(run, s);
}

static void drop(tauto_run *run, value_slot *s) {
  tauto_tensor_release(&s->plain);
  s->held = false;
  drop_trials(run, s);
}

static void hold(tauto_run *run, value_slot *s, tauto_tensor tensor) {
  tauto_tensor_release(&s->plain);
  s->plain = tensor;
  s->held = true;
  count_bytes(run, s);
}

static void count_readers(tauto_run *run) {
  for (value_slot *s = run->slots; s < run->slots + run->graph->values.count; s++) s->evaluated = false, s->unread = 0;
  for (const tauto_node *node = run->graph->first; node; node = node->next)
    for (int i = 0; i < node->in_count; i++)
      if (node->in[i] && (!node->op || run->roles[node->out[0]->id].needed)) {
        slot_of(run, node->in[i])->wanted = true;
        slot_of(run, node->in[i])->unread += !run->skips;
      }
}

tauto_status tauto_run_open(tauto_run *run, const tauto_tensor *inputs) {
  const tauto_graph *graph = run->graph;
  TAUTO_ASSERT(run->trials <= TAUTO_MOST_TRIALS);
  TAUTO_NEED_MEMORY(run->roles = tauto_evaluator_roles(run->evaluator, graph));
  TAUTO_NEED_MEMORY(run->slots = tauto_alloc(graph->values.count, sizeof *run->slots));
  for (size_t i = 0; i < graph->inputs.count; i++)
    tauto_run_anchor(run, graph->inputs.items[i], inputs ? &inputs[i] : NULL);
  count_readers(run);
  return TAUTO_OK;
}

void tauto_run_close(tauto_run *run) {
  for (size_t i = 0; run->slots && i < run->graph->values.count; i++) drop(run, &run->slots[i]);
  tauto_free(run->slots);
  tauto_free(run->idle.items);
  run->slots = NULL;
  run->idle.items = NULL;
}

void tauto_run_rewind(tauto_run *run) {
  if (!run->dropped) return;
  TAUTO_EACH_NODE(node, run->graph)
    for (int i = 0; i < node->out_count; i++) drop(run, slot_of(run, node->out[i]));
  run->first_idle = run->idle.count = 0;
  count_readers(run);
}

void tauto_run_anchor(tauto_run *run, const tauto_value *value, const tauto_tensor *tensor) {
  value_slot *s = slot_of(run, value);
  s->anchored = true;
  drop_trials(run, s);
  if (tensor) hold(run, s, tauto_tensor_share(tensor));
}

void tauto_run_forget(tauto_run *run, const tauto_value *value) {
  slot_of(run, value)->anchored = false;
  drop(run, slot_of(run, value));
}

static bool is_idle(const value_slot *s) { return s->held && !s->pins && !s->unread; }

/* Weights that were only rearranged for one node go at once, as they would crowd out the data. */
static tauto_status unpin(tauto_run *run, const tauto_value *value) {
  value_slot *s = slot_of(run, value);
  TAUTO_ASSERT(s->pins > 0);
  s->pins--;
  if (!value->producer || !is_idle(s) || (s->bytes <= ALWAYS_KEPT_BYTES && !run->skips)) return TAUTO_OK;
  if (!run->roles[value->id].from_data)
    drop(run, s);
  else
    TAUTO_NEED_MEMORY(TAUTO_PUSH(run->idle, value->id));
  while (run->bytes > run->budget && run->first_idle < run->idle.count) {
    value_slot *oldest = &run->slots[run->idle.items[run->first_idle++]];
    run->dropped |= is_idle(oldest);
    if (is_idle(oldest)) drop(run, oldest);
  }
  return TAUTO_OK;
}

static bool is_quiet(const tauto_run *run, const tauto_value *value) {
  return !value->producer || slot_of(run, value)->anchored || run->roles[value->id].typed ||
         value->producer->op->traits & TAUTO_OP_READS_SHAPE;
}

static const tauto_tensor *tensor_of(const tauto_run *run, const tauto_value *value, int trial) {
  static const tauto_tensor omitted;
  if (!value || value->constant) return value ? value->constant : &omitted;
  const value_slot *s = slot_of(run, value);
  return trial && s->trials ? &s->trials[trial - 1] : &s->plain;
}

/* A choice is undecided if an operand that is moved by many times its noise changes it. Trials go in pairs that move
 * opposite ways, so one of the two crosses any edge within reach. */
static tauto_status exaggerate(tauto_run *run, const tauto_value *value, int trial, tauto_tensor *pushed) {
  enum { TIMES = 32, MOST_OF_SPREAD = 16, MOST_BESIDE_STEPS = 4096, NEAR_TIE = 64, FAR_ONE_IN = 4 };
  const tauto_tensor *plain = tensor_of(run, value, 0), *own = tensor_of(run, value, trial);
  const tauto_tensor *leader = tensor_of(run, value, trial - (trial % 2 == 0));
  if (own == plain || !tauto_is_float(value) || value->type.containers || !tauto_tensor_same_shape(own, plain) ||
      !tauto_tensor_same_shape(leader, plain)) {
    *pushed = tauto_tensor_share(own);
    return TAUTO_OK;
  }
  TAUTO_TRY(tauto_tensor_new(pushed, TAUTO_FLOAT64, own->rank, own->dims));
  /* Whole steps are large enough as they are, so beside them only the noise of floats is pushed. */
  bool stepped = run->evaluator->rounding.steps != TAUTO_NO_STEPS;
  double size = tauto_summarize(plain).rms, most = size / (stepped ? MOST_BESIDE_STEPS : MOST_OF_SPREAD);
  double times = trial % 2 ? TIMES : -TIMES;
  int64_t far = 0;
  for (int64_t i = 0; i < own->count; i++) {
    double push = times * (tauto_get_real(leader, i) - tauto_get_real(plain, i));
    tauto_set_real(pushed, i, tauto_get_real(own, i) + (isnan(push) ? 0 : fmax(fmin(push, most), -most)));
    far += fabs(push) * NEAR_TIE > size;
  }
  run->noisy_choice |= !stepped && far * FAR_ONE_IN > own->count;
  return TAUTO_OK;
}

/* Operands that have passed each other could have been equal, though no trial will ever make them so. */
static tauto_status mark_crossings(const tauto_run *run, const tauto_node *node, const tauto_tensor *pushed,
                                   const tauto_tensor *equal) {
  tauto_node less = *node;
  less.op = &tauto_op_less;
  tauto_tensor plain[] = {*tensor_of(run, node->in[0], 0), *tensor_of(run, node->in[1], 0)}, before = {0}, after = {0};
  tauto_status status = tauto_evaluate(run->evaluator, &less, 0, plain, &before);
  if (status == TAUTO_OK) status = tauto_evaluate(run->evaluator, &less, 0, pushed, &after);
  if (status != TAUTO_OK) run->evaluator->failed = node;
  for (int64_t i = 0; status == TAUTO_OK && tauto_tensor_same_shape(&before, &after) && i < after.count; i++)
    if (tauto_get_int(&before, i) != tauto_get_int(&after, i)) tauto_set_int(equal, i, true);
  tauto_tensor_release(&before);
  tauto_tensor_release(&after);
  return status;
}

static tauto_status evaluate_trial(tauto_run *run, const tauto_node *node, int trial, tauto_tensor *in) {
  tauto_tensor *out = memset(in + node->in_count, 0, (size_t)node->out_count * sizeof *in);
  bool chooses = trial && (tauto_is_discrete(node) || node->op->numerics & TAUTO_NUMERIC_RANKS) && !node->body_count;
  tauto_status status = TAUTO_OK;
  for (int i = 0; i < node->in_count && status == TAUTO_OK; i++)
    if (chooses)
      status = exaggerate(run, node->in[i], trial, &in[i]);
    else
      in[i] = tauto_tensor_share(tensor_of(run, node->in[i], trial));
  if (status == TAUTO_OK) status = tauto_evaluate(run->evaluator, node, trial, in, out);
  if (status == TAUTO_OK && trial && node->op == &tauto_op_equal && tauto_is_float(node->in[0]))
    status = mark_crossings(run, node, in, out);
  if (status != TAUTO_OK) tauto_release_all(out, (size_t)node->out_count);
  tauto_release_all(in, (size_t)node->in_count);
  /* Perturbed operands may be invalid, as an index that has moved out of range is. That trial then shows no change. */
  if (status != TAUTO_OK && (!trial || !tauto_is_rejection(status))) return status;
  for (int i = 0; i < node->out_count; i++) {
    value_slot *s = slot_of(run, node->out[i]);
    if (trial && s->trials)
      s->trials[trial - 1] = status == TAUTO_OK ? out[i] : tauto_tensor_share(&s->plain);
    else if (!trial && !s->held && !(s->anchored && run->restore))
      hold(run, s, out[i]);
    else
      tauto_tensor_release(&out[i]);
  }
  return TAUTO_OK;
}

/* False where the trials could only repeat the plain result. */
static bool needs_trials(const tauto_run *run, const tauto_node *node) {
  bool from_data = run->roles[node->out[0]->id].from_data;
  for (int i = 0; i < node->in_count; i++) {
    const tauto_value *x = node->in[i];
    if (x && (slot_of(run, x)->trials || (from_data && tauto_is_float(x) && !run->roles[x->id].from_data))) return true;
  }
  return !(node->op->traits & TAUTO_OP_MOVES_DATA);
}

static tauto_status evaluate_trials(tauto_run *run, const tauto_node *node, bool perturbed, tauto_tensor *in) {
  bool held = true, trials = perturbed && needs_trials(run, node);
  for (int i = 0; i < node->out_count; i++) held &= slot_of(run, node->out[i])->held;
  if (!held) TAUTO_TRY(evaluate_trial(run, node, 0, in));
  for (int i = 0; perturbed && i < node->out_count; i++) {
    value_slot *s = slot_of(run, node->out[i]);
    drop_trials(run, s);
    if (trials && !s->anchored) TAUTO_NEED_MEMORY(s->trials = tauto_alloc((size_t)run->trials, sizeof *s->trials));
    s->perturbed = true;
    count_bytes(run, s);
  }
  for (int trial = 1; trials && trial <= run->trials; trial++) TAUTO_TRY(evaluate_trial(run, node, trial, in));
  return TAUTO_OK;
}

static tauto_status evaluate_node(tauto_run *run, const tauto_node *node, bool perturbed) {
  tauto_tensor *tensors = tauto_alloc((size_t)node->in_count + (size_t)node->out_count, sizeof *tensors);
  TAUTO_NEED_MEMORY(tensors);
  for (int i = 0; i < node->out_count; i++) slot_of(run, node->out[i])->pins++;
  tauto_status status = evaluate_trials(run, node, perturbed, tensors);
  tauto_free(tensors);
  TAUTO_TRY(status);
  bool first = !slot_of(run, node->out[0])->evaluated && !run->skips;
  slot_of(run, node->out[0])->evaluated = true;
  for (int i = 0; i < node->in_count; i++) {
    if (!node->in[i]) continue;
    slot_of(run, node->in[i])->unread -= first;
    TAUTO_TRY(unpin(run, node->in[i]));
  }
  for (int i = 0; i < node->out_count; i++) TAUTO_TRY(unpin(run, node->out[i]));
  return TAUTO_OK;
}

/* Whether the value's node is not to be evaluated by this request: it is at hand, or a request of its own gets it. */
static bool ends_region(const tauto_run *run, const tauto_value *value, bool perturbed) {
  const value_slot *s = slot_of(run, value);
  if (!value->producer || (s->anchored && run->restore)) return true;
  return perturbed ? s->perturbed || is_quiet(run, value) : s->held;
}

/* Lists the nodes that `value` still needs in an order in which they can run, and pins what they read. A node lies on
 * the stack twice, the second time under NULL, which marks that its operands have been listed. */
static tauto_status list_region(tauto_run *run, const tauto_value *value, bool perturbed, node_list *stack,
                                node_list *region) {
  run->visit++;
  TAUTO_NEED_MEMORY(TAUTO_PUSH(*stack, value->producer));
  while (stack->count) {
    const tauto_node *node = stack->items[--stack->count];
    if (!node) {
      node = stack->items[--stack->count];
      TAUTO_NEED_MEMORY(TAUTO_PUSH(*region, node));
      continue;
    }
    if (slot_of(run, node->out[0])->visit == run->visit) continue;
    slot_of(run, node->out[0])->visit = run->visit;
    TAUTO_NEED_MEMORY(TAUTO_PUSH(*stack, node) && TAUTO_PUSH(*stack, NULL));
    for (int i = node->in_count - 1; i >= 0; i--) {
      if (!node->in[i]) continue;
      slot_of(run, node->in[i])->pins++;
      if (!ends_region(run, node->in[i], perturbed)) TAUTO_NEED_MEMORY(TAUTO_PUSH(*stack, node->in[i]->producer));
    }
  }
  return TAUTO_OK;
}

static tauto_status obtain(tauto_run *run, const tauto_value *value, bool perturbed);

static tauto_status evaluate_region(tauto_run *run, const node_list *region, bool perturbed) {
  for (size_t n = 0; n < region->count; n++) {
    const tauto_node *node = region->items[n];
    for (int i = 0; i < node->in_count; i++)
      if (node->in[i]) TAUTO_TRY(obtain(run, node->in[i], false));
    TAUTO_TRY(evaluate_node(run, node, perturbed));
  }
  return TAUTO_OK;
}

/* The value is pinned. A request for trials may make one for plain values, which makes none. */
static tauto_status obtain(tauto_run *run, const tauto_value *value, bool perturbed) {
  value_slot *s = slot_of(run, value);
  if (value->constant) return TAUTO_OK;
  perturbed = perturbed && !is_quiet(run, value);
  if (perturbed ? s->perturbed : s->held) return TAUTO_OK;
  if (s->anchored && run->restore) {
    tauto_tensor tensor;
    TAUTO_TRY(run->restore(run->context, value, &tensor));
    hold(run, s, tensor);
    return TAUTO_OK;
  }
  node_list stack = {0}, region = {0};
  tauto_status status = list_region(run, value, perturbed, &stack, &region);
  if (status == TAUTO_OK) status = evaluate_region(run, &region, perturbed);
  tauto_free(stack.items);
  tauto_free(region.items);
  return status;
}

tauto_status tauto_run_get(tauto_run *run, const tauto_value *value, bool perturbed, tauto_ensemble *ensemble) {
  value_slot *s = slot_of(run, value);
  s->pins++;
  TAUTO_TRY(obtain(run, value, perturbed));
  ensemble->plain = tauto_tensor_share(tensor_of(run, value, 0));
  for (; perturbed && s->trials && ensemble->trial_count < run->trials; ensemble->trial_count++)
    ensemble->trials[ensemble->trial_count] = tauto_tensor_share(&s->trials[ensemble->trial_count]);
  tauto_status status = unpin(run, value);
  if (status != TAUTO_OK) tauto_ensemble_release(ensemble);
  return status;
}

tauto_status tauto_run_plainly(tauto_evaluator *evaluator, const tauto_graph *graph, const tauto_tensor *inputs,
                               tauto_tensor *outputs) {
  tauto_run run = {.evaluator = evaluator, .graph = graph};
  tauto_status status = tauto_run_open(&run, inputs);
  for (int i = 0; status == TAUTO_OK && i < graph->results->in_count; i++) {
    tauto_ensemble output = {0};
    status = tauto_run_get(&run, graph->results->in[i], false, &output);
    outputs[i] = output.plain;
  }
  tauto_run_close(&run);
  return status;
}
