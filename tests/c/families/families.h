/* What the files of families share. Each draw is a statement of its own, since the order of a call's arguments is not
 * fixed. */
#pragma once

#include "../samples.h"

#define ONE_OF(s, list) ((list)[sample_pick(s, 0, (int64_t)TAUTO_COUNT(list) - 1)])

static inline bool chance(sample *s, int one_in) { return sample_pick(s, 1, one_in) == 1; }
/* `x` itself, or some activation of it. */
tauto_value *activate(sample *s, tauto_value *x);

/* `y` itself, or its sum with a new input. */
tauto_value *add_residual(sample *s, tauto_value *y);

/* Numbers around every vector and panel width. */
enum { CHANNEL_COUNTS = 15 };
extern const int64_t channel_counts[CHANNEL_COUNTS];

/* The bfloat16 mode leaves products of few terms alone, so its samples get more. */
static inline int64_t enough_to_round(const sample *s, int64_t terms) { return s->bfloat16 ? terms + 15 : terms; }

tauto_window random_window(sample *s, bool transposed);
/* An input for which the window's output has about `pixels` pixels or fewer, and at least one. */
tauto_value *random_image(sample *s, const tauto_window *w, int64_t channels, double pixels);
tauto_tensor random_image_shape(sample *s, const tauto_window *w, int64_t channels, double pixels);
tauto_tensor random_shape(sample *s, int least_rank);
tauto_value *random_tensor(sample *s, tauto_dtype dtype, int least_rank);
/* An input that broadcasts to `shape`. */
tauto_value *random_operand(sample *s, tauto_dtype dtype, tauto_tensor shape);
tauto_tensor random_operand_shape(sample *s, tauto_tensor shape);

/* Each file of this folder has a table, which ends in a family without a name. */
extern const family convolution_families[], product_families[], arithmetic_families[], movement_families[],
    recurrent_families[], rounded_families[], integer_product_families[], level_families[], quantized_weight_families[];
