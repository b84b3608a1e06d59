/* The loop of tauto_look_up_microkernel, for whichever instructions the including file is compiled with. */
#pragma once

#include "kernels/isa/build.h"
#include "math/integers.h"

TAUTO_INLINE void look_up_rows(const uint8_t *entries, const uint8_t *x, int64_t x_step, uint8_t *y, int64_t y_step,
                               int64_t rows, int64_t columns) {
  vb_table table;
  vb_table_of(entries, &table);
  if (x_step == columns && y_step == columns) {
    columns *= rows;
    rows = 1;
  }
  for (int64_t row = 0; row < rows; row++, x += x_step, y += y_step) {
    int64_t at = 0;
    for (; at + TAUTO_BYTES <= columns; at += TAUTO_BYTES) vb_store(y + at, vb_look_up(&table, vb_load(x + at)));
    int rest = (int)(columns - at);
    if (rest) vb_store_some(y + at, vb_look_up(&table, vb_load_some(x + at, rest)), rest);
  }
}
