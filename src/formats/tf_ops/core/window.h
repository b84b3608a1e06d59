/* How TensorFlow describes the window of a convolution or a pool. */
#pragma once

#include "formats/tf_ops/core/call.h"

/* Reads a window but for its kernel. The operator's variant is the number of spatial axes, and `rates` names the
 * attribute that holds the dilations. */
tauto_window tauto_tf_window(tf_call *call, tauto_ints strides, const char *rates);
/* Sets the kernel from a list that has a number for every axis, and checks the window. */
void tauto_tf_window_kernel(tf_call *call, tauto_window *window, tauto_ints sizes);
/* Gives the permutation from a filter [k..., a, b] to weights [b, a, k...], which suits both directions. */
tauto_ints tauto_tf_filter_order(int rank);
/* Says whether the named convolution is depthwise, and so has the filter [k..., channels, multiplier]. */
bool tauto_tf_is_depthwise(const char *op);
/* Over three axes, the kernels without oneDNN do not clamp SAME's padding at zero, and so shift the windows where the
 * stride leaves two or more elements unread. */
bool tauto_tf_same_may_shift(const tauto_window *w);
