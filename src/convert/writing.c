#include "convert/writing.h"
#include "ops/core/copy.h"
#include "passes/core/observer.h"

tauto_status tauto_writing_begin(tauto_writing *writing, const tauto_model *model) {
  const tauto_writer *writer = writing->writer;
  writing->origin = &model->origin;
  if (writer->configure) writer->configure(writing);
  /* A node that is copied as it was written could be neither run nor taken to float16. */
  bool copies = writer->copies && !writing->options->float16;
  TAUTO_TRY(tauto_graph_copy(copies ? model->sized : model->graph, NULL, &writing->graph));
  TAUTO_TRY(tauto_pass_finished(writing->graph, "read"));
  if (copies) TAUTO_TRY(tauto_choose_decompositions(writing->graph, writer->copies, writing));
  return tauto_decompose_composites(writing->graph, writer->keeps, writing);
}

void tauto_writing_end(tauto_writing *writing) {
  if (writing->writer->release) writing->writer->release(writing);
  tauto_graph_free(writing->graph);
}
