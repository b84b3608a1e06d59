/* The microkernels on the levels of quantised tensors, other than products. Those with a call of their own have their
 * contracts beside it, in the header that their comment names. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The entries of a table of bytes. */
enum { TAUTO_TABLE_BYTES = 256 };

/* Sets y[row * y_step + column] to table[x[row * x_step + column]]. The two may be the same matrix. */
typedef void tauto_look_up_microkernel(const uint8_t *table, const uint8_t *x, int64_t x_step, uint8_t *y,
                                       int64_t y_step, int64_t rows, int64_t columns);

/* level_elementwise.h */
struct tauto_level_instruction;
struct tauto_level_softmax;
struct tauto_level_search;
typedef void tauto_calculate_levels_microkernel(const struct tauto_level_instruction *instruction, const void *a,
                                                const void *b, void *y, int64_t count);
typedef void tauto_softmax_levels_microkernel(const struct tauto_level_softmax *softmax, const uint8_t *x, void *y,
                                              int64_t rows);
typedef void tauto_find_levels_microkernel(const struct tauto_level_search *search, const uint8_t *x, int64_t *y,
                                           int64_t lines);

/* level_images.h */
struct tauto_level_pool_call;
struct tauto_level_resize_call;
struct tauto_depthwise_form;
typedef void tauto_pool_levels_microkernel(const struct tauto_level_pool_call *call);
typedef void tauto_resize_levels_microkernel(const struct tauto_level_resize_call *call);
typedef const struct tauto_depthwise_form *tauto_depthwise_form_microkernel(bool weights_fit_bytes);

#define TAUTO_EACH_LEVEL_MICROKERNEL(X) \
  X(look_up) X(calculate_levels) X(softmax_levels) X(find_levels) X(pool_levels) X(resize_levels) X(depthwise_form)
