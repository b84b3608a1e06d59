#include "report/verdict_page.h"

#include <inttypes.h>
#include <math.h>

#include "math/wide.h"
#include "report/page.h"

static const char *field(json_object *object, const char *key) {
  return json_object_get_string(json_object_object_get(object, key));
}

/* A long name is a path of scopes, and reads best if it is broken between them. */
static void add_breakable(tauto_text *page, const char *text, size_t length) {
  for (size_t at = 0, size; at < length; at += size) {
    size = tauto_min_size(strcspn(text + at, "/;") + 1, length - at);
    if (at) tauto_text_add(page, "<wbr>");
    tauto_page_add_text(page, text + at, size);
  }
}

/* What is in quotation marks is a name, and is set in smaller type. */
static void add_heading(tauto_text *page, const char *line, size_t length) {
  size_t start = tauto_min_size(strcspn(line, "\""), length), end = length;
  while (end > start && line[end - 1] != '"') end--;
  add_breakable(page, line, start);
  tauto_text_add(page, "<span class=\"name\">");
  add_breakable(page, line + start, end - start);
  tauto_text_add(page, "</span>");
  add_breakable(page, line + end, length - end);
}

static void add_summary(tauto_text *page, json_object *root) {
  tauto_text summary = {0};
  tauto_print_summary(&summary, root);
  const char *line = tauto_text_chars(&summary);
  size_t length = strcspn(line, "\n");
  tauto_text_add(page, "<title>tauto: %s</title>\n<h1 class=\"%s\">", field(root, "verdict"), field(root, "verdict"));
  add_heading(page, line, length);
  tauto_page_add_between(page, field(root, "b") ? "</h1>\n<p>A: " : "</h1>\n<p>model: ", field(root, "a"), "</p>\n");
  if (field(root, "b")) tauto_page_add_between(page, "<p>B: ", field(root, "b"), "</p>\n");
  tauto_text_add(page, "<ul>\n");
  while (line[length] && *(line += length + 1)) {
    length = strcspn(line, "\n");
    tauto_text_add(page, "<li>");
    add_breakable(page, line, length);
    tauto_text_add(page, "</li>\n");
  }
  tauto_text_add(page, "</ul>\n");
  page->failed |= summary.failed;
  tauto_text_free(&summary);
}

static void add_attributes(tauto_text *page, json_object *root) {
  json_object *rows = json_object_object_get(root, "attributes");
  if (!field(root, "counterpart")) return;
  tauto_text_add(page,
                 "<h2>The two nodes</h2>\n<p>What differs is marked, unless only the layout or a fusion has changed "
                 "it.</p>\n<table id=\"nodes\">\n<tr><th><th>A<th>B\n");
  for (size_t i = 0; i < json_object_array_length(rows); i++) {
    json_object *row = json_object_array_get_idx(rows, i);
    tauto_page_add_between(page, field(row, "differs") ? "<tr class=\"differs\"><th>" : "<tr><th>", field(row, "name"),
                           "<td>");
    tauto_page_add_between(page, "", field(row, "a"), "<td>");
    tauto_page_add_between(page, "", field(row, "b"), "\n");
  }
  if (field(root, "weights"))
    tauto_page_add_between(page,
                           strcmp(field(root, "weights"), TAUTO_SAME_WEIGHTS) == 0
                               ? "<tr><th>weights<td colspan=\"2\">"
                               : "<tr class=\"differs\"><th>weights<td colspan=\"2\">",
                           field(root, "weights"), "\n");
  tauto_text_add(page, "</table>\n");
}

/* Coordinates are whole numbers, since a locale may write the others with a comma. */
enum { PLOT_LEFT = 56, PLOT_WIDTH = 820, PLOT_TOP = 28, PLOT_HEIGHT = 280, LOWEST_DECADE = -10, HIGHEST_DECADE = 1 };

static int height_of(double share) {
  double decade = fmin(fmax(tauto_log(share) / M_LN10, LOWEST_DECADE), HIGHEST_DECADE);
  return PLOT_TOP + (int)lround(PLOT_HEIGHT * (HIGHEST_DECADE - decade) / (HIGHEST_DECADE - LOWEST_DECADE));
}

/* A label has room for the end of a long name, which is the part that tells it from others. */
static const char *end_of(const char *name) {
  enum { LONGEST_LABEL = 44, CONTINUATION_MASK = 0xC0, CONTINUATION = 0x80 };
  const char *end = name + strlen(name) - tauto_min_size(strlen(name), LONGEST_LABEL);
  while (end > name && (*end & CONTINUATION_MASK) == CONTINUATION) end++;
  return end;
}

static void add_layer(tauto_text *page, const tauto_chart_row *row, int left, int right) {
  int top = height_of(row->noise), middle = (left + right) / 2, width = right - left;
  tauto_page_add_between(page, "<g><title>", row->name, "");
  tauto_text_add(page, " (%s): noise %.2g", row->op, row->noise);
  if (!isnan(row->error)) tauto_text_add(page, ", error %.2g", row->error);
  tauto_text_add(page, "</title><rect class=\"noise\" x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\"/>", left, top,
                 width > 4 ? width - 1 : (int)tauto_max(width, 1), PLOT_TOP + PLOT_HEIGHT - top);
  if (!isnan(row->error))
    tauto_text_add(page, "<circle class=\"%s\" cx=\"%d\" cy=\"%d\" r=\"%d\"/>", row->wrong ? "wrong" : "right", middle,
                   height_of(row->error), row->wrong || width > 8 ? 5 : 3);
  tauto_text_add(page, "</g>\n");
}

static void add_label(tauto_text *page, const tauto_chart_row *row, int middle) {
  const char *end = end_of(row->name);
  tauto_text_add(page, "<text class=\"wrong\" x=\"%d\" y=\"%d\" text-anchor=\"%s\">", middle,
                 height_of(row->error) - 10, middle > PLOT_WIDTH / 2 ? "end" : "start");
  tauto_page_add_between(page, end == row->name ? "" : "&hellip;", end, "</text>\n");
}

/* Gives where the row at that position starts. */
static int left_of(size_t position, size_t count) { return PLOT_LEFT + (int)(PLOT_WIDTH * position / count); }

static void add_plot(tauto_text *page, const tauto_diagnosis *found) {
  size_t count = found->rows.count;
  if (!count) return;
  tauto_text_add(
      page,
      "<h2>Error and expected noise, layer by layer</h2>\n<p>A dot is a tensor's error, and the bar under it "
      "the noise that rounding is expected to make there; both are shares of the tensor's size. Rounding "
      "stays near the top of its bar or below, and a bug stands far above. Point at one for its name.</p>\n"
      "<svg id=\"plot\" role=\"img\" aria-label=\"error and noise by layer\" viewBox=\"0 0 %d %d\">\n",
      PLOT_LEFT + PLOT_WIDTH + 8, PLOT_TOP + PLOT_HEIGHT + 32);
  for (int decade = LOWEST_DECADE; decade <= 0; decade += 2) {
    int y = height_of(tauto_pow(10, decade));
    tauto_text_add(page, "<line x1=\"%d\" x2=\"%d\" y1=\"%d\" y2=\"%d\"/><text x=\"%d\" y=\"%d\" text-anchor=\"end\">",
                   PLOT_LEFT, PLOT_LEFT + PLOT_WIDTH, y, y, PLOT_LEFT - 8, y + 4);
    tauto_text_add(page, !decade ? "1" : decade == LOWEST_DECADE ? "&le;1e%d" : "1e%d", decade);
    tauto_text_add(page, "</text>\n");
  }
  const tauto_chart_row *rows = found->rows.items;
  size_t first_wrong = 0;
  for (size_t i = 0; i < count; i++) add_layer(page, &rows[i], left_of(i, count), left_of(i + 1, count));
  while (first_wrong < count && !rows[first_wrong].wrong) first_wrong++;
  if (first_wrong < count)
    add_label(page, &rows[first_wrong], (left_of(first_wrong, count) + left_of(first_wrong + 1, count)) / 2);
  tauto_text_add(
      page, "<text x=\"%d\" y=\"%d\" text-anchor=\"middle\">%zu tensor%s, in the order of computing</text>\n</svg>\n",
      PLOT_LEFT + PLOT_WIDTH / 2, PLOT_TOP + PLOT_HEIGHT + 24, count, count == 1 ? "" : "s");
}

static void add_heat_map(tauto_text *page, const tauto_diagnosis *found) {
  enum { SIDE = 480, MARGIN = 28, WIDEST_CELL = 40 };
  const tauto_heat_map *heat = found->heat;
  if (!heat) return;
  int cell = (int)tauto_min(SIDE / tauto_max(heat->bins[0], heat->bins[1]), WIDEST_CELL);
  int width = cell * heat->bins[1], height = cell * heat->bins[0];
  tauto_text_add(page, "<h2>Where <span class=\"name\">&#34;");
  if (found->tensor) add_breakable(page, found->tensor, strlen(found->tensor));
  tauto_text_add(page, "&#34;</span> differs</h2>\n");
  tauto_text_add(
      page,
      "<p>The largest error over all other axes, from none (blank) to %.2g (full colour).</p>\n<svg id=\"heat\" "
      "role=\"img\" aria-label=\"heat map of the error\" viewBox=\"-%d -%d %d %d\">\n",
      found->gap.largest, MARGIN, MARGIN, SIDE + 2 * MARGIN, (int)tauto_max(height, 160) + MARGIN + 2);
  for (int row = 0; row < heat->bins[0]; row++)
    for (int column = 0; column < heat->bins[1]; column++) {
      double error = heat->largest[row][column];
      int percent = error > 0 ? (int)lround(100 * fmin(error / found->gap.largest, 1)) : 0;
      if (percent)
        tauto_text_add(page, "<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" opacity=\"%d%%\"/>\n", column * cell,
                       row * cell, cell, cell, percent);
    }
  tauto_text_add(page, "<rect class=\"frame\" width=\"%d\" height=\"%d\"/>\n", width, height);
  for (int k = 0; k < 2; k++)
    if (heat->axes[k] >= 0)
      tauto_text_add(page, "<text %s>axis %d, from 0 to %" PRId64 "</text>\n",
                     k ? "y=\"-10\"" : "y=\"20\" transform=\"rotate(90)\"", heat->axes[k], heat->sizes[k] - 1);
  tauto_text_add(page, "</svg>\n");
}

tauto_status tauto_write_page(const char *path, const tauto_diagnosis *diagnosis, tauto_subject subject) {
  tauto_report report = tauto_report_new();
  tauto_put_diagnosis(&report, report.root, diagnosis, subject);
  tauto_text page = {.failed = report.failed};
  if (!report.failed) {
    tauto_page_begin(&page);
    add_summary(&page, report.root);
    add_attributes(&page, report.root);
    add_plot(&page, diagnosis);
    add_heat_map(&page, diagnosis);
  }
  json_object_put(report.root);
  return tauto_page_save(&page, path);
}
