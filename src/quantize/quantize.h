/* `tauto quantize`: writes a float model as ONNX with 8-bit layers. docs/internals/quantizing.md has the method. Each
 * file includes only those above it:
 *
 *   network      the float graph and its layers
 *   activation   functions of one tensor, such as x * Sigmoid(x)
 *   placement    which tensors are rounded, and which of them share their levels
 *   embeddings   stores the tables that Gather reads in int8
 *   qdq          copies the network with QuantizeLinear and DequantizeLinear nodes
 *   sweep        takes samples through the network part by part
 *   channels     equalises the channels of the rounded tensors
 *   job          what the stages share
 *   samples      reads the calibration data
 *   calibration  the one pass over them
 *   noise        measures the result, and the part that each layer or tensor has in it
 *   outliers     treats the tensors whose rounding does most harm
 *   ranges       chooses the levels of each rounded tensor
 *   matrix       products and Cholesky's factors
 *   patches      what a layer reads for some of its outputs
 *   rounding     chooses a layer's int8 weights and its bias
 *   fitting      does that for one layer after another
 *   search       leaves layers in float until the noise is low enough */
#pragma once

#include "model/model.h"

/* tauto_model_quantize has the contract. */
tauto_status tauto_quantize(const tauto_model *model, const char *path, const tauto_quantize_options *options,
                            char **report);
