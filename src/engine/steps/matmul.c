/* The step for a MatMul, with the copies before it and the element-wise nodes after it. A Gemm was decomposed
 * beforehand. */
#include "engine/steps/epilogue.h"
#include "engine/steps/makers.h"
#include "engine/steps/matrices.h"
#include "engine/steps/rows.h"
#include "engine/steps/stages.h"
#include "passes/analysis/linear.h"

/* ---- The operands ---- */

static tauto_status find_right(tauto_planner *planner, tauto_step *step, tauto_gemm *gemm) {
  const tauto_node *node = step->node;
  if (tauto_is_prepared(node, TAUTO_PREPARED_MATRIX)) {
    gemm->weights = node->prepared->matrices;
    return TAUTO_OK;
  }
  tauto_stack stack = tauto_stack_of(node, 1);
  gemm->weights.terms = stack.rows;
  gemm->weights.width = stack.columns;
  if (tauto_shape_of(node->in[1]).count > stack.rows * stack.columns)
    gemm->products = stack.products;
  else /* all the rows of the left operand are then one matrix */
    stack = (tauto_stack){
        .source = tauto_source_of(node->in[1]), .products = 1, .rows = stack.rows, .columns = stack.columns};
  if (planner->backend->fuses_deeply) tauto_stack_look_back(planner, &stack);
  step->in[TAUTO_GEMM_W] = stack.source.value;
  TAUTO_TRY(tauto_stack_describe(planner, &stack, &gemm->w));
  return tauto_packed_lay_out(&gemm->weights);
}

static tauto_status find_left(tauto_planner *planner, tauto_step *step, tauto_gemm *gemm) {
  tauto_rows rows = {.length = gemm->weights.terms};
  gemm->rows = rows.count = tauto_shape_of(step->node->in[0]).count / rows.length;
  step->in[TAUTO_GEMM_X] = step->node->in[0];
  if (gemm->products > 1) {
    tauto_stack stack = tauto_stack_of(step->node, 0);
    tauto_matrices x;
    TAUTO_TRY(tauto_stack_describe(planner, &stack, &x));
    gemm->input_at = x.at;
    gemm->rows = stack.rows;
  }
  if (planner->backend->fuses_deeply) TAUTO_TRY(tauto_trace_rows(planner, &step->in[TAUTO_GEMM_X], &rows));
  gemm->x_rows = rows.at;
  return TAUTO_OK;
}

/* A matrix times one column would fill one lane of each vector. The transposed product fills all, and has the same
 * outputs in the same order. */
static tauto_status find_transposed(tauto_planner *planner, tauto_step *step, tauto_gemm *gemm) {
  tauto_stack matrices = tauto_stack_of(step->node, 0), columns = tauto_stack_of(step->node, 1);
  tauto_matrices left, right;
  tauto_stack_look_back(planner, &matrices);
  TAUTO_TRY(tauto_stack_describe(planner, &matrices, &left));
  TAUTO_TRY(tauto_stack_describe(planner, &columns, &right));
  step->in[TAUTO_GEMM_X] = columns.source.value;
  step->in[TAUTO_GEMM_W] = matrices.source.value;
  gemm->products = matrices.products;
  gemm->rows = 1;
  gemm->input_at = right.at;
  gemm->w = (tauto_matrices){.at = left.at, .row_step = left.column_step, .column_step = left.row_step};
  gemm->weights.terms = matrices.columns;
  gemm->weights.width = matrices.rows;
  return tauto_packed_lay_out(&gemm->weights);
}

static tauto_status find_operands(tauto_planner *planner, tauto_step *step, tauto_gemm *gemm) {
  const tauto_node *node = step->node;
  if (planner->backend->fuses_deeply && !node->prepared && tauto_stack_of(node, 1).columns == 1 &&
      tauto_stack_of(node, 0).rows > TAUTO_FEW_ROWS)
    return find_transposed(planner, step, gemm);
  TAUTO_TRY(find_right(planner, step, gemm));
  return find_left(planner, step, gemm);
}

/* ---- What follows ---- */

/* Fuses an Add of a constant for each column, and returns that constant; or NULL. */
static const tauto_value *fuse_bias(tauto_planner *planner, tauto_step *step, const tauto_gemm *gemm) {
  tauto_pass_reshapes(step);
  const tauto_type *y = &step->out[0]->type;
  const tauto_value *bias = tauto_addend_of(step->out[0]);
  bool has_columns = y->rank > 0 && tauto_dim_is(y->dims[y->rank - 1], gemm->weights.width);
  if (!bias || !has_columns || !tauto_is_per_channel(bias, y, y->rank - 1)) return NULL;
  tauto_step_fuse_follower(planner, step);
  return bias;
}

/* Fuses the follower if its other operand is like the output, like one of its rows, or a single number. */
static bool fuse_stage(tauto_planner *planner, tauto_step *step, tauto_gemm *gemm) {
  const tauto_node *follower = tauto_step_follower(step);
  const tauto_value *y = step->out[0];
  tauto_gemm_stage *stage = &gemm->stages[gemm->stage_count];
  tauto_value *operand;
  if (!follower || !tauto_type_same_shape(&follower->out[0]->type, &y->type) ||
      !tauto_describe_stage(planner, follower, tauto_use_position(y->uses), &stage->stage, &operand))
    return false;
  tauto_tensor other = operand ? tauto_shape_of(operand) : (tauto_tensor){.count = 1};
  stage->stage.adjustment.by_row = other.count == 1;
  stage->like_output = other.count > 1 && other.count == tauto_shape_of(y).count;
  if (other.count > 1 && !stage->like_output &&
      (other.count != gemm->weights.width || other.dims[other.rank - 1] != other.count))
    return false;
  step->in[TAUTO_GEMM_FIRST_STAGE + gemm->stage_count++] = operand;
  tauto_step_fuse_follower(planner, step);
  return true;
}

static tauto_status fuse_followers(tauto_planner *planner, tauto_step *step, tauto_gemm *gemm) {
  bool deeply = planner->backend->fuses_deeply;
  tauto_output_channels channels = {.groups = 1, .weights = &gemm->weights};
  TAUTO_TRY(tauto_begin_epilogue(planner, channels, fuse_bias(planner, step, gemm), &gemm->epilogue));
  tauto_rows rows = {.count = gemm->products * gemm->rows, .length = gemm->weights.width};
  if (deeply) TAUTO_TRY(tauto_follow_rows(planner, step, &rows));
  gemm->y_rows = rows.at;
  tauto_pass_reshapes(step);
  step->reusable = step->in[TAUTO_GEMM_RESIDUAL] = tauto_fuse_residual(planner, step, &gemm->epilogue);
  tauto_pass_reshapes(step);
  TAUTO_TRY(tauto_fuse_activation(planner, step, channels, &gemm->epilogue));
  do tauto_pass_reshapes(step);
  while (deeply && gemm->stage_count < TAUTO_MOST_GEMM_STAGES && fuse_stage(planner, step, gemm));
  tauto_return_from_reshapes(planner, step);
  return TAUTO_OK;
}

tauto_status tauto_step_matmul(tauto_planner *planner, const tauto_node *node, tauto_step *step) {
  const tauto_gemm_microkernels *microkernels = tauto_gemm_microkernels_for(planner->backend->cpu.isa, node);
  if (node->op != &tauto_op_matmul || !microkernels) return TAUTO_OK;
  tauto_gemm gemm = {.weights = {.microkernels = microkernels, .matrices = 1}, .products = 1};
  step->in_count = TAUTO_GEMM_INPUTS;
  TAUTO_NEED_MEMORY(step->in = tauto_arena_alloc(planner->arena, TAUTO_GEMM_INPUTS, sizeof(tauto_value *)));
  TAUTO_TRY(find_operands(planner, step, &gemm));
  TAUTO_TRY(fuse_followers(planner, step, &gemm));
  TAUTO_TRY(tauto_gemm_plan(&gemm, planner->threads, planner->arena));
  step->temporary_size = gemm.temporary_size;
  step->scratch_size = gemm.scratch_size;
  step->kernel_name = tauto_rounding_for(&gemm.weights) ? "matrix-bf16" : "matrix";
  if (gemm.weights.low_bits.bits) step->kernel_name = gemm.weights.low_bits.bits == 4 ? "matrix-4bit" : "matrix-8bit";
  return tauto_step_add_call(planner, step,
                             (tauto_kernel_call){.kernel = TAUTO_KERNEL_GEMM, .gemm = TAUTO_KEEP(planner, gemm)});
}
