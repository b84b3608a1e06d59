/* The interface of writers. A writer is a record: what its format can express, how a graph is lowered to that, how it
 * is serialised, and which reader reads it back. The driver in src/convert calls its functions in the order of the
 * fields. */
#pragma once

#include "base/os/folder.h"
#include "formats/core/format.h"
#include "ops/core/composite.h"
#include "ops/core/foreign.h"

/* How an output is told by its name and by its contents, so that no file of another kind is replaced by it. */
typedef struct tauto_output_kind {
  const char *noun;              /* Messages call it this, such as "a GraphDef". */
  const char *const *extensions; /* They have no dot, and end with NULL. The first is the usual one. */
  /* One of these three recognises an earlier output whose name does not say what it is. */
  const tauto_format *format;
  const tauto_folder_kind *folder;
  tauto_status (*holds)(tauto_bytes bytes, bool *answer);
  /* If set, this fails for a file that must not be replaced although its name is right. */
  tauto_status (*spare)(tauto_bytes bytes);
} tauto_output_kind;

/* One graph on its way into a file. The driver sets the first group of fields and the writer the second. */
typedef struct tauto_writing {
  const struct tauto_writer *writer;
  const char *target; /* This is one of the writer's `targets`, or NULL if it has none. */
  const tauto_origin *origin;
  const tauto_convert_options *options;
  tauto_graph *graph;
  tauto_graph *adapted; /* This is what `adapt_ports` gave. */

  int opset;                /* This is the version of the format's operators, or 0 if they have none. */
  bool has_levels;          /* The lowered graph has layers that `requantize` would change. */
  bool has_unknown;         /* The lowered graph has operators that tauto copies but cannot run. */
  const char **port_nodes;  /* A file that declares no ports has the inputs, then the outputs, at these nodes. */
  const char *weights_path; /* The weights go into this file beside the model, or into the model if it is NULL. */
  void *state;              /* This is the writer's own, and `release` frees it. */
} tauto_writing;

/* The options that only some writers take. TAUTO_TAKES_OPTIMIZE is `list_changes`, for a model of the same format. */
enum { TAUTO_TAKES_OPSET = 1, TAUTO_TAKES_EXTERNAL_DATA = 2, TAUTO_TAKES_OPTIMIZE = 4, TAUTO_TAKES_INTEGER_PORTS = 8 };

/* Only `optimize`, `lower`, `operator_name` and one of `write_file` and `write_folder` are required among the
 * functions. */
typedef struct tauto_writer {
  const char *name;  /* This is the value of --to. */
  const char *title; /* Reports call the format this. */
  tauto_output_kind output;
  const tauto_format *reader; /* It reads the output back for the self-check. */
  const char *const *targets; /* These are the values of --target, with the default first and NULL last. */
  unsigned takes;
  bool renames_ports; /* The format has rules of its own for their names, so the self-check pairs them by order. */
  bool has_integer_kernels; /* `optimize` makes its own operators of the quantisers that `tauto quantize` has placed. */
  bool checks_bytes_alone;  /* `check_file` needs no graph or origin, so it can judge a file that the reader refuses. */
  bool halves_only_weights; /* `lower` sees to --float16, and the nodes go on computing in float32. */

  /* Gives a copy of the source with other ports, or NULL if its own will do. The copy then counts as the source. */
  tauto_status (*adapt_ports)(const tauto_writing *writing, const tauto_graph *source, tauto_graph **adapted);
  /* Settles what follows from the options alone. */
  void (*configure)(tauto_writing *writing);
  /* May make `writing->graph` itself, for a writer that takes more from a model of its own format than `source`. */
  tauto_status (*copy)(tauto_writing *writing, const tauto_graph *source);
  /* Says whether a node of the source is copied as it was written, in place of its decomposition. Its context is the
   * tauto_writing. */
  tauto_foreign_test *copies;
  /* Says whether the format takes a node of a composite operator, such as Attention, whole. All others are decomposed
   * before `optimize`. Its context is the tauto_writing. */
  tauto_composite_test *keeps;
  /* Gives the layers of a quantised model the format's own rounding, such as that of a bias to whole numbers, as
   * `optimize` does. A file that is a step away from its source must then agree with this form of it. */
  tauto_status (*requantize)(const tauto_writing *writing, tauto_graph *graph);
  /* Optimises the graph, and takes it to the format's layout. */
  tauto_status (*optimize)(const tauto_writing *writing);
  /* Rewrites it into what the format can express, or names all that it cannot. */
  tauto_status (*lower)(tauto_writing *writing);
  /* Notes what the target would reject in the lowered graph. */
  void (*check_graph)(const tauto_writing *writing, tauto_findings *findings);
  /* Returns the format's name for the operator of a lowered node. */
  const char *(*operator_name)(const tauto_writing *writing, const tauto_node *node);

  /* Sets `weights_path` if the model at `path` is to have a second file, which `write_weights` then writes. */
  tauto_status (*plan_weights)(tauto_writing *writing, const char *path);
  tauto_status (*write_weights)(const tauto_writing *writing);
  tauto_status (*write_file)(const tauto_writing *writing, FILE *file);
  /* The folder is empty. */
  tauto_status (*write_folder)(const tauto_writing *writing, const char *folder);

  /* Notes what the target rejects in a file of the format, beyond what the reader found when it made `graph` of it. */
  tauto_status (*check_file)(const char *target, const char *path, const tauto_graph *graph, const tauto_origin *origin,
                             tauto_findings *findings);
  void (*release)(tauto_writing *writing);
} tauto_writer;
