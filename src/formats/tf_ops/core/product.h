/* Keeps matrix products that TensorFlow is to run away from a fault of its own. */
#pragma once

#include "ops/core/builder.h"

/* Builds the product in a safe form if it might meet the fault, and otherwise gives NULL. */
tauto_value *tauto_tf_guarded_product(tauto_builder *b, tauto_value *left, tauto_value *right);
