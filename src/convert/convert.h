/* The one driver of all writers. It lowers a model, writes it under a temporary name, reads that back, and only then
 * gives it its name. In all functions `options->verify` is not NULL. */
#pragma once

#include "formats/core/writer.h"
#include "model/model.h"
#include "report/quantization.h"

/* Chooses the writer that the options name or the extension picks. Refuses options that it does not take, and outputs
 * that would replace what they must not. */
tauto_status tauto_choose_writer(const tauto_model *model, const char *path, const tauto_convert_options *options,
                                 const tauto_writer **writer);

/* tauto_model_convert has the contract. */
tauto_status tauto_convert(const tauto_model *model, const tauto_writer *writer, const char *path,
                           const tauto_convert_options *options, char **report);
/* The same for a model whose graph has just been quantised. The report tells how, unless `quantization` is NULL. */
tauto_status tauto_convert_quantized(const tauto_model *model, const tauto_writer *writer, const char *path,
                                     const tauto_convert_options *options, const tauto_quantization *quantization,
                                     char **report);
