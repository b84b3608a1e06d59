/* The start and the end of a tauto_writing, which converting and checking share. */
#pragma once

#include "formats/core/writer.h"
#include "model/model.h"

/* Gives `model`, which is the caller's own copy of the record, the ports that the file is to have. */
tauto_status tauto_writing_adapt(tauto_writing *writing, tauto_model *model);
/* Gives a writing whose writer, target and options are set its own copy of the model's graph. */
tauto_status tauto_writing_begin(tauto_writing *writing, const tauto_model *model);
/* Frees what the writing holds, after a failure too. */
void tauto_writing_end(tauto_writing *writing);

/* Counts the bytes of the constants that a file of the graph would hold. */
double tauto_constant_bytes(const tauto_graph *graph);
