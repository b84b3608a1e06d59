/* The state of reading one TFLite file. */
#pragma once

#include "base/refusals.h"
#include "formats/container/flatbuffer.h"
#include "formats/core/format.h"
#include "formats/tflite/schema.h"
#include "ops/core/state.h"
#include "ops/ops.h"

/* Subgraphs that call each other multiply their size with every level, so a reader's `work` has this limit. */
enum { LITE_MOST_WORK = 4000000 };

typedef struct lite_operator lite_operator;
typedef struct lite_reader lite_reader;

/* A resource variable. */
typedef struct lite_resource {
  const char *name;
  size_t position;
  tauto_value *value;    /* This is its latest value, or NULL. */
  tauto_variable *state; /* It has this once a run has read its initial value. */
  bool is_initial;       /* `value` is what CALL_ONCE gave it. */
  bool is_needed;        /* An operator that the outputs need may read it. */
} lite_resource;

struct lite_reader {
  tauto_flat file;
  tauto_flat_vector codes, subgraphs, buffers;
  /* Finds the operator of an entry of `codes`, or refuses it. It is handed in because IF and WHILE are operators that
   * read subgraphs in their turn. */
  tauto_status (*find_operator)(lite_reader *r, tauto_flat_table code, const lite_operator **op);
  tauto_graph *graph;
  tauto_origin *origin;
  tauto_refusals refusals;
  tauto_map constants; /* The key is the position of the tensor's table. */
  TAUTO_LIST(lite_resource *) resources;
  tauto_map resources_by_name;
  tauto_variables kept;   /* These last from one run to the next. */
  bool dequantizes;       /* The caller asks for the float model that a quantised one stands for. */
  bool rounds_like_micro; /* Quantised operators have TFLite Micro's arithmetic, where that is not LiteRT's. */
  bool has_variables;     /* Some operator of the file reads a resource variable. */
  bool initializing;      /* The subgraph of a CALL_ONCE is being read. */
  tauto_arena arena;      /* This lasts until the file has been read. */
  size_t work;            /* So many operators and operands have been visited. */
  size_t stored_bytes;    /* The constants take so much memory. */
  size_t refused;         /* So many operators have been refused. */
  int depth;              /* So many calls of subgraphs are open. */
};

/* Gives a string field as a copy in the graph's arena, or NULL when memory runs out. */
const char *tauto_lite_text(lite_reader *r, tauto_flat_table table, size_t field);
/* Gives the number of the operator that an entry of the model's operator codes names. */
int64_t tauto_lite_code_number(tauto_flat_table code);
