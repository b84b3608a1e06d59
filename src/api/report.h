/* Reports are built as JSON, and their text is printed from that, so the two cannot disagree. */
#pragma once

#include <json.h>

#include "base/text.h"

/* Running out of memory sticks, and tauto_report_finish reports it. */
typedef struct tauto_report {
  json_object *root;
  bool failed;
} tauto_report;

tauto_report tauto_report_new(void);

/* Adds `value` to an object, or with a NULL key to an array. Returns it, or NULL after a failure. */
json_object *tauto_put(tauto_report *report, json_object *parent, const char *key, json_object *value);
/* A NULL string becomes null. */
void tauto_put_text(tauto_report *report, json_object *parent, const char *key, const char *string);
/* Also frees the text. */
void tauto_put_built(tauto_report *report, json_object *parent, const char *key, tauto_text *text);
/* Whole numbers are spelt in full, others to six digits, and what is not finite becomes null. */
void tauto_put_number(tauto_report *report, json_object *parent, const char *key, double number);

typedef void tauto_report_printer(tauto_text *text, json_object *root);
/* Frees the report. With a NULL `string` it does nothing else. */
tauto_status tauto_report_finish(tauto_report *report, tauto_style style, tauto_report_printer *print, char **string);

typedef enum {
  TAUTO_CELL_TEXT,    /* lists are joined with commas */
  TAUTO_CELL_COUNT,   /* 12,345 */
  TAUTO_CELL_ROUNDED, /* 12.3 k */
  TAUTO_CELL_TENTHS,
  TAUTO_CELL_THOUSANDTHS
} tauto_cell;

/* Prints `pattern` with each {key} replaced by that field of `object`. A letter after a colon chooses the kind of cell:
 * {key:c}, {key:r}, {key:1} or {key:3}. */
void tauto_print_fields(tauto_text *text, json_object *object, const char *pattern);

typedef struct tauto_column {
  const char *heading, *key;
  tauto_cell cell;
} tauto_column;

/* One line for each object in the list `root[key]`, under the headings. Zeros stay blank, but for the first column. */
void tauto_print_table(tauto_text *text, json_object *root, const char *key, const tauto_column *columns, size_t count);
