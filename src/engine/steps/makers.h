/* The step makers. Each is in the file of this folder that its comment names. */
#pragma once

#include "engine/steps/planner.h"

tauto_step_maker tauto_step_conv;
tauto_step_maker tauto_step_integer_product; /* conv.c */
tauto_step_maker tauto_step_attention;       /* attention.c */
tauto_step_maker tauto_step_matmul;          /* matmul.c */
tauto_step_maker tauto_step_elementwise;     /* elementwise.c */
tauto_step_maker tauto_step_pool;            /* pool.c */
tauto_step_maker tauto_step_reduce;          /* reduce.c */
tauto_step_maker tauto_step_normalize;       /* normalize.c */
tauto_step_maker tauto_step_recurrent;       /* recurrent.c */
tauto_step_maker tauto_step_resize;          /* resize.c */
tauto_step_maker tauto_step_sample;          /* sample.c */
tauto_step_maker tauto_step_level_depthwise; /* level_depthwise.c */
tauto_step_maker tauto_step_level_pool;      /* level_pool.c */
tauto_step_maker tauto_step_level_lines;     /* level_lines.c */
tauto_step_maker tauto_step_ranged_product;  /* ranged_products.c */
/* These are in move.c. */
tauto_step_maker tauto_step_view, tauto_step_concat, tauto_step_gather, tauto_step_places, tauto_step_pad;
