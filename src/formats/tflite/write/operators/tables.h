/* The tables of the ways to write the graph's operators. */
#pragma once

#include "formats/tflite/write/operators/operator.h"

/* Each is defined in the file of its name. */
extern const lite_op_writer tauto_lite_arithmetic_writers[];
extern const lite_op_writer tauto_lite_control_flow_writers[];
extern const lite_op_writer tauto_lite_function_writers[];
extern const lite_op_writer tauto_lite_image_writers[];
extern const lite_op_writer tauto_lite_indexing_writers[];
extern const lite_op_writer tauto_lite_integer_writers[];
extern const lite_op_writer tauto_lite_matrix_writers[];
extern const lite_op_writer tauto_lite_quantized_writers[];
extern const lite_op_writer tauto_lite_random_writers[];
extern const lite_op_writer tauto_lite_reduction_writers[];
extern const lite_op_writer tauto_lite_shape_writers[];
extern const lite_op_writer tauto_lite_slice_writers[];
extern const lite_op_writer tauto_lite_suppression_writers[];
extern const lite_op_writer tauto_lite_window_writers[];
