/* The report of `tauto convert` and `tauto optimize`. */
#pragma once

#include "formats/core/writer.h"
#include "report/float16.h"
#include "report/quantization.h"
#include "report/verdict.h"

/* What a conversion did and found. It starts zeroed but for the first four fields. */
typedef struct tauto_conversion {
  const tauto_writing *writing;
  const char *source, *output;
  const tauto_quantization *quantization; /* This is NULL unless the source has just been quantised. */
  int64_t nodes_read;                     /* The graph had so many nodes before any pass. */
  tauto_tally rules;                      /* This counts the nodes that each rule added. */
  tauto_tally operators;                  /* This counts the written nodes. */
  tauto_diagnosis written;                /* It compares the source with what was read back. */
  tauto_diagnosis against;                /* It compares the source with its own framework's results. */
  tauto_float16_outcome float16;
  tauto_findings findings; /* These are the target's, of the lowered graph. */
} tauto_conversion;

void tauto_conversion_free(tauto_conversion *conversion);

/* Says what one of the conversion's two diagnoses compares. */
tauto_subject tauto_conversion_subject(const tauto_conversion *conversion, const tauto_diagnosis *diagnosis);

/* `string` may be NULL. */
tauto_status tauto_report_conversion(const tauto_conversion *conversion, char **string);
