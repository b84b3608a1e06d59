#include "formats/tf_ops/core/window.h"

/* Takes the spatial entries of a list that has `run` numbers for every axis; the others must be `idle`. */
static void take_spatial(tf_call *c, const tauto_window *w, const char *name, tauto_ints list, int run, int64_t idle,
                         int64_t *const *into) {
  int first = tauto_layout_first_spatial(w->layout);
  if (list.count != (int64_t)run * (w->rank + 2)) (void)TF_INVALID(c, "\"%s\" has the wrong length", name);
  for (int i = 0; i < list.count && tauto_tf_ok(c); i++) {
    int axis = i / run - first;
    if (axis >= 0 && axis < w->rank)
      into[i % run][axis] = list.at[i];
    else if (list.at[i] != idle)
      (void)TF_REFUSE(c, "with \"%s\" over the batch or the channels", name);
  }
}

tauto_window tauto_tf_window(tf_call *c, tauto_ints strides, const char *rates) {
  enum { VALID, SAME, EXPLICIT };
  static const char *const paddings[] = {"VALID", "SAME", "EXPLICIT", NULL};
  tauto_window w = tauto_window_new(c->op->variant, tauto_tf_layout(c));
  tauto_ints dilations = tauto_tf_ints(c, rates);
  int padding = tauto_tf_word(c, "padding", paddings);
  take_spatial(c, &w, "strides", strides, 1, 1, (int64_t *[]){w.stride});
  if (dilations.count) take_spatial(c, &w, rates, dilations, 1, 1, (int64_t *[]){w.dilation});
  if (padding == SAME) w.rule = TAUTO_PAD_SAME;
  if (padding == EXPLICIT)
    take_spatial(c, &w, "explicit_paddings", tauto_tf_ints(c, "explicit_paddings"), 2, 0,
                 (int64_t *[]){w.begin, w.end});
  return w;
}

void tauto_tf_window_kernel(tf_call *c, tauto_window *w, tauto_ints sizes) {
  take_spatial(c, w, "ksize", sizes, 1, 1, (int64_t *[]){w->kernel});
  if (tauto_tf_ok(c)) tauto_builder_check(c->b, tauto_window_check(w));
}

tauto_ints tauto_tf_filter_order(int rank) {
  tauto_ints perm = {.count = rank + 2, .at = {rank + 1, rank}};
  for (int axis = 0; axis < rank; axis++) perm.at[axis + 2] = axis;
  return perm;
}

bool tauto_tf_is_depthwise(const char *op) { return strncmp(op, "Depthwise", strlen("Depthwise")) == 0; }

bool tauto_tf_same_may_shift(const tauto_window *w) {
  for (int axis = 0; w->rank == 3 && axis < w->rank; axis++)
    if (w->stride[axis] > tauto_window_span(w, axis) + 1) return true;
  return false;
}
