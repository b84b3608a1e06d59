#include "base/suggestion.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "base/numbers.h"

enum { LONGEST_NAME = 255, LETTERS_FOR_EACH_SLIP = 3, MOST_SLIPS = 3, SHORTEST_BEGINNING = 3 };

static bool same_letter(char a, char b) { return tolower((unsigned char)a) == tolower((unsigned char)b); }

/* The fewest letters to add, drop, change or swap with a neighbour. Three rows of the usual table take turns. */
static size_t slips_between(const char *a, size_t a_length, const char *b, size_t b_length) {
  size_t rows[3][LONGEST_NAME + 1];
  for (size_t i = 0; i <= a_length; i++) {
    size_t *row = rows[i % 3];
    const size_t *last = rows[(i + 2) % 3], *older = rows[(i + 1) % 3];
    for (size_t j = 0; j <= b_length; j++) {
      row[j] = i + j;
      if (!i || !j) continue;
      row[j] = tauto_min_size(tauto_min_size(last[j], row[j - 1]) + 1, last[j - 1] + !same_letter(a[i - 1], b[j - 1]));
      if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) && same_letter(a[i - 2], b[j - 1]))
        row[j] = tauto_min_size(row[j], older[j - 2] + 1);
    }
  }
  return rows[a_length % 3][b_length];
}

void tauto_suggestion_offer(tauto_suggestion *suggestion, const char *name) {
  size_t given = strlen(suggestion->given), length = name ? strlen(name) : 0;
  size_t shorter = tauto_min_size(given, length), longer = tauto_max_size(given, length);
  if (!shorter || longer > LONGEST_NAME) return;
  bool begins = shorter >= SHORTEST_BEGINNING && strncasecmp(suggestion->given, name, shorter) == 0;
  if (!begins && longer - shorter > MOST_SLIPS) return;
  size_t distance = slips_between(suggestion->given, given, name, length);
  bool near = begins || distance <= tauto_min_size(longer / LETTERS_FOR_EACH_SLIP, MOST_SLIPS);
  if (near && (!suggestion->best || distance < suggestion->distance)) {
    suggestion->best = name;
    suggestion->distance = distance;
  }
}

void tauto_suggestion_add_to_error(const tauto_suggestion *suggestion) {
  if (suggestion->best) tauto_error_add_line("did you mean \"%s\"?", suggestion->best);
}
