/* The records of the two TensorFlow writers, which share their lowering. */
#include "formats/core/writer.h"
#include "formats/tensorflow/write/lower/lower.h"
#include "formats/tensorflow/write/operators/operator.h"
#include "formats/tensorflow/write/serialize/graph_def.h"
#include "formats/tensorflow/write/serialize/saved_model.h"
#include "passes/optimize.h"
#include "passes/simplify/simplify.h"

static tauto_status optimize(const tauto_writing *writing) {
  tauto_graph *graph = writing->graph;
  graph->keeps_roots = writing->options->exact;
  static const tauto_rule *const sequence_rules[] = {tauto_scan_rules, NULL};
  TAUTO_TRY(tauto_apply_rules(graph, "sequences to scans", sequence_rules, true, NULL));
  return tauto_optimize(graph, TAUTO_CHANNELS_LAST, writing->options->exact);
}

static tauto_status lower_graph(const tauto_writing *writing, const char ***port_nodes) {
  tauto_graph *graph = writing->graph;
  TAUTO_TRY(tauto_refuse_foreign(graph));
  TAUTO_TRY(tauto_tf_lower(graph));
  return tauto_tf_port_nodes(graph, port_nodes);
}

/* A SavedModel's signature names its ports, so nobody needs to know their nodes. */
static tauto_status lower_saved_model(tauto_writing *writing) {
  const char **port_nodes;
  return lower_graph(writing, &port_nodes);
}

static tauto_status lower_graph_def(tauto_writing *writing) { return lower_graph(writing, &writing->port_nodes); }

static const char *operator_name(const tauto_writing *writing, const tauto_node *node) {
  return tauto_tf_written_name(node);
}

static tauto_status write_saved_model(const tauto_writing *writing, const char *folder) {
  return tauto_tf_write_saved_model(writing->graph, folder);
}

static tauto_status write_graph_def(const tauto_writing *writing, FILE *file) {
  return tauto_tf_write_graph_def(writing->graph, file);
}

const tauto_writer tauto_writer_saved_model = {
    .name = "savedmodel",
    .title = "TensorFlow SavedModel",
    .output = {.noun = "a SavedModel",
               .extensions = (const char *const[]){NULL},
               .folder = &tauto_tf_saved_model_folder},
    .reader = &tauto_format_tensorflow,
    .optimize = optimize,
    .lower = lower_saved_model,
    .operator_name = operator_name,
    .write_folder = write_saved_model,
};

const tauto_writer tauto_writer_graph_def = {
    .name = "graphdef",
    .title = "TensorFlow GraphDef",
    .output = {.noun = "a GraphDef",
               .extensions = (const char *const[]){"pb", NULL},
               .format = &tauto_format_tensorflow},
    .reader = &tauto_format_tensorflow,
    .optimize = optimize,
    .lower = lower_graph_def,
    .operator_name = operator_name,
    .write_file = write_graph_def,
};
