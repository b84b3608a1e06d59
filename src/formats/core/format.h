/* The interface of readers. They say what a file means and optimise nothing. */
#pragma once

#include "base/findings.h"
#include "base/os/file.h"
#include "base/tally.h"
#include "graph/graph.h"

/* A model to be read. */
typedef struct tauto_source {
  tauto_bytes bytes;
  const char *path;                  /* of the file that holds `bytes`; NULL for a model in memory */
  bool folder;                       /* the user named a folder, and `path` is the format's `folder_file` in it */
  const tauto_read_options *options; /* never NULL; only those that the format takes are set */
  tauto_findings *findings;          /* if set, a reader notes here the faults that it can read past */
  /* The model is only to be described. A reader that refuses it should leave as much as it can in the graph, with a
   * foreign node for what it cannot read. */
  bool in_part;
} tauto_source;

/* Maps a file of the model, named from the folder of `path`. A link may not lead out of that folder, unless to where
 * `path` itself leads. Messages name the file. */
tauto_status tauto_source_open(const tauto_source *source, const char *name, tauto_bytes *bytes);

typedef struct tauto_note {
  const char *text;
  struct tauto_note *next;
} tauto_note;

/* What was read in the code of a Lambda layer, as Python. */
typedef struct tauto_lambda {
  const char *layer, *expression;
  struct tauto_lambda *next;
} tauto_lambda;

/* What the file says of the ports of one side: the integer q at a port stands for scale * (q - zero). */
typedef struct tauto_port_scales {
  struct tauto_port_scale {
    float scale; /* 0 for a port that is not quantised */
    int64_t zero;
  } * items;
  size_t count;
} tauto_port_scales;

/* The labels of an output's columns, where the file makes a map of each row. They are numbers of strings, or integers.
 */
typedef struct tauto_labelled_scores {
  int64_t *labels; /* NULL for an output that is no list of maps */
  size_t count;
  bool labels_are_strings;
} tauto_labelled_scores;

/* What the read option `numbers_texts` has taken out of a model. */
typedef struct tauto_numbered_texts {
  const tauto_bytes *strings; /* by their numbers */
  size_t string_count;
  tauto_labelled_scores *outputs; /* one for each of the file's */
} tauto_numbered_texts;

/* Where a graph came from. Everything here lives in that graph's arena, or is static. */
typedef struct tauto_origin {
  const struct tauto_format *format;
  const char *description; /* for people, such as "Keras 2.0.8 HDF5" */
  int opset;               /* of an ONNX source, otherwise 0 */
  const void *details;     /* what the format's own writer carries over, such as metadata */
  tauto_port_scales input_scales, output_scales;
  const tauto_numbered_texts *texts; /* NULL unless some were numbered */
  tauto_note *notes;
  tauto_lambda *lambdas, *last_lambda;
  tauto_tally operators;   /* of an ONNX file, by their names there; the holder frees this */
  bool has_decompositions; /* Some foreign nodes stand behind their decompositions, and a user must choose. */
} tauto_origin;

/* Leaves a remark for the user, which `convert` prints. One that is there already is not repeated. */
tauto_status tauto_origin_note(tauto_origin *origin, tauto_graph *graph, const char *text);
/* Records the expression of a Lambda layer, unless that is the same as the last. The layer's name is not copied. */
tauto_status tauto_origin_add_lambda(tauto_origin *origin, tauto_graph *graph, const char *layer,
                                     const char *expression);

/* The options that only some formats take. */
enum {
  TAUTO_TAKES_WEIGHTS = 1,
  TAUTO_TAKES_SIGNATURE = 2,
  TAUTO_TAKES_PORTS = 4,
  TAUTO_TAKES_GLOBALS = 8,
  TAUTO_TAKES_INITIALIZERS = 16,
  TAUTO_TAKES_DEQUANTIZE = 32,
  TAUTO_TAKES_ROUNDING = 64
};

typedef struct tauto_format {
  const char *name;
  /* Judges by content alone. A damaged file of the format should still be claimed, so that `read` can say so. */
  bool (*claims)(tauto_bytes bytes);
  /* Fills an empty graph, which keeps no pointer into the source. Everything that is unsupported is named in one
   * message; the caller adds the file's name. */
  tauto_status (*read)(const tauto_source *source, tauto_graph *graph, tauto_origin *origin);
  /* The names of the operators or layers that `read` knows, one by one and then NULL. */
  const char *(*op_name)(size_t position);
  unsigned takes;
  bool layers_take_any_size; /* its layers are defined apart from the sizes of the inputs, unlike traced operators */
  const char *folder_file;   /* the file that marks a folder as a model of this format, if one can be */
} tauto_format;

extern const tauto_format tauto_format_onnx, tauto_format_keras, tauto_format_tensorflow, tauto_format_tflite;
