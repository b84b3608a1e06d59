#include "engine/steps/rounded_tensors.h"

#include "engine/core/frame.h"
#include "kernels/levels/pool.h"

/* What is known of a tensor, by the id of its root. */
typedef struct {
  bool needs_floats; /* some step reads it that cannot take it rounded */
  bool is_pooled;
  bool is_rounded;
} tensor_facts;

typedef struct {
  tauto_planner *planner;
  const tauto_rounding_microkernels *rounding;
  tensor_facts *facts;
} rounder;

static tensor_facts *facts_of(const rounder *r, const tauto_value *value) {
  return &r->facts[r->planner->plan->places[value->id].root->id];
}

static bool may_be_rounded(const rounder *r, const tauto_value *value) {
  const tauto_place *places = r->planner->plan->places;
  return places[places[value->id].root->id].home == TAUTO_IN_WORKSPACE && !facts_of(r, value)->needs_floats;
}

static bool only_calls(const tauto_step *step, tauto_kernel kernel) {
  return step->calls && step->calls->kernel == kernel && !step->calls->next;
}

/* ---- Maxima ---- */

/* Rounding keeps the order of numbers, so it may come before a maximum. Each window must meet the image. */
static bool can_pool_rounded(const tauto_step *step) {
  if (!only_calls(step, TAUTO_KERNEL_POOL) || step->calls->pooling->kind != TAUTO_POOL_MAX) return false;
  const tauto_geometry *g = &step->calls->pooling->geometry;
  for (int axis = 0; axis < TAUTO_SPATIAL; axis++)
    if (g->dilation[axis] > 1 || g->begin[axis] >= g->kernel[axis] ||
        (g->out.size[axis] - 1) * g->stride[axis] - g->begin[axis] >= g->in.size[axis])
      return false;
  return g->in.channel_step == 1 && g->in.channels % TAUTO_TERM_QUAD == 0;
}

/* Numbers that are not negative have the order of their bits, and the canonical NaN comes after them all. */
static bool has_order_of_integers(const tauto_epilogue *epilogue) {
  return epilogue->low >= 0 && epilogue->high >= 0 && !epilogue->function.kind;
}

static tauto_status pool_bits(tauto_cpu cpu, const void *arguments, const tauto_step *step, const tauto_frame *frame) {
  tauto_level_pool_run(cpu, arguments, tauto_frame_data(frame, step->in[0]), tauto_frame_data(frame, step->out[0]),
                       NULL);
  return TAUTO_OK;
}

static tauto_status change_pooling(const rounder *r, tauto_step *step) {
  tauto_level_pooling pooling = {
      .fold = TAUTO_GREATEST_LEVEL, .dtype = TAUTO_INT16, .geometry = step->calls->pooling->geometry};
  facts_of(r, step->out[0])->is_rounded = true;
  step->calls = step->last_call = NULL;
  step->kernel_name = "pool-bf16";
  return tauto_step_add_routine(r->planner, step, pool_bits, TAUTO_KEEP(r->planner, pooling));
}

/* ---- Convolutions ---- */

static bool reads_rounded(const tauto_step *step, int position) {
  int part = position - TAUTO_CONV_FIRST_PART;
  return only_calls(step, TAUTO_KERNEL_CONV) && part >= 0 && part < step->calls->conv->parts.count &&
         tauto_conv_reads_rounded(step->calls->conv, part);
}

/* A stage costs one more pass, which pays only for an output that is far larger than the first-level cache. */
static bool should_round_output(const rounder *r, const tauto_step *step) {
  enum { LEAST_STAGED = 32 * 1024 };
  const tauto_conv *conv = step->calls->conv;
  const tauto_value *y = step->out[0];
  if (!may_be_rounded(r, y) || (facts_of(r, y)->is_pooled && !has_order_of_integers(&conv->epilogue))) return false;
  tauto_output_rounding way = tauto_conv_rounds_output(conv);
  return way == TAUTO_ROUNDED_AT_ONCE || (way == TAUTO_ROUNDED_FROM_STAGE && tauto_shape_of(y).count >= LEAST_STAGED);
}

static tauto_status change_convolution(const rounder *r, tauto_step *step) {
  tauto_conv conv = *step->calls->conv;
  for (int part = 0; part < conv.parts.count; part++)
    conv.rounded_parts |= (uint64_t)facts_of(r, step->in[TAUTO_CONV_FIRST_PART + part])->is_rounded << part;
  if (should_round_output(r, step)) {
    facts_of(r, step->out[0])->is_rounded = true;
    conv.output_rounding = r->rounding;
    step->reusable = NULL;
    if (tauto_conv_rounds_output(&conv) == TAUTO_ROUNDED_FROM_STAGE)
      TAUTO_TRY(tauto_conv_plan(&conv, r->planner->threads, r->planner->arena));
    step->scratch_size = conv.scratch_size;
  }
  if (conv.rounded_parts || conv.output_rounding) TAUTO_NEED_MEMORY(step->calls->conv = TAUTO_KEEP(r->planner, conv));
  return TAUTO_OK;
}

/* ---- The plan ---- */

static void note_readers(const rounder *r, const tauto_step *step) {
  if (can_pool_rounded(step) && may_be_rounded(r, step->out[0])) {
    facts_of(r, step->in[0])->is_pooled = true;
    return;
  }
  for (int i = 0; i < step->in_count; i++)
    if (step->in[i] && !reads_rounded(step, i)) facts_of(r, step->in[i])->needs_floats = true;
}

/* The GPU's back end copies whole tensors of floats, and does not fuse deeply. */
static const tauto_rounding_microkernels *rounding_in(const tauto_planner *planner) {
  for (size_t i = 0; planner->backend->fuses_deeply && i < planner->plan->steps.count; i++) {
    const tauto_step *step = &planner->plan->steps.items[i];
    const tauto_rounding_microkernels *rounding =
        only_calls(step, TAUTO_KERNEL_CONV) ? tauto_rounding_for(&step->calls->conv->filter->packed) : NULL;
    if (rounding) return rounding->size == sizeof(uint16_t) ? rounding : NULL;
  }
  return NULL;
}

tauto_status tauto_store_tensors_rounded(tauto_planner *planner) {
  tauto_plan *plan = planner->plan;
  rounder r = {.planner = planner, .rounding = rounding_in(planner)};
  if (!r.rounding) return TAUTO_OK;
  TAUTO_NEED_MEMORY(r.facts = tauto_arena_alloc(planner->arena, plan->graph->values.count, sizeof *r.facts));
  for (size_t i = plan->steps.count; i-- > 0;) note_readers(&r, &plan->steps.items[i]);
  for (tauto_step *step = plan->steps.items; step < plan->steps.items + plan->steps.count; step++) {
    if (only_calls(step, TAUTO_KERNEL_CONV))
      TAUTO_TRY(change_convolution(&r, step));
    else if (can_pool_rounded(step) && facts_of(&r, step->in[0])->is_rounded)
      TAUTO_TRY(change_pooling(&r, step));
  }
  return TAUTO_OK;
}
