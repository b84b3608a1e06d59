/* Gives normalisations the weights that exporters write as nodes of their own. */
#pragma once

#include "passes/core/rule.h"

/* These take a scale and then a shift of each channel into a group, instance or RMS normalisation that lacks them. */
extern const tauto_rule tauto_keras_norm_rules[];
