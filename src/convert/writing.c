#include "convert/writing.h"
#include "ops/core/copy.h"
#include "passes/core/observer.h"

tauto_status tauto_writing_adapt(tauto_writing *writing, tauto_model *model) {
  if (writing->writer->adapt_ports) TAUTO_TRY(writing->writer->adapt_ports(writing, model->graph, &writing->adapted));
  if (writing->adapted) model->graph = model->sized = writing->adapted;
  return TAUTO_OK;
}

tauto_status tauto_writing_begin(tauto_writing *writing, const tauto_model *model) {
  const tauto_writer *writer = writing->writer;
  writing->origin = &model->origin;
  if (writer->configure) writer->configure(writing);
  /* A node that is copied as it was written could be neither run nor taken to float16. */
  bool copies = writer->copies && !writing->options->float16;
  if (writer->copy) TAUTO_TRY(writer->copy(writing, model->graph));
  if (!writing->graph) TAUTO_TRY(tauto_graph_copy(copies ? model->sized : model->graph, NULL, &writing->graph));
  TAUTO_TRY(tauto_pass_finished(writing->graph, "read"));
  if (copies) TAUTO_TRY(tauto_choose_decompositions(writing->graph, writer->copies, writing));
  return tauto_decompose_composites(writing->graph, writer->keeps, writing);
}

void tauto_writing_end(tauto_writing *writing) {
  if (writing->writer->release) writing->writer->release(writing);
  tauto_graph_free(writing->graph);
  tauto_graph_free(writing->adapted);
}

double tauto_constant_bytes(const tauto_graph *graph) {
  double bytes = 0;
  for (size_t i = 0; i < graph->values.count; i++) {
    const tauto_value *value = graph->values.items[i];
    if (value->constant && value->uses) bytes += (double)tauto_tensor_bytes(value->constant);
  }
  TAUTO_EACH_BODY(body, graph) bytes += tauto_constant_bytes(*body);
  return bytes;
}
