/* The record of the Keras 3 writer. */
#include "formats/core/writer.h"
#include "formats/keras/write/lower/kept.h"
#include "formats/keras/write/lower/lower.h"
#include "formats/keras/write/lower/optimize.h"
#include "formats/keras/write/serialize/archive.h"
#include "formats/keras/write/serialize/names.h"

static const keras_record *record_of(const tauto_writing *writing) {
  return writing->origin->format == &tauto_format_keras ? writing->origin->details : NULL;
}

/* A layer that is kept as it is could not be taken to float16. */
static tauto_status copy(tauto_writing *writing, const tauto_graph *source) {
  if (!record_of(writing) || writing->options->float16) return TAUTO_OK;
  return tauto_keras_copy_with_layers(record_of(writing), source, &writing->graph);
}

static bool keeps(const tauto_node *node, const void *context) {
  return node->op == &tauto_op_dropout || node->op == &tauto_op_group_norm || node->op == &tauto_op_rms_norm;
}

static tauto_status optimize(const tauto_writing *writing) {
  return tauto_keras_optimize(writing->graph, writing->options->exact);
}

static tauto_status lower(tauto_writing *writing) {
  tauto_graph *graph = writing->graph;
  TAUTO_TRY(tauto_refuse_foreign(graph));
  TAUTO_TRY(tauto_keras_lower(graph, writing->options->exact));
  TAUTO_NEED_MEMORY(writing->state = tauto_arena_alloc(&graph->arena, 1, sizeof(keras_listing)));
  TAUTO_TRY(tauto_keras_list_layers(graph, writing->state));
  return tauto_keras_name_layers(writing->state);
}

static const char *operator_name(const tauto_writing *writing, const tauto_node *node) {
  return keras_written_of(node)->class_name;
}

static tauto_status write_file(const tauto_writing *writing, FILE *file) {
  return tauto_keras_write_archive(writing->state, record_of(writing), file);
}

const tauto_writer tauto_writer_keras = {
    .name = "keras",
    .title = "Keras 3",
    .output = {.noun = "a Keras model",
               .extensions = (const char *const[]){"keras", NULL},
               .holds = tauto_keras_is_own_archive,
               .spare = tauto_keras_spare_saved_model},
    .reader = &tauto_format_keras,
    .renames_ports = true,
    .copy = copy,
    .keeps = keeps,
    .optimize = optimize,
    .lower = lower,
    .operator_name = operator_name,
    .write_file = write_file,
};
