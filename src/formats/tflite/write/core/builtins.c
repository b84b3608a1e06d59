#include "formats/tflite/write/core/builtins.h"

#include <string.h>

#include "base/assert.h"
#include "ops/core/op.h"

#define ROW(its_name, ...) [LITE_OP_##its_name] = {.name = #its_name, __VA_ARGS__}
#define WITH(table, letters) .options = LITE_OPTIONS_##table, .fields = (letters)
/* It takes elements of its first input, as its further inputs say. */
#define MOVES .moved_inputs = TAUTO_IN(0), .int32_inputs = ~TAUTO_IN(0)
#define PICKS(first, second) .moved_inputs = TAUTO_IN(first) | TAUTO_IN(second)
#define REDUCES WITH(REDUCER, "b"), .int32_inputs = TAUTO_IN(1)
#define BY_SEGMENTS .int32_inputs = TAUTO_IN(1) | TAUTO_IN(2)

static const lite_builtin builtins[] = {
    ROW(ABS, .int8 = 2, .int16 = 3, .int32 = 5),
    ROW(ADD, WITH(ADD, "aB"), .int8 = 2, .int16 = 3, .int64 = 4),
    ROW(ARG_MAX, WITH(ARG_MAX, "b"), .int32_inputs = TAUTO_IN(1), .int8 = 2, .boolean = 3),
    ROW(ARG_MIN, WITH(ARG_MIN, "b"), .int32_inputs = TAUTO_IN(1), .int8 = 2, .boolean = 3),
    ROW(ASSIGN_VARIABLE),
    ROW(ATAN2),
    ROW(AVERAGE_POOL_2D, WITH(POOL_2D, "biiiia"), .int8 = 2, .int16 = 3),
    ROW(BATCH_MATMUL, WITH(BATCH_MATMUL, "bbb"), .int8 = 2, .int16 = 3),
    ROW(BITCAST),
    ROW(BITWISE_XOR),
    ROW(BROADCAST_TO, MOVES, .int8 = 3, .int16 = 3),
    ROW(CALL_ONCE, WITH(CALL_ONCE, "i")),
    ROW(CAST),
    ROW(CEIL),
    ROW(CONCATENATION, WITH(CONCATENATION, "i"), .moved_inputs = TAUTO_ALL_INPUTS, .int8 = 2, .int16 = 3, .uint32 = 4),
    ROW(CONV_2D, WITH(CONV_2D, "biiaii"), .int8 = 3, .int16 = 4),
    ROW(CONV_3D, WITH(CONV_3D, "biiiaiii"), .least_inputs = 3),
    ROW(CONV_3D_TRANSPOSE, WITH(CONV_3D, "biiiaiii"), .int32_inputs = TAUTO_IN(0), .least_inputs = 4),
    ROW(COS),
    ROW(CUMSUM, WITH(CUMSUM, "bb"), .int32_inputs = TAUTO_IN(1)),
    ROW(DEPTHWISE_CONV_2D, WITH(DEPTHWISE, "biiiaii"), .int8 = 3, .int16 = 5),
    ROW(DEPTH_TO_SPACE, WITH(DEPTH_TO_SPACE, "i"), MOVES, .int8 = 2),
    ROW(DEQUANTIZE, .int8 = 2, .int16 = 3),
    ROW(DIV, WITH(DIV, "a"), .five_axes = 2),
    ROW(DYNAMIC_UPDATE_SLICE, PICKS(0, 1), .int32_inputs = TAUTO_IN(2)),
    ROW(ELU),
    ROW(EQUAL),
    ROW(EXP, .int8 = 2, .int16 = 2),
    ROW(EXPAND_DIMS, MOVES),
    ROW(FILL, .int32_inputs = TAUTO_IN(0), .moved_inputs = TAUTO_IN(1), .typed_input = 1, .boolean = 2, .int8 = 3,
        .int16 = 3),
    ROW(FLOOR),
    ROW(FLOOR_MOD),
    ROW(FULLY_CONNECTED, WITH(FULLY_CONNECTED, "abbb"), .least_inputs = 3, .int8 = 4, .int16 = 7),
    ROW(GATHER, WITH(GATHER, "i"), MOVES, .int8 = 2, .boolean = 3, .int16 = 4),
    ROW(GATHER_ND, MOVES, .int16 = 3, .boolean = 5),
    ROW(GELU, WITH(GELU, "b"), .int8 = 2),
    ROW(GREATER),
    ROW(GREATER_EQUAL),
    ROW(HARD_SWISH),
    ROW(IF, WITH(IF, "ii")),
    ROW(L2_NORMALIZATION, WITH(L2_NORM, "b"), .int8 = 2),
    ROW(LEAKY_RELU, WITH(LEAKY_RELU, "f"), .int16 = 2),
    ROW(LESS),
    ROW(LESS_EQUAL),
    ROW(LOG, .int8 = 2, .int16 = 2),
    ROW(LOGICAL_AND),
    ROW(LOGICAL_NOT),
    ROW(LOGICAL_OR),
    ROW(LOGISTIC, .int8 = 2, .int16 = 3),
    ROW(LOG_SOFTMAX, .int8 = 2),
    ROW(MAXIMUM, PICKS(0, 1), .int8 = 2, .five_axes = 3, .int16 = 4),
    ROW(MAX_POOL_2D, WITH(POOL_2D, "biiiia"), MOVES, .int8 = 2, .int16 = 3),
    ROW(MEAN, REDUCES, .int8 = 2, .int16 = 3),
    ROW(MINIMUM, PICKS(0, 1), .int8 = 2, .five_axes = 3, .int16 = 4),
    ROW(MIRROR_PAD, WITH(MIRROR_PAD, "b"), MOVES, .int8 = 2, .int16 = 3),
    ROW(MUL, WITH(MUL, "a"), .int8 = 2, .int16 = 4, .int64 = 5),
    ROW(NEG),
    ROW(NON_MAX_SUPPRESSION_V4, .int32_inputs = TAUTO_IN(2)),
    ROW(NOT_EQUAL),
    ROW(PAD, MOVES, .int8 = 2, .int16 = 3, .five_axes = 4),
    ROW(PADV2, PICKS(0, 2), .int32_inputs = TAUTO_IN(1), .int8 = 2, .int16 = 3, .five_axes = 4),
    ROW(POW),
    ROW(PRELU),
    ROW(QUANTIZE),
    ROW(RANDOM_STANDARD_NORMAL, WITH(RANDOM, "ll"), .int32_inputs = TAUTO_IN(0)),
    ROW(RANDOM_UNIFORM, WITH(RANDOM, "ll"), .int32_inputs = TAUTO_IN(0)),
    ROW(RANGE, .int64 = 2),
    ROW(READ_VARIABLE),
    ROW(REDUCE_ALL, REDUCES),
    ROW(REDUCE_ANY, REDUCES),
    ROW(REDUCE_MAX, REDUCES, .moved_inputs = TAUTO_IN(0), .int8 = 2, .int16 = 3),
    ROW(REDUCE_MIN, REDUCES, .moved_inputs = TAUTO_IN(0), .int8 = 2, .int16 = 3),
    ROW(REDUCE_PROD, REDUCES),
    ROW(RELU, .int8 = 2, .int16 = 3),
    ROW(RELU6, .int8 = 2, .int16 = 3),
    ROW(RELU_N1_TO_1),
    ROW(RESHAPE, MOVES),
    ROW(RESIZE_BILINEAR, WITH(RESIZE_BILINEAR, "iibb"), .int32_inputs = TAUTO_IN(1), .int8 = 2, .int16 = 4),
    ROW(RESIZE_NEAREST_NEIGHBOR, WITH(RESIZE_NEAREST, "bb"), MOVES, .int8 = 2, .int16 = 4),
    ROW(REVERSE_SEQUENCE, WITH(REVERSE_SEQUENCE, "ii"), MOVES),
    ROW(RIGHT_SHIFT),
    ROW(ROUND),
    ROW(RSQRT, .int8 = 2, .int16 = 3),
    ROW(SCATTER_ND, .int32_inputs = TAUTO_IN(0) | TAUTO_IN(2)),
    ROW(SELECT_V2, PICKS(1, 2)),
    ROW(SHAPE, WITH(SHAPE, "b")),
    ROW(SIGN, .int32 = 2),
    ROW(SIN),
    ROW(SLICE, MOVES, .int8 = 2, .int16 = 4, .five_axes = 5),
    ROW(SOFTMAX, WITH(SOFTMAX, "f"), .int8 = 2, .int16 = 3),
    ROW(SPACE_TO_DEPTH, WITH(SPACE_TO_DEPTH, "i"), MOVES, .int8 = 2),
    ROW(SPLIT, WITH(SPLIT, "i"), .int32_inputs = TAUTO_IN(0), .moved_inputs = TAUTO_IN(1), .typed_input = 1, .int8 = 2,
        .int32 = 3, .int16 = 4),
    ROW(SPLIT_V, WITH(SPLIT_V, "i"), MOVES, .int8 = 2),
    ROW(SQRT, .int8 = 2, .int16 = 2),
    ROW(SQUARE),
    ROW(SQUARED_DIFFERENCE, .int8 = 2),
    ROW(SQUEEZE, WITH(SQUEEZE, "m"), MOVES),
    ROW(STRIDED_SLICE, WITH(STRIDED_SLICE, "ii"), MOVES, .int8 = 2, .boolean = 3, .five_axes = 4),
    ROW(SUB, WITH(SUB, "aB"), .int8 = 2, .five_axes = 3, .int64 = 4, .int16 = 5),
    ROW(SUM, REDUCES, .int8 = 2),
    ROW(TANH, .int8 = 2, .int16 = 3),
    ROW(TILE, MOVES, .int8 = 3),
    ROW(TOPK_V2, MOVES, .int8 = 2, .int16 = 3),
    ROW(TRANSPOSE, MOVES, .int8 = 2, .boolean = 3, .five_axes = 4, .int16 = 5),
    ROW(TRANSPOSE_CONV, WITH(TRANSPOSE_CONV, "biia"), .int32_inputs = TAUTO_IN(0), .typed_input = 1, .int8 = 2),
    ROW(UNSORTED_SEGMENT_MAX, BY_SEGMENTS),
    ROW(UNSORTED_SEGMENT_MIN, BY_SEGMENTS),
    ROW(VAR_HANDLE, .options = LITE_OPTIONS_VAR_HANDLE),
    ROW(WHERE),
    ROW(WHILE, WITH(WHILE, "ii")),
};

const lite_builtin *tauto_lite_builtin(int code) {
  TAUTO_ASSERT((size_t)code < TAUTO_COUNT(builtins) && builtins[code].name);
  return &builtins[code];
}

int tauto_lite_activation_field(int code) {
  const char *fields = tauto_lite_builtin(code)->fields, *activation = fields ? strchr(fields, 'a') : NULL;
  return activation ? (int)(activation - fields) : -1;
}

int tauto_lite_type_code(tauto_dtype dtype) {
  switch (dtype) {
    case TAUTO_FLOAT32: return LITE_TYPE_FLOAT32;
    case TAUTO_FLOAT16: return LITE_TYPE_FLOAT16;
    case TAUTO_BFLOAT16: return LITE_TYPE_BFLOAT16;
    case TAUTO_FLOAT64: return LITE_TYPE_FLOAT64;
    case TAUTO_INT8: return LITE_TYPE_INT8;
    case TAUTO_INT16: return LITE_TYPE_INT16;
    case TAUTO_INT32: return LITE_TYPE_INT32;
    case TAUTO_INT64: return LITE_TYPE_INT64;
    case TAUTO_UINT8: return LITE_TYPE_UINT8;
    case TAUTO_UINT16: return LITE_TYPE_UINT16;
    case TAUTO_UINT32: return LITE_TYPE_UINT32;
    case TAUTO_UINT64: return LITE_TYPE_UINT64;
    case TAUTO_BOOL: return LITE_TYPE_BOOL;
    default: return -1;
  }
}
