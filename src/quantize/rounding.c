/* Rounding changes a layer's weights by D, and so its results by D x. With H the covariance of the inputs x, and
 * H + ridge = L L', the error to minimise is |L' D|. That is triangular, so each weight that is rounded in turn can
 * make up for those before it: Babai's nearest plane, which GPTQ applies to weights. The terms are taken in blocks,
 * each of which inherits the error that is left, so the work is linear in their number.
 *
 * The bias takes the mean of the error. No layer makes up for the errors of those before it: such a fit follows the few
 * samples too closely, and does harm on other inputs. */
#include "quantize/rounding.h"

#include <math.h>

#include "base/interrupt.h"
#include "quantize/matrix.h"
#include "quantize/patches.h"

enum { TOP_LEVEL = INT8_MAX, BLOCK = 288, BAND = 12 };

static float *scale_of(const tauto_layer *layer, int64_t channel) {
  return (float *)layer->scales.data + channel % layer->scales.count;
}

static double weight_at(const tauto_layer *layer, int64_t channel, int64_t term) {
  return ((const float *)layer->weights->constant->data)[tauto_weight_index(layer, channel, term)];
}

/* Stores the level nearest to the weight plus `change`, and gives the change that this makes. */
static double set_level(const tauto_layer *layer, int64_t channel, int64_t term, double change) {
  int64_t at = tauto_weight_index(layer, channel, term);
  double weight = ((const float *)layer->weights->constant->data)[at], scale = *scale_of(layer, channel);
  double level = nearbyint(fmin(fmax((weight + change) / scale, -TOP_LEVEL), TOP_LEVEL));
  ((int8_t *)layer->levels.data)[at] = (int8_t)level;
  return level * scale - weight;
}

/* A scale also has to keep the bias well within int32, and its product with the input's scale a normal number. */
static void choose_scales(const tauto_layer *layer, const tauto_quantizer *quantizer) {
  const double most_bias = 0x1p28, least_scale = 0x1p-60;
  memset(layer->scales.data, 0, tauto_tensor_bytes(&layer->scales));
  for (int64_t channel = 0; channel < layer->channels; channel++) {
    double peak = 0;
    for (int64_t term = 0; term < layer->terms; term++) peak = fmax(peak, fabs(weight_at(layer, channel, term)));
    double scale = fmax(peak / TOP_LEVEL, least_scale);
    if (layer->bias && quantizer)
      scale = fmax(scale, fabs(tauto_get_real(layer->bias->constant, channel)) / quantizer->scale / most_bias);
    *scale_of(layer, channel) = fmaxf(*scale_of(layer, channel), (float)scale);
  }
}

tauto_status tauto_round_to_nearest(tauto_layer *layer, const tauto_quantizer *quantizer) {
  const tauto_tensor *weights = layer->weights->constant;
  TAUTO_TRY(tauto_tensor_new(&layer->levels, TAUTO_INT8, weights->rank, weights->dims));
  TAUTO_TRY(tauto_tensor_new(&layer->scales, TAUTO_FLOAT32, 1, &weights->dims[tauto_scale_axis(layer)]));
  choose_scales(layer, quantizer);
  for (int64_t channel = 0; channel < layer->channels; channel++)
    for (int64_t term = 0; term < layer->terms; term++) set_level(layer, channel, term, 0);
  if (!layer->bias) return TAUTO_OK;
  layer->fitted_bias = tauto_tensor_share(layer->bias->constant);
  return tauto_tensor_unshare(&layer->fitted_bias);
}

static double change_at(const tauto_layer *layer, int64_t channel, int64_t term) {
  int8_t level = ((const int8_t *)layer->levels.data)[tauto_weight_index(layer, channel, term)];
  return level * (double)*scale_of(layer, channel) - weight_at(layer, channel, term);
}

double tauto_weight_noise(const tauto_layer *layer) {
  double noise = 0, signal = 0;
  for (int64_t channel = 0; channel < layer->channels; channel++)
    for (int64_t term = 0; term < layer->terms; term++) {
      double change = change_at(layer, channel, term), weight = weight_at(layer, channel, term);
      noise += change * change;
      signal += weight * weight;
    }
  return noise > 0 ? noise / signal : 0;
}

/* ---- Rounding by error ---- */

typedef struct {
  const tauto_layer *layer;
  const tauto_layer_inputs *inputs;
  tauto_threads *threads;
  tauto_patches patches;
  int64_t outputs, first_channel; /* of the group */
  int64_t first_term, terms;      /* of the block */
  double *noisy;                  /* [terms][patches]: the inputs, less their means */
  double *residual;               /* [outputs][patches]: what the earlier blocks have left to make up for */
  double *covariance;             /* [terms][terms]: H, and then L with L' above it */
  double *changes;                /* [terms][outputs] */
  double *exact_means, *noisy_means;
  tauto_arena arena;
} fit;

static double mean_of(const double *x, int64_t count) {
  double sum = 0;
  for (int64_t i = 0; i < count; i++) sum += x[i];
  return sum / (double)count;
}

/* What lies beyond the levels is not clipped. It is rare, so a bias that made up for it would be wrong nearly always.
 */
static void round_inputs(const tauto_quantizer *quantizer, double *x, int64_t count) {
  /* Adding this number and taking it away rounds to the nearest even integer, without a call. */
  const float whole = 0x1.8p23f, scale = quantizer->scale;
  for (int64_t i = 0; i < count; i++) x[i] = ((float)x[i] / scale + whole - whole) * scale;
}

/* Without a bias, the weights have to get the means right too. */
static void read_block(fit *f, int64_t first_term) {
  int64_t count = f->patches.count;
  f->first_term = first_term;
  f->terms = tauto_min(BLOCK, f->layer->terms - first_term);
  for (int64_t k = 0, term = first_term; k < f->terms; k++, term++) {
    double *row = f->noisy + k * count;
    int64_t channel = tauto_input_channel(f->layer, f->first_channel, term);
    tauto_patches_read(&f->patches, f->inputs->tensors, channel, term % f->layer->taps, row);
    for (int64_t i = 0; i < count && f->inputs->gains.count; i++) row[i] *= f->inputs->gains.factors[channel];
    f->exact_means[term] = mean_of(row, count);
    round_inputs(f->inputs->quantizer, row, count);
    double mean = f->noisy_means[term] = f->layer->bias ? mean_of(row, count) : 0;
    for (int64_t i = 0; i < count; i++) row[i] -= mean;
  }
}

static tauto_matrix changes_of(const fit *f) { return tauto_matrix_of(f->changes, f->terms, f->outputs); }
static tauto_matrix residual_of(const fit *f) { return tauto_matrix_of(f->residual, f->outputs, f->patches.count); }

/* The ridge keeps the weights near their own where the samples say little: in directions in which the inputs hardly
 * vary, and everywhere if there are few patches for each term. */
static void factor_covariance(const fit *f) {
  const double least_ridge = 0.003, ridge_for_step = 0.1;
  tauto_matrix covariance = tauto_matrix_of(f->covariance, f->terms, f->terms);
  tauto_matrix noisy = tauto_matrix_of(f->noisy, f->terms, f->patches.count);
  memset(f->covariance, 0, (size_t)(f->terms * f->terms) * sizeof *f->covariance);
  tauto_matrix_add_square(f->threads, covariance, noisy);
  double count = (double)f->patches.count, step = f->inputs->quantizer->scale, energy = 0;
  for (int64_t k = 0; k < f->terms; k++) energy += f->covariance[k * f->terms + k] / (double)f->terms;
  double ridge = energy * (least_ridge + (double)f->layer->terms / count) + ridge_for_step * count * step * step;
  for (int64_t k = 0; k < f->terms; k++) f->covariance[k * f->terms + k] += ridge;
  tauto_matrix_factor(covariance, ridge);
}

static void subtract_multiple(double *restrict y, const double *restrict x, double factor, int64_t count) {
  for (int64_t i = 0; i < count; i++) y[i] -= factor * x[i];
}

/* Takes the rows of `changes` from `known` up to `known_end`, times their factors, off the `count` rows from `first`
 * on. */
static void subtract_rows(const fit *f, int64_t first, int64_t count, int64_t known, int64_t known_end) {
  tauto_matrix factors = {.data = f->covariance + first * f->terms + known,
                          .rows = count,
                          .columns = known_end - known,
                          .row_step = f->terms,
                          .column_step = 1};
  tauto_matrix_subtract_product(f->threads, tauto_matrix_of(f->changes + first * f->outputs, count, f->outputs),
                                factors,
                                tauto_matrix_of(f->changes + known * f->outputs, known_end - known, f->outputs));
}

/* Solves L y = changes in place, a band of rows at a time. */
static void solve_forwards(const fit *f) {
  for (int64_t first = 0; first < f->terms; first += BAND) {
    int64_t end = tauto_min(first + BAND, f->terms);
    subtract_rows(f, first, end - first, 0, first);
    for (int64_t j = first; j < end; j++) {
      const double *l = f->covariance + j * f->terms;
      double *row = f->changes + j * f->outputs;
      for (int64_t i = first; i < j; i++) subtract_multiple(row, f->changes + i * f->outputs, l[i], f->outputs);
      for (int64_t o = 0; o < f->outputs; o++) row[o] /= l[j];
    }
  }
}

/* Solves L' d = changes in the same way, but takes each row of d to the nearest levels before the next is found. */
static void round_backwards(const fit *f) {
  for (int64_t end = f->terms; end > 0; end -= BAND) {
    int64_t first = tauto_max(end - BAND, 0);
    subtract_rows(f, first, end - first, end, f->terms);
    for (int64_t j = end - 1; j >= first; j--) {
      const double *l = f->covariance + j * f->terms;
      double *row = f->changes + j * f->outputs;
      for (int64_t i = j + 1; i < end; i++) subtract_multiple(row, f->changes + i * f->outputs, l[i], f->outputs);
      for (int64_t o = 0; o < f->outputs; o++)
        row[o] = set_level(f->layer, f->first_channel + o, f->first_term + j, row[o] / l[j]);
    }
  }
}

static void round_block(const fit *f) {
  int64_t terms = f->terms, outputs = f->outputs;
  tauto_matrix noisy = tauto_matrix_of(f->noisy, terms, f->patches.count);
  factor_covariance(f);
  memset(f->changes, 0, (size_t)(terms * outputs) * sizeof *f->changes);
  if (f->first_term) {
    tauto_matrix_add_product(f->threads, tauto_matrix_transposed(changes_of(f)), residual_of(f),
                             tauto_matrix_transposed(noisy));
    solve_forwards(f);
  }
  round_backwards(f);
  if (f->first_term + terms < f->layer->terms)
    tauto_matrix_subtract_product(f->threads, residual_of(f), tauto_matrix_transposed(changes_of(f)), noisy);
}

static void correct_bias(const fit *f, int64_t channel) {
  double of_weights = 0, of_inputs = 0;
  for (int64_t term = 0; term < f->layer->terms; term++) {
    double change = change_at(f->layer, channel, term);
    of_weights += change * f->exact_means[term];
    of_inputs += (weight_at(f->layer, channel, term) + change) * (f->noisy_means[term] - f->exact_means[term]);
  }
  double bias = tauto_get_real(f->layer->bias->constant, channel);
  tauto_set_real(&f->layer->fitted_bias, channel, bias - of_weights - of_inputs);
}

static tauto_status fit_group(fit *f) {
  const tauto_layer *layer = f->layer;
  if (f->residual) memset(f->residual, 0, (size_t)(f->outputs * f->patches.count) * sizeof *f->residual);
  for (int64_t first = 0; first < layer->terms; first += BLOCK) {
    read_block(f, first);
    if (!layer->tied) round_block(f);
    TAUTO_TRY(tauto_interrupt_check());
  }
  for (int64_t o = 0; layer->bias && o < f->outputs; o++) correct_bias(f, f->first_channel + o);
  return TAUTO_OK;
}

static int64_t patches_worth_reading(const tauto_layer *layer) {
  enum { FOR_A_TERM = 32, FEWEST = 1024, USUAL = 4096, MOST = 16384 };
  const int64_t most_products = (int64_t)1 << 32;
  int64_t wished = tauto_clamp(FOR_A_TERM * layer->terms, USUAL, MOST);
  return tauto_clamp(most_products / (layer->terms * (layer->channels + BLOCK)), FEWEST, wished);
}

static double *reals(fit *f, int64_t count) { return tauto_arena_alloc(&f->arena, (size_t)count, sizeof(double)); }

static tauto_status fit_groups(fit *f) {
  const tauto_layer *layer = f->layer;
  TAUTO_TRY(tauto_patches_pick(layer, f->inputs->tensors, f->inputs->count, patches_worth_reading(layer), &f->patches));
  int64_t count = f->patches.count, block = tauto_min(layer->terms, BLOCK);
  if (!count) return TAUTO_OK;
  TAUTO_NEED_MEMORY((f->noisy = reals(f, block * count)) && (f->covariance = reals(f, block * block)) &&
                    (f->changes = reals(f, block * f->outputs)) && (f->exact_means = reals(f, layer->terms)) &&
                    (f->noisy_means = reals(f, layer->terms)));
  if (layer->terms > BLOCK) TAUTO_NEED_MEMORY(f->residual = reals(f, f->outputs * count));
  for (; f->first_channel < layer->channels; f->first_channel += f->outputs) TAUTO_TRY(fit_group(f));
  return TAUTO_OK;
}

tauto_status tauto_round_by_error(tauto_layer *layer, const tauto_layer_inputs *inputs, tauto_threads *threads) {
  TAUTO_TRY(tauto_round_to_nearest(layer, inputs->quantizer));
  fit f = {.layer = layer, .inputs = inputs, .threads = threads, .outputs = layer->channels / layer->groups};
  tauto_status status = fit_groups(&f);
  tauto_patches_free(&f.patches);
  tauto_arena_free(&f.arena);
  return status;
}
