/* What a check has found, with the places that share a cause under one entry. Starts zeroed. */
#pragma once

#include "base/error.h"
#include "base/map.h"

typedef enum {
  TAUTO_ERROR,   /* invalid, or rejected by the target */
  TAUTO_HAZARD,  /* valid, but a runtime is known to get it wrong or to refuse it */
  TAUTO_WARNING, /* worth knowing, and no reason to fail */
  TAUTO_SEVERITIES
} tauto_severity;

typedef struct tauto_finding {
  tauto_severity severity;
  const char *cause;
  TAUTO_LIST(const char *) places;
} tauto_finding;

typedef struct tauto_findings {
  TAUTO_LIST(tauto_finding *) list;
  tauto_map by_cause;
  tauto_arena arena;
  bool are_for_conversion; /* what only slows a model down is then a warning */
  bool failed;             /* memory ran out */
} tauto_findings;

/* `place` names a node or a value, and is NULL for the model as a whole. Does nothing if `findings` is NULL. */
void tauto_find(tauto_findings *findings, tauto_severity severity, const char *place, const char *format, ...)
    TAUTO_PRINTF(4);
/* Counts the causes of that severity. */
size_t tauto_findings_count(const tauto_findings *findings, tauto_severity severity);
/* A model passes if it has nothing worse than warnings. */
bool tauto_findings_pass(const tauto_findings *findings);
void tauto_findings_free(tauto_findings *findings);
