/* Every reader and writer. A new format is listed in registry.c, and nowhere else. */
#pragma once

#include "formats/core/writer.h"

/* Readers are tried in this order, and the first writer is the default. Both lists end with NULL. */
extern const tauto_format *const tauto_formats[];
extern const tauto_writer *const tauto_writers[];

/* Returns the first reader that claims the bytes, or NULL. */
const tauto_format *tauto_format_of(tauto_bytes bytes);

/* These fail with a message that lists the names there are. */
tauto_status tauto_format_named(const char *name, const tauto_format **format);
tauto_status tauto_writer_named(const char *name, const tauto_writer **writer);
/* Finds the writer that has the target. NULL stands for the first target of the first writer. */
tauto_status tauto_writer_of_target(const char *target, const tauto_writer **writer);
/* Returns `target` or, if that is NULL, the writer's default. A writer that has no targets has the default NULL. */
const char *tauto_target_or_default(const tauto_writer *writer, const char *target);
/* Returns the writer that has this kind of output, which must be the kind of a model. */
const tauto_writer *tauto_writer_of_output(const tauto_output_kind *kind);
