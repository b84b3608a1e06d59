/* Tables by AVX-512's permutations of bytes, of which two take the place of sixteen shuffles. */
#include "kernels/isa/look_up.h"

static void look_up(const uint8_t *table, const uint8_t *x, int64_t x_step, uint8_t *y, int64_t y_step, int64_t rows,
                    int64_t columns) {
  look_up_rows(table, x, x_step, y, y_step, rows, columns);
}

const tauto_isa TAUTO_OWN(isa_byte_permutes) = {.features = TAUTO_FEATURES | TAUTO_CPU_AVX512_VBMI, .look_up = look_up};
