#include "report/verdict_page.h"

#include <inttypes.h>
#include <math.h>

#include "base/os/file.h"
#include "math/wide.h"

static const char head[] =
    "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n<style>\n"
    ":root { color-scheme: light dark; --ink: #1c2024; --faint: #60666c; --line: #d5d9dd; --paper: #fff;\n"
    "  --good: #15708a; --bad: #c62f21; --doubt: #9a6700; --band: #dfe4e8 }\n"
    "@media (prefers-color-scheme: dark) { :root { --ink: #e6e9ec; --faint: #a0a7ae; --line: #3c4248;\n"
    "  --paper: #16191c; --good: #55bbd6; --bad: #ff7b6b; --doubt: #e3b341; --band: #333a41 } }\n"
    "body { font: 16px/1.5 system-ui, sans-serif; color: var(--ink); background: var(--paper); max-width: 56rem;\n"
    "  margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }\n"
    "h1 { font-size: 1.4rem; border-left: .4rem solid var(--doubt); padding-left: .8rem }\n"
    "h1.same { border-color: var(--good) } h1.different { border-color: var(--bad) }\n"
    "h2 { font-size: 1.1rem; margin: 2rem 0 .3rem } p { color: var(--faint); margin: .3rem 0 }\n"
    "table { border-collapse: collapse } th { color: var(--faint); font-weight: normal }\n"
    "th, td { text-align: left; padding: .2rem 2rem .2rem 0; border-bottom: 1px solid var(--line) }\n"
    ".differs td { color: var(--bad); font-weight: bold }\n"
    "svg { width: 100%; height: auto } svg text { font-size: 13px; fill: var(--faint) } line { stroke: var(--line) }\n"
    "#heat { max-width: 34rem } #heat rect { fill: var(--bad); shape-rendering: crispEdges }\n"
    "#heat .frame { fill: none; stroke: var(--faint) } .noise { fill: var(--band) }\n"
    ".right { fill: var(--good) } .wrong, svg text.wrong { fill: var(--bad) }\n</style>\n";

static void add_as_text(tauto_text *page, const char *string, size_t length) {
  tauto_text raw = {0}, safe = {0};
  tauto_text_add(&raw, "%.*s", (int)length, string);
  tauto_text_add_escaped(&safe, tauto_text_chars(&raw), TAUTO_ESCAPE_CONTROLS);
  for (const char *c = tauto_text_chars(&safe); *c; c++)
    tauto_text_add(page, strchr("<>&\"'", *c) ? "&#%d;" : "%c", *c);
  page->failed |= raw.failed || safe.failed;
  tauto_text_free(&raw);
  tauto_text_free(&safe);
}

static void add_between(tauto_text *page, const char *before, const char *string, const char *after) {
  tauto_text_add(page, "%s", before);
  if (string) add_as_text(page, string, strlen(string));
  tauto_text_add(page, "%s", after);
}

static const char *field(json_object *object, const char *key) {
  return json_object_get_string(json_object_object_get(object, key));
}

static void add_summary(tauto_text *page, json_object *root) {
  tauto_text summary = {0};
  tauto_print_summary(&summary, root);
  const char *line = tauto_text_chars(&summary);
  size_t length = strcspn(line, "\n");
  tauto_text_add(page, "<title>tauto: %s</title>\n<h1 class=\"%s\">", field(root, "verdict"), field(root, "verdict"));
  add_as_text(page, line, length);
  add_between(page, field(root, "b") ? "</h1>\n<p>A: " : "</h1>\n<p>model: ", field(root, "a"), "</p>\n");
  if (field(root, "b")) add_between(page, "<p>B: ", field(root, "b"), "</p>\n");
  tauto_text_add(page, "<ul>\n");
  while (line[length] && *(line += length + 1)) {
    length = strcspn(line, "\n");
    tauto_text_add(page, "<li>");
    add_as_text(page, line, length);
    tauto_text_add(page, "</li>\n");
  }
  tauto_text_add(page, "</ul>\n");
  page->failed |= summary.failed;
  tauto_text_free(&summary);
}

static void add_attributes(tauto_text *page, json_object *root) {
  json_object *rows = json_object_object_get(root, "attributes");
  if (!field(root, "counterpart")) return;
  tauto_text_add(page, "<h2>The two nodes</h2>\n<table>\n<tr><th><th>A<th>B\n");
  add_between(page, "<tr><th>name<td>", field(root, "counterpart"), "<td>");
  add_between(page, "", field(root, "node"), "\n");
  for (size_t i = 0; i < json_object_array_length(rows); i++) {
    json_object *row = json_object_array_get_idx(rows, i);
    add_between(page, field(row, "differs") ? "<tr class=\"differs\"><th>" : "<tr><th>", field(row, "name"), "<td>");
    add_between(page, "", field(row, "a"), "<td>");
    add_between(page, "", field(row, "b"), "\n");
  }
  tauto_text_add(page, "</table>\n");
}

/* Coordinates are whole numbers, since a locale may write the others with a comma. */
enum { PLOT_LEFT = 56, PLOT_WIDTH = 820, PLOT_TOP = 28, PLOT_HEIGHT = 280, LOWEST_DECADE = -10, HIGHEST_DECADE = 1 };

static int height_of(double share) {
  double decade = fmin(fmax(tauto_log(share) / M_LN10, LOWEST_DECADE), HIGHEST_DECADE);
  return PLOT_TOP + (int)lround(PLOT_HEIGHT * (HIGHEST_DECADE - decade) / (HIGHEST_DECADE - LOWEST_DECADE));
}

static void add_layer(tauto_text *page, const tauto_chart_row *row, int left, int right, bool labelled) {
  int top = height_of(row->noise), middle = (left + right) / 2, width = right - left;
  add_between(page, "<g><title>", row->name, "");
  tauto_text_add(page, " (%s): noise %.2g", row->op, row->noise);
  if (!isnan(row->error)) tauto_text_add(page, ", error %.2g", row->error);
  tauto_text_add(page, "</title><rect class=\"noise\" x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\"/>", left, top,
                 width > 4 ? width - 1 : (int)tauto_max(width, 1), PLOT_TOP + PLOT_HEIGHT - top);
  if (!isnan(row->error))
    tauto_text_add(page, "<circle class=\"%s\" cx=\"%d\" cy=\"%d\" r=\"%d\"/>", row->wrong ? "wrong" : "right", middle,
                   height_of(row->error), row->wrong || width > 8 ? 5 : 3);
  if (labelled) {
    tauto_text_add(page, "<text class=\"wrong\" x=\"%d\" y=\"%d\" text-anchor=\"%s\">", middle,
                   height_of(row->error) - 10, middle > PLOT_WIDTH / 2 ? "end" : "start");
    add_between(page, "", row->name, "</text>");
  }
  tauto_text_add(page, "</g>\n");
}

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
  bool any_wrong = false;
  for (size_t i = 0; i < count; any_wrong |= found->rows.items[i++].wrong)
    add_layer(page, &found->rows.items[i], PLOT_LEFT + (int)(PLOT_WIDTH * i / count),
              PLOT_LEFT + (int)(PLOT_WIDTH * (i + 1) / count), found->rows.items[i].wrong && !any_wrong);
  tauto_text_add(
      page, "<text x=\"%d\" y=\"%d\" text-anchor=\"middle\">%zu tensors, in the order of computing</text>\n</svg>\n",
      PLOT_LEFT + PLOT_WIDTH / 2, PLOT_TOP + PLOT_HEIGHT + 24, count);
}

static void add_heat_map(tauto_text *page, const tauto_diagnosis *found) {
  enum { SIDE = 480, MARGIN = 28, WIDEST_CELL = 40 };
  const tauto_heat_map *heat = found->heat;
  if (!heat) return;
  int cell = (int)tauto_min(SIDE / tauto_max(heat->bins[0], heat->bins[1]), WIDEST_CELL);
  int width = cell * heat->bins[1], height = cell * heat->bins[0];
  add_between(page, "<h2>Where &#34;", found->tensor, "&#34; differs</h2>\n");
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

static tauto_status write_text(FILE *file, void *text) {
  fputs(text, file);
  return TAUTO_OK;
}

tauto_status tauto_write_page(const char *path, const tauto_diagnosis *diagnosis, tauto_subject subject) {
  tauto_report report = tauto_report_new();
  tauto_put_diagnosis(&report, report.root, diagnosis, subject);
  tauto_text page = {.failed = report.failed};
  if (!report.failed) {
    tauto_text_add(&page, "%s", head);
    add_summary(&page, report.root);
    add_attributes(&page, report.root);
    add_plot(&page, diagnosis);
    add_heat_map(&page, diagnosis);
    tauto_text_add(&page, "</html>\n");
  }
  json_object_put(report.root);
  char *html;
  TAUTO_TRY(tauto_text_finish(&page, &html));
  tauto_status status = tauto_file_replace(path, write_text, html);
  tauto_free(html);
  TAUTO_TRY_IN(status, "%s", path);
  return TAUTO_OK;
}
