/* Finds TFLite's operators in the tables. */
#pragma once

#include "formats/tflite/read/core/reader.h"

/* Finds the operator that an entry of the model's operator codes names, and refuses one that tauto does not read. */
tauto_status tauto_lite_find(lite_reader *r, tauto_flat_table code, const lite_operator **op);
/* Gives the names of the operators that tauto reads, one by one and then NULL. */
const char *tauto_lite_op_name(size_t position);
/* Gives the name of a built-in operator, or a phrase for one that tauto does not know. */
const char *tauto_lite_builtin_name(int64_t code);
