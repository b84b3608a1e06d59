#include "report/quantization_page.h"

#include <inttypes.h>
#include <math.h>

#include "base/numbers.h"
#include "report/page.h"

/* Coordinates are whole numbers, since a locale may write the others with a comma. */
enum { PLOT_LEFT = 64, PLOT_WIDTH = 812, PLOT_TOP = 20, PLOT_HEIGHT = 260, DECIBELS_APART = 10 };

/* The ratios at the top and the bottom of the plot. A taller bar is a lower ratio. */
typedef struct {
  int top, bottom;
} axis;

static axis axis_for(const tauto_quantization *outcome) {
  enum { LONGEST = 50, BEST_TOP = 120 };
  double worst = tauto_decibels(fmax(outcome->layers.items[outcome->ranking[0]].noise, outcome->noise));
  double best = tauto_decibels(outcome->layers.items[outcome->ranking[outcome->layers.count - 1]].noise);
  int top = DECIBELS_APART * (int)floor(fmin(worst - 1, BEST_TOP) / DECIBELS_APART);
  return (axis){.top = top, .bottom = DECIBELS_APART * (int)ceil(fmin(best + 3, top + LONGEST) / DECIBELS_APART)};
}

static int height_of(axis a, double decibels) {
  return PLOT_TOP + (int)lround(PLOT_HEIGHT * (fmin(decibels, a.bottom) - a.top) / (a.bottom - a.top));
}

static void add_decibels(tauto_text *page, double noise) {
  if (noise > 0)
    tauto_text_add(page, "%.1f dB", tauto_decibels(noise));
  else
    tauto_text_add(page, "no error");
}

static void add_summary(tauto_text *page, const tauto_quantization *outcome, const char *source, const char *output) {
  size_t in_8_bits = 0;
  for (size_t i = 0; i < outcome->layers.count; i++) in_8_bits += !outcome->layers.items[i].in_float;
  tauto_text_add(page, "<title>tauto: quantised</title>\n<h1 class=\"same\">%zu of %zu convolutions and products %s",
                 in_8_bits, outcome->product_count, outcome->samples ? "in 8 bits, at " : "with 8-bit weights");
  if (outcome->samples) add_decibels(page, outcome->noise);
  tauto_page_add_between(page, "</h1>\n<p>from ", source, "");
  tauto_page_add_between(page, " to ", output, "</p>\n");
  tauto_text_add(page, "<p>The weights went from %.0f to %.0f bytes. ", outcome->bytes_before, outcome->bytes_after);
  if (outcome->samples)
    tauto_text_add(page, "Samples: %" PRId64 " to calibrate on, and %" PRId64 " others to measure on. ",
                   outcome->samples, outcome->held_out);
  else
    tauto_text_add(page, "There were no samples, so the model computes in float, and its outputs were not measured. ");
  if (outcome->min_snr > 0)
    tauto_text_add(page, "Layers left in float to reach %.1f dB: %zu.", outcome->min_snr,
                   outcome->layers.count - in_8_bits);
  tauto_text_add(page, "</p>\n");
}

static void add_outputs(tauto_text *page, const tauto_quantization *outcome) {
  if (!outcome->outputs.count) return;
  tauto_text_add(page, "<h2>Outputs</h2>\n<table>\n<tr><th>name<th>signal-to-noise ratio\n");
  for (size_t i = 0; i < outcome->outputs.count; i++) {
    const tauto_output_noise *output = &outcome->outputs.items[i];
    tauto_page_add_between(page, "<tr><td>", output->name, "<td>");
    if (output->discrete)
      tauto_text_add(page, "%.3g%% of its elements change", 100 * output->noise);
    else
      add_decibels(page, output->noise);
    tauto_text_add(page, "\n");
  }
  tauto_text_add(page, "</table>\n");
}

static void add_bar(tauto_text *page, const tauto_layer_noise *layer, axis a, int left, int right) {
  int top = (int)tauto_min(height_of(a, tauto_decibels(layer->noise)), PLOT_TOP + PLOT_HEIGHT - 1);
  int gap = (right - left) / 4;
  tauto_page_add_between(page, "<g><title>", layer->name, "");
  tauto_text_add(page, " (%s): ", layer->op);
  add_decibels(page, layer->noise);
  tauto_text_add(page, "</title><rect class=\"%s\" x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\"/></g>\n",
                 layer->in_float ? "spared" : "right", left + gap / 2, top, (int)tauto_max(right - left - gap, 1),
                 PLOT_TOP + PLOT_HEIGHT - top);
}

static void add_plot(tauto_text *page, const tauto_quantization *outcome) {
  size_t count = outcome->layers.count;
  axis a = axis_for(outcome);
  tauto_text_add(page,
                 "<h2>What each layer costs</h2>\n<p>A bar is the noise %s. A taller one is worse, and 6 dB less is "
                 "twice the error.%s Point at a bar for its name.</p>\n",
                 outcome->samples ? "in the outputs when that layer alone is in 8 bits" : "in that layer's weights",
                 outcome->min_snr > 0 ? " Amber layers were left in float." : "");
  tauto_text_add(page, "<svg id=\"plot\" role=\"img\" aria-label=\"noise by layer\" viewBox=\"0 0 %d %d\">\n",
                 PLOT_LEFT + PLOT_WIDTH + 8, PLOT_TOP + PLOT_HEIGHT + 32);
  for (int decibels = a.top; decibels <= a.bottom; decibels += DECIBELS_APART) {
    int y = height_of(a, decibels);
    tauto_text_add(
        page,
        "<line x1=\"%d\" x2=\"%d\" y1=\"%d\" y2=\"%d\"/><text x=\"%d\" y=\"%d\" text-anchor=\"end\">%d dB</text>\n",
        PLOT_LEFT, PLOT_LEFT + PLOT_WIDTH, y, y, PLOT_LEFT - 8, y + 4, decibels);
  }
  for (size_t i = 0; i < count; i++)
    add_bar(page, &outcome->layers.items[i], a, PLOT_LEFT + (int)(PLOT_WIDTH * i / count),
            PLOT_LEFT + (int)(PLOT_WIDTH * (i + 1) / count));
  if (outcome->noise > 0) {
    int y = height_of(a, tauto_decibels(outcome->noise));
    tauto_text_add(
        page,
        "<line class=\"level\" x1=\"%d\" x2=\"%d\" y1=\"%d\" y2=\"%d\"/><text class=\"level\" x=\"%d\" y=\"%d\" "
        "text-anchor=\"end\">the written model, %.1f dB</text>\n",
        PLOT_LEFT, PLOT_LEFT + PLOT_WIDTH, y, y, PLOT_LEFT + PLOT_WIDTH, y - 6, tauto_decibels(outcome->noise));
  }
  tauto_text_add(
      page, "<text x=\"%d\" y=\"%d\" text-anchor=\"middle\">%zu layers, in the order of computing</text>\n</svg>\n",
      PLOT_LEFT + PLOT_WIDTH / 2, PLOT_TOP + PLOT_HEIGHT + 24, count);
}

static void add_ranking(tauto_text *page, const tauto_quantization *outcome) {
  tauto_text_add(page,
                 "<h2>The layers, from the costliest on</h2>\n<table id=\"layers\">\n"
                 "<tr><th>name<th>operator<th>weights<th>alone<th>written in\n");
  for (size_t rank = 0; rank < outcome->layers.count; rank++) {
    const tauto_layer_noise *layer = &outcome->layers.items[outcome->ranking[rank]];
    tauto_page_add_between(page, layer->in_float ? "<tr class=\"spared\"><td>" : "<tr><td>", layer->name, "<td>");
    tauto_text_add(page, "%s<td>%" PRId64 "<td>", layer->op, layer->weights);
    add_decibels(page, layer->noise);
    tauto_text_add(page, "<td>%s\n", layer->in_float ? "float" : "8 bits");
  }
  tauto_text_add(page, "</table>\n");
}

tauto_status tauto_write_quantization_page(const tauto_quantization *outcome, const char *source, const char *output) {
  tauto_text page = {0};
  tauto_page_begin(&page);
  add_summary(&page, outcome, source, output);
  add_outputs(&page, outcome);
  add_plot(&page, outcome);
  add_ranking(&page, outcome);
  return tauto_page_save(&page, outcome->page);
}
