/* The types of a graph's inputs, which old files often leave open. */
#include "formats/tensorflow/reader.h"

static int rank_needed_by(const tf_vertex *v) {
  static const char *const images[] = {"Conv2D",
                                       "DepthwiseConv2dNative",
                                       "MaxPool",
                                       "AvgPool",
                                       "FusedBatchNorm",
                                       "FusedBatchNormV2",
                                       "LRN",
                                       "ResizeBilinear",
                                       "ResizeBicubic",
                                       "ResizeNearestNeighbor",
                                       "DepthToSpace",
                                       "SpaceToDepth",
                                       NULL};
  static const char *const volumes[] = {"Conv3D", "MaxPool3D", "AvgPool3D", NULL};
  if (tauto_word_index(images, v->op) >= 0) return 4;
  return tauto_word_index(volumes, v->op) >= 0 ? 5 : tauto_tf_is(v, "MatMul") ? 2 : 0;
}

static bool is_constant(tf_edge edge) { return tauto_tf_is(tauto_tf_origin(edge).from, "Const"); }

/* The input that gives a node its rank, or NULL. */
static tf_vertex *rank_source(const tf_vertex *v) {
  static const char *const first[] = {"Identity", "Cast",  "Pad",     "PadV2", "MirrorPad", "Transpose", "ReverseV2",
                                      "Relu",     "Relu6", "BiasAdd", "Slice", "ConcatV2",  NULL};
  static const char *const either[] = {"Add", "AddV2", "Sub", "Mul", "Div", "RealDiv", "Maximum", "Minimum", NULL};
  if (v->in_count && tauto_word_index(first, v->op) >= 0) return v->in[0].from;
  if (v->in_count != 2 || tauto_word_index(either, v->op) < 0) return NULL;
  return is_constant(v->in[1]) ? v->in[0].from : is_constant(v->in[0]) ? v->in[1].from : NULL;
}

void tauto_tf_guess_ranks(tf_body *body) {
  for (size_t i = 0; i < body->count; i++) {
    int rank = body->vertices[i].in_count ? rank_needed_by(&body->vertices[i]) : 0;
    for (tf_vertex *v = rank ? body->vertices[i].in[0].from : NULL; v && !v->likely_rank; v = rank_source(v))
      v->likely_rank = rank;
  }
}

/* A node does not say what it gives, but most have an attribute that does. */
static int32_t element_type_of(tf_edge edge) {
  static const char *const lists[] = {"output_types", "component_types", "Tout"};
  static const char *const singles[] = {"dtype", "DstT", "out_type", "output_type", "Tparams", "T"};
  static const char *const tests[] = {"Equal",        "NotEqual",   "Less",      "LessEqual",  "Greater",
                                      "GreaterEqual", "LogicalAnd", "LogicalOr", "LogicalNot", NULL};
  if (tauto_word_index(tests, edge.from->op) >= 0) return TF_BOOL_TYPE;
  for (size_t i = 0; i < TAUTO_COUNT(lists); i++) {
    const TautoPb__List *list = tauto_tf_attr_of(edge.from, lists[i])->list;
    if (list && (size_t)edge.output < list->n_type) return list->type[edge.output];
  }
  for (size_t i = 0; i < TAUTO_COUNT(singles); i++)
    if (tauto_tf_attr_of(edge.from, singles[i])->has_type) return tauto_tf_attr_of(edge.from, singles[i])->type;
  return 0;
}

static const TautoPb__Shape *shape_of(tf_edge edge) {
  static const char *const lists[] = {"output_shapes", "_output_shapes"};
  const TautoPb__Shape *own = tauto_tf_attr_of(edge.from, "shape")->shape;
  for (size_t i = 0; !own && i < TAUTO_COUNT(lists); i++) {
    const TautoPb__List *list = tauto_tf_attr_of(edge.from, lists[i])->list;
    if (list && (size_t)edge.output < list->n_shape) own = list->shape[edge.output];
  }
  return own;
}

/* Up to graph version 21 an empty shape meant an unknown one. Freezing often drops the version, and then a scalar is
 * assumed unless something speaks against it. */
static void settle_rank(const tf_reader *r, const tf_vertex *v, const tauto_shape *pinned, tauto_type *type) {
  enum { LAST_VAGUE_VERSION = 21 };
  bool vague = type->rank == 0 && r->producer <= LAST_VAGUE_VERSION && tauto_tf_is(v, "Placeholder");
  if (type->rank >= 0 && !vague) return;
  if (pinned)
    *type = tauto_type_unsized(type->dtype, pinned->rank);
  else if (v->likely_rank)
    *type = tauto_type_unsized(type->dtype, v->likely_rank);
  else if (r->producer > 0)
    type->rank = TAUTO_UNKNOWN_RANK;
}

/* Only the first input has plain names, since nothing says that the sizes of two agree. */
static tauto_dim symbol_for(tf_reader *r, const tauto_type *type, int axis) {
  static const char *const last[] = {"N", "NC", "NLC", "NHWC", "NDHWC"}, *const first[] = {"N", "NC", "NCL", "NCHW",
                                                                                           "NCDHW"};
  bool channels_first =
      type->rank > 2 && tauto_dim_is_fixed(type->dims[1]) && !tauto_dim_is_fixed(type->dims[type->rank - 1]);
  char name[40];
  int length = type->rank <= (int)TAUTO_COUNT(last)
                   ? snprintf(name, sizeof name, "%c", (channels_first ? first : last)[type->rank - 1][axis])
                   : snprintf(name, sizeof name, "A%d", axis);
  if (r->graph->inputs.count) snprintf(name + length, sizeof name - (size_t)length, "_%zu", r->graph->inputs.count + 1);
  return tauto_dim_symbol(r->graph->symbols, name);
}

tauto_status tauto_tf_feed_type(tf_reader *r, tf_edge edge, const TautoPb__Port *declared, const tauto_shape *pinned,
                                tauto_type *type) {
  TAUTO_TRY(tauto_tf_element_type(declared && declared->dtype ? declared->dtype : element_type_of(edge), &type->dtype));
  TAUTO_TRY(tauto_tf_shape(declared ? declared->shape : NULL, type));
  if (type->rank <= 0) TAUTO_TRY(tauto_tf_shape(shape_of(edge), type));
  settle_rank(r, edge.from, pinned, type);
  for (int axis = 0; axis < type->rank; axis++) {
    if (tauto_dim_is_fixed(type->dims[axis])) continue;
    bool given = pinned && pinned->rank == type->rank && pinned->dims[axis] >= 0;
    type->dims[axis] = given ? tauto_dim_of(pinned->dims[axis]) : symbol_for(r, type, axis);
  }
  return TAUTO_OK;
}
