/* What the HTML reports share. A page is one file without scripts, which loads nothing. */
#pragma once

#include "base/text.h"

/* Adds all that comes before the title. */
void tauto_page_begin(tauto_text *page);
/* Adds `length` bytes of a string that may come from a model, so that they show as text and are never markup. */
void tauto_page_add_text(tauto_text *page, const char *string, size_t length);
/* Adds such a string, which may be NULL, between two pieces of markup. */
void tauto_page_add_between(tauto_text *page, const char *before, const char *string, const char *after);
/* Ends the page, writes it whole or not at all, and frees it. */
tauto_status tauto_page_save(tauto_text *page, const char *path);
