/* A causal mask hides half of the keys, and one for padding often more. A task leaves out the last of them only if it
 * can prove that this changes no bit: their weights would be exactly 0, and no NaN or infinity would come from them. */
#include <math.h>

#include "kernels/attention/task.h"

static bool is_scale(const tauto_attention_stage *stage) {
  tauto_operation operation = stage->stage.adjustment.operation;
  return !stage->operand_at && (operation == TAUTO_MUL || operation == TAUTO_DIV);
}

int tauto_attention_mask(const tauto_attention *a) {
  int last = -1, others = 0;
  for (int i = 0; i < a->stage_count; i++) {
    if (a->stages[i].part == TAUTO_ON_WEIGHTS) return -1;
    if (a->stages[i].part != TAUTO_ON_SCORES) continue;
    others += last >= 0 && !is_scale(&a->stages[last]);
    last = i;
  }
  if (last < 0 || a->queries <= TAUTO_FEW_ROWS || a->keys <= TAUTO_LINE_FLOATS) return -1;
  const tauto_adjustment *mask = &a->stages[last].stage.adjustment;
  return !mask->by_row && (mask->operation == TAUTO_WHERE || (mask->operation == TAUTO_ADD && !others)) ? last : -1;
}

static double magnitude_of(const tauto_attention_task *t, tauto_packed_matrix *held) {
  for (int64_t line = held->magnitude < 0 ? 0 : held->lines; line < held->lines && !isnan(held->magnitude); line++) {
    float own = t->isa->magnitude(held->floats + line * held->step, held->length);
    if (!(own <= held->magnitude)) held->magnitude = own;
  }
  return held->magnitude;
}

/* Returns a bound on the magnitude of the scores before their mask, or NaN if they might overflow on the way. */
static double score_bound(const tauto_attention_task *t) {
  static const double safe = 0x1p100, roundings = 2;
  const tauto_attention *a = t->attention;
  double queries = t->isa->magnitude((float *)(t->scratch + a->queries_at), t->rows * a->depth);
  double keys = magnitude_of(t, &((tauto_packed_head *)t->scratch)->keys);
  double bound = fmax(queries, keys) < TAUTO_ROUNDS_FINITE ? roundings * (double)a->depth * queries * keys : NAN;
  for (int i = 0; i < a->mask && bound < safe; i++) {
    if (a->stages[i].part != TAUTO_ON_SCORES) continue;
    float scale = fabsf(*(const float *)t->operands->stages[i]);
    bound = a->stages[i].stage.adjustment.operation == TAUTO_MUL ? bound * scale : bound / scale;
  }
  return bound < safe ? bound : NAN;
}

tauto_shown_keys tauto_find_shown_keys(const tauto_attention_task *t) {
  const tauto_attention *a = t->attention;
  const tauto_shown_keys all = {.count = a->keys};
  if (a->mask < 0) return all;
  const tauto_attention_stage *mask = &a->stages[a->mask];
  tauto_adjust_call rows = {.rows = t->rows,
                            .columns = a->keys,
                            .operand = t->operands->stages[a->mask],
                            .operand_at = mask->operand_at + t->first};
  tauto_mask_reach reach = t->isa->reach(&mask->stage.adjustment, &rows);
  if (reach.shown == 0 || reach.shown == a->keys ||
      !(magnitude_of(t, &((tauto_packed_head *)t->scratch)->values) < TAUTO_ROUNDS_FINITE))
    return all;
  /* Rounding is monotonic, so the rounded bound holds for the rounded sums. */
  float ceiling = reach.highest + (mask->stage.adjustment.operation == TAUTO_ADD ? (float)score_bound(t) : 0);
  return isnan(ceiling) ? all : (tauto_shown_keys){.count = reach.shown, .ceiling = ceiling};
}

bool tauto_others_have_no_weight(const tauto_attention_task *t, tauto_shown_keys shown) {
  static const double vanishing = 128; /* the softmax gives 0 to a score that is so far below another */
  const tauto_attention *a = t->attention;
  for (int64_t row = 0; row < t->rows && shown.count < a->keys; row++) {
    const float *scores = (const float *)(t->scratch + a->scores_at) + a->score_at[row];
    int64_t key = 0;
    while (key < shown.count && !(scores[key] - shown.ceiling > vanishing)) key++;
    if (key == shown.count) return false;
  }
  return true;
}
