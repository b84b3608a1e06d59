/* The file format's messages, and what the reader and the writer both know about them. */
#pragma once

#include "formats/container/protobuf.h"
#include "formats/format.h"
#include "onnx.pb-c.h"
#include "ops/opsets.h"

typedef TautoOnnx__Model onnx_model;
typedef TautoOnnx__Graph onnx_graph;
typedef TautoOnnx__Node onnx_node;
typedef TautoOnnx__Attribute onnx_attribute;
typedef TautoOnnx__Tensor onnx_tensor;
typedef TautoOnnx__SparseTensor onnx_sparse_tensor;
typedef TautoOnnx__Port onnx_port;
typedef TautoOnnx__Shape onnx_shape;
typedef TautoOnnx__Dimension onnx_dimension;

typedef enum {
  ONNX_FLOAT = 1,
  ONNX_INT = 2,
  ONNX_STRING = 3,
  ONNX_TENSOR = 4,
  ONNX_GRAPH = 5,
  ONNX_FLOATS = 6,
  ONNX_INTS = 7,
  ONNX_STRINGS = 8,
  ONNX_SPARSE_TENSOR = 11
} onnx_attribute_type;

/* An ONNX origin's `details` are a tauto_bytes: the packed model without its nodes and weights. */
