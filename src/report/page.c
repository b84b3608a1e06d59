#include "report/page.h"

#include "base/os/file.h"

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
    "th, td { text-align: left; vertical-align: top; padding: .2rem 2rem .2rem 0;\n"
    "  border-bottom: 1px solid var(--line) }\n"
    ".name { font-size: 1rem; font-weight: normal } h1 .name { display: inline-block }\n"
    "#nodes th { white-space: nowrap } #nodes th, #nodes td { padding-right: min(2rem, 2vw) }\n"
    ".differs td { color: var(--bad); font-weight: bold }\n"
    "svg { width: 100%; height: auto } svg text { font-size: 13px; fill: var(--faint) } line { stroke: var(--line) }\n"
    "#heat { max-width: 34rem } #heat rect { fill: var(--bad); shape-rendering: crispEdges }\n"
    "#heat .frame { fill: none; stroke: var(--faint) } .noise { fill: var(--band) }\n"
    ".right { fill: var(--good) } .wrong, svg text.wrong { fill: var(--bad) }\n"
    ".spared { fill: var(--doubt); color: var(--doubt) } #layers td + td, #layers th { white-space: nowrap }\n"
    "line.level { stroke: var(--ink); stroke-dasharray: 5 4 }\n"
    "svg text.level { fill: var(--ink) }\n"
    "svg text.level, svg text.wrong { stroke: var(--paper); stroke-width: 4px; paint-order: stroke }\n</style>\n";

void tauto_page_begin(tauto_text *page) { tauto_text_add(page, "%s", head); }

void tauto_page_add_text(tauto_text *page, const char *string, size_t length) {
  tauto_text raw = {0}, safe = {0};
  tauto_text_add(&raw, "%.*s", (int)length, string);
  tauto_text_add_escaped(&safe, tauto_text_chars(&raw), TAUTO_ESCAPE_CONTROLS);
  for (const char *c = tauto_text_chars(&safe); *c; c++)
    tauto_text_add(page, strchr("<>&\"'", *c) ? "&#%d;" : "%c", *c);
  page->failed |= raw.failed || safe.failed;
  tauto_text_free(&raw);
  tauto_text_free(&safe);
}

void tauto_page_add_between(tauto_text *page, const char *before, const char *string, const char *after) {
  tauto_text_add(page, "%s", before);
  if (string) tauto_page_add_text(page, string, strlen(string));
  tauto_text_add(page, "%s", after);
}

static tauto_status write_text(FILE *file, void *text) {
  fputs(text, file);
  return TAUTO_OK;
}

tauto_status tauto_page_save(tauto_text *page, const char *path) {
  tauto_text_add(page, "</html>\n");
  char *html;
  TAUTO_TRY(tauto_text_finish(page, &html));
  tauto_status status = tauto_file_replace(path, write_text, html);
  tauto_free(html);
  TAUTO_TRY_IN(status, "%s", path);
  return TAUTO_OK;
}
