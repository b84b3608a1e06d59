/* Matrix products, and direct convolution as a product whose left operand is never written out. */
#pragma once

#include "kernels/cuda/common.cuh"

/* A pixel of the grid, which exists if it has an output to compute. */
struct grid_pixel {
  int at[TAUTO_SPATIAL]; /* in the input */
  bool exists;
  int64_t source;
  pixel place;
};

TAUTO_INLINE grid_pixel grid_pixel_at(const tauto_gpu_gemm &c, const tauto_gpu_phase &phase, int64_t index) {
  grid_pixel own = {{0, 0, 0}, index < c.pixels, 0, {0, 0}};
  int64_t out[TAUTO_SPATIAL];
  TAUTO_UNROLL for (int axis = TAUTO_SPATIAL - 1; axis >= 0; axis--) {
    int position = (int)take(index, c.grid[axis]);
    own.at[axis] = position * c.in_stride[axis];
    own.source += own.at[axis] * c.in.image.step[axis];
    out[axis] = phase.origin[axis] + position * c.out_stride[axis];
    own.exists &= out[axis] < c.out.image.size[axis];
  }
  own.source += index * c.in.image.sample_step;
  own.place = pixel_at(c.out, index, out);
  own.exists = own.exists && (!c.wanted || c.wanted[pixel_number(c.out.image, index, out)]);
  return own;
}

TAUTO_INLINE float input_of(const tauto_gpu_gemm &c, const grid_pixel &own, const tauto_gpu_term &term,
                            int64_t offset) {
  bool inside = own.exists;
  EACH(axis, TAUTO_SPATIAL) inside &= (uint32_t)(own.at[axis] + term.shift[axis]) < (uint32_t)c.in.image.size[axis];
  return inside ? c.in.parts[term.part][own.source * c.in.scales[term.part] + term.offset + offset] : 0.0F;
}

TAUTO_INLINE bool any_exists(const grid_pixel *pixels, int count) {
  for (int i = 0; i < count; i++)
    if (pixels[i].exists) return true;
  return false;
}

constexpr int SHAPES[][2] = {TAUTO_GPU_GEMM_SHAPES};

/* A block's sums, of which each thread sums OWN_ROWS by 4 in registers. While DEPTH terms are multiplied in
 * shared memory, the next are on their way from global memory. */
template <int KERNEL_NUMBER>
struct accumulator {
  static constexpr int ROWS = SHAPES[KERNEL_NUMBER][0], COLUMNS = SHAPES[KERNEL_NUMBER][1], DEPTH = 16, OWN_COLUMNS = 4;
  static constexpr int ACROSS = COLUMNS / OWN_COLUMNS, OWN_ROWS = ROWS * ACROSS / TAUTO_GPU_THREADS;
  /* A thread fetches one term of several rows, and several terms of one column. */
  static constexpr int ROW_GAP = TAUTO_GPU_THREADS / DEPTH, INPUTS = ROWS / ROW_GAP;
  static constexpr int TERM_GAP = TAUTO_GPU_THREADS / COLUMNS, WEIGHTS = (DEPTH + TERM_GAP - 1) / TERM_GAP;

  struct alignas(16) operands {
    float inputs[DEPTH][ROWS + 4], weights[DEPTH][COLUMNS]; /* the 4 spreads the stores over the banks */
  };

  float inputs[INPUTS], weights[WEIGHTS], partial[OWN_ROWS][OWN_COLUMNS], total[OWN_ROWS][OWN_COLUMNS];

  __device__ __forceinline__ void fetch(const tauto_gpu_gemm &c, const tauto_gpu_phase &phase, const grid_pixel *pixels,
                                        int64_t offset, weight_column column, int64_t first) {
    int self = (int)threadIdx.x;
    bool exists = first + self % DEPTH < phase.terms;
    tauto_gpu_term term = c.terms[phase.first_term + (exists ? first + self % DEPTH : 0)];
    EACH(i, INPUTS) inputs[i] = exists ? input_of(c, pixels[self / DEPTH + i * ROW_GAP], term, offset) : 0.0F;
    EACH(i, WEIGHTS) {
      int k = self / COLUMNS + i * TERM_GAP;
      weights[i] =
          column.first && k < DEPTH && first + k < phase.terms ? column.first[(first + k) * column.step] : 0.0F;
    }
  }

  __device__ __forceinline__ void share(operands &to) const {
    int self = (int)threadIdx.x;
    EACH(i, INPUTS) to.inputs[self % DEPTH][self / DEPTH + i * ROW_GAP] = inputs[i];
    EACH(i, WEIGHTS)
    if (self / COLUMNS + i * TERM_GAP < DEPTH) to.weights[self / COLUMNS + i * TERM_GAP][self % COLUMNS] = weights[i];
  }

  __device__ __forceinline__ void multiply(const operands &from) {
    int row = (int)threadIdx.x / ACROSS * OWN_ROWS, column = (int)threadIdx.x % ACROSS * OWN_COLUMNS;
    EACH(k, DEPTH) EACH(m, OWN_ROWS) EACH(n, OWN_COLUMNS) {
      partial[m][n] = fmaf(from.inputs[k][row + m], from.weights[k][column + n], partial[m][n]);
    }
  }

  __device__ __forceinline__ void end_partial_sum() {
    EACH(m, OWN_ROWS) EACH(n, OWN_COLUMNS) {
      total[m][n] += partial[m][n];
      partial[m][n] = 0;
    }
  }

  __device__ __forceinline__ void store(const tauto_gpu_gemm &c, const grid_pixel *pixels, int64_t first, int64_t group,
                                        int64_t matrix) const {
    EACH(m, OWN_ROWS) EACH(n, OWN_COLUMNS) {
      const grid_pixel &own = pixels[threadIdx.x / ACROSS * OWN_ROWS + m];
      int64_t column = first + threadIdx.x % ACROSS * OWN_COLUMNS + n;
      int64_t channel = group * c.group_output_step + column, packed = matrix * c.out.bias_step + column;
      if (!own.exists || column >= c.width) continue;
      if (c.out.bias)
        finish(c.out, own.place, channel, packed, total[m][n] + c.out.bias[packed]);
      else
        c.out.y[own.place.target + channel] = total[m][n];
    }
  }
};

/* Each block of threads computes some rows and columns of one group and one phase. */
template <int KERNEL_NUMBER>
KERNEL(multiply_matrices, tauto_gpu_gemm, c) {
  using sums = accumulator<KERNEL_NUMBER>;
  constexpr int ROWS = sums::ROWS, COLUMNS = sums::COLUMNS, DEPTH = sums::DEPTH;
  __shared__ typename sums::operands buffers[2];
  __shared__ grid_pixel pixels[ROWS];
  int64_t rest = blockIdx.x, first_column = take(rest, (c.width + COLUMNS - 1) / COLUMNS) * COLUMNS;
  const tauto_gpu_phase phase = c.phases[take(rest, c.phase_count)];
  int64_t first_pixel = take(rest, (c.pixels + ROWS - 1) / ROWS) * ROWS, group = rest;
  int64_t matrix = c.group_matrix ? c.group_matrix[group] : group, own_column = first_column + threadIdx.x % COLUMNS;
  int64_t offset = c.group_input_at ? c.group_input_at[group] : group * c.group_input_step;
  weight_column column = own_column < c.width ? column_of(c.weights, phase, matrix, own_column) : weight_column{};
  if (threadIdx.x < ROWS) pixels[threadIdx.x] = grid_pixel_at(c, phase, first_pixel + threadIdx.x);
  __syncthreads();
  if (c.wanted && !any_exists(pixels, ROWS)) return;

  sums t = {};
  t.fetch(c, phase, pixels, offset, column, 0);
  for (int64_t first = 0; first < phase.terms; first += DEPTH) {
    typename sums::operands &buffer = buffers[first / DEPTH & 1];
    t.share(buffer);
    __syncthreads();
    bool last = first + DEPTH >= phase.terms;
    if (!last) t.fetch(c, phase, pixels, offset, column, first + DEPTH);
    t.multiply(buffer);
    if (last || !((first + DEPTH) & (c.partial_terms - 1))) t.end_partial_sum();
  }
  t.store(c, pixels, first_column, group, matrix);
}

/* A thread for each output. Neighbouring threads have neighbouring channels. */
KERNEL(convolve_depthwise, tauto_gpu_gemm, c) {
  int64_t rest = thread_number();
  if (rest >= threads) return;
  int64_t column = take(rest, c.width), channel = column;
  take(channel, c.multiplier);
  const tauto_gpu_phase phase = c.phases[take(rest, c.phase_count)];
  grid_pixel own = grid_pixel_at(c, phase, rest);
  if (!own.exists) return;
  weight_column weights = column_of(c.weights, phase, 0, column);
  float total = 0;
  for (int64_t term = 0; term < phase.terms;) {
    float partial = 0;
    for (int64_t end = term + TAUTO_PARTIAL_TERMS; term < end && term < phase.terms; term++)
      partial = fmaf(input_of(c, own, c.terms[phase.first_term + term], channel * c.group_input_step),
                     weights.first[term * weights.step], partial);
    total += partial;
  }
  finish(c.out, own.place, column, column, total + c.out.bias[column]);
}

/* Gives every output what one without taps has, in the order of its memory. */
KERNEL(fill_with_bias, tauto_gpu_gemm, c) {
  int64_t index = thread_number(), rest = index;
  if (index >= threads) return;
  take(rest, c.out.image.channel_step);
  int64_t group = take(rest, c.out.image.channels), column = take(group, c.width);
  int64_t packed = group * c.out.bias_step + column;
  finish(c.out, {index, 0}, 0, packed, c.out.bias[packed]);
}
