/* Lays out and packs the weights of a depthwise convolution of levels. */
#include <string.h>

#include "base/numbers.h"
#include "kernels/levels/depthwise.h"

enum { QUARTERS = 4, LANE_BYTES = 4, LISTS = 2 };

bool tauto_depthwise_lay_out(tauto_depthwise_filter *f) {
  enum { LARGEST_STRIDE = 64, MOST_TAPS = 4096 };
  int64_t group = f->form->group, block = f->form->block;
  if (f->stride[2] > LARGEST_STRIDE || f->kernel[2] > MOST_TAPS) return false;
  f->is_sheared = f->kernel[1] == 1;
  f->sets = f->is_sheared ? 1 : 1 + f->stride[1] / tauto_gcd(f->stride[1], f->dilation[1]) % 2;
  f->groups = tauto_ceil_div(f->kernel[1] + f->sets - 1, group);
  f->taps = f->is_sheared ? tauto_ceil_div(f->kernel[2], group) : f->kernel[2];
  if (f->kernel[0] * f->groups > TAUTO_MOST_DEPTHWISE_LINES) return false;
  f->block_bytes = (size_t)((1 + f->sets * f->kernel[0] * f->groups * f->taps) * QUARTERS * block);
  f->bytes = (size_t)tauto_ceil_div(f->channels, block) * (f->block_bytes + (size_t)(LISTS * LANE_BYTES * block));
  return true;
}

/* Returns a channel's lane, among all those of its block's quarters. */
static int64_t lane_of(const tauto_depthwise_filter *f, int64_t channel) {
  int64_t block = f->form->block, i = channel % block;
  if (f->input == TAUTO_INT16)
    return i / (block / 2) * (block / 2) + i % 8 / 4 * (block / QUARTERS) + i % (block / 2) / 8 * 4 + i % 4;
  if (channel - i + block > f->channels || f->result == TAUTO_FLOAT32) return i;
  return i % 16 / 4 * (block / QUARTERS) + i / 16 * 4 + i % 4;
}

/* Writes one channel's weights into its lane of one quarter of one set. */
static void pack_set(const tauto_depthwise_filter *f, const int16_t *weights, int64_t set, char *lane) {
  int64_t group = f->form->group;
  for (int64_t plane = 0; plane < f->kernel[0]; plane++)
    for (int64_t row = set; row < set + f->kernel[1]; row++)
      for (int64_t column = 0; column < f->kernel[2]; column++, weights++) {
        int64_t member = (f->is_sheared ? column : row) % group, tap = f->is_sheared ? column / group : column;
        char *to = lane + ((plane * f->groups + row / group) * f->taps + tap) * f->form->block;
        if (group == LANE_BYTES)
          to[member] = (char)*weights;
        else
          memcpy(to + member * (int64_t)sizeof *weights, weights, sizeof *weights);
      }
}

/* The microkernel multiplies the flipped inputs as they stand, so the bias takes in their zero point. */
void tauto_depthwise_pack(tauto_depthwise_filter *f, const int16_t *weights, const int32_t *bias,
                          const tauto_rescaling *rescaling, char *to) {
  int64_t block = f->form->block, blocks = tauto_ceil_div(f->channels, block), lanes = block / QUARTERS;
  int64_t taps = tauto_product(f->kernel, TAUTO_SPATIAL), quarter_bytes = f->kernel[0] * f->groups * f->taps * block;
  int64_t zero = f->zero + ((f->input == TAUTO_INT8) - f->form->takes_signed) * (INT8_MAX + 1);
  memset(to, 0, f->bytes);
  void *lists = to + (size_t)blocks * f->block_bytes;
  void *second_list = (char *)lists + blocks * block * LANE_BYTES;
  for (int64_t channel = 0; channel < f->channels; channel++, weights += taps) {
    char *own = to + (size_t)(channel / block) * f->block_bytes;
    int64_t lane = lane_of(f, channel), place = channel / block * block + lane, total = 0;
    for (int64_t tap = 0; tap < taps; tap++) total += weights[tap];
    ((uint32_t *)own)[lane] = (uint32_t)(bias[channel] - zero * total);
    for (int64_t set = 0; set < f->sets; set++)
      pack_set(f, weights, set,
               own + QUARTERS * block + (set * QUARTERS + lane / lanes) * quarter_bytes + lane % lanes * LANE_BYTES);
    if (rescaling->rounding == TAUTO_ROUND_FLOAT32) {
      ((float *)lists)[place] = rescaling->singles[channel];
      ((float *)second_list)[place] = rescaling->shifts[channel];
    } else {
      ((int32_t *)lists)[place] = rescaling->mantissas[channel];
      ((int32_t *)second_list)[place] = rescaling->exponents[channel];
    }
  }
  f->weights = to;
  f->rescaling = (tauto_rescaling){.rounding = rescaling->rounding,
                                   .singles = lists,
                                   .shifts = second_list,
                                   .mantissas = lists,
                                   .exponents = second_list,
                                   .range = rescaling->range};
}
