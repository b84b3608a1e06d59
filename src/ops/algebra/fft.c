#include "ops/algebra/fft.h"

#include "math/wide.h"
#include "ops/core/elements.h"

/* A prime factor costs as many steps as it is large. Beyond this one, Bluestein's algorithm is quicker. */
enum { LARGEST_RADIX = 61 };

static inline tauto_complex times_minus_i(tauto_complex x) { return tauto_conjugate((tauto_complex){x[1], x[0]}); }

static inline tauto_complex times(tauto_complex x, tauto_complex y) {
  return x * y[0] + (tauto_complex){x[1], x[0]} * (tauto_complex){-y[1], y[1]};
}

/* Returns the factor that the next pass takes out of a length above 1, or 0 if all are too large. */
static int64_t radix_for(int64_t length) {
  if (length % 4 == 0) return 4;
  for (int64_t radix = 2; radix <= LARGEST_RADIX; radix++)
    if (length % radix == 0) return radix;
  return 0;
}

/* Returns the sum of the radices, or -1 if they cannot make up the length. */
static int64_t sum_of_radices(int64_t length) {
  int64_t sum = 0;
  for (int64_t radix; length > 1; length /= radix, sum += radix)
    if (!(radix = radix_for(length))) return -1;
  return sum;
}

int64_t tauto_fft_steps(int64_t length) {
  enum { STEPS_WITH_A_CHIRP = 256 };
  int64_t sum = sum_of_radices(length);
  return sum < 0 ? STEPS_WITH_A_CHIRP : sum;
}

/* ---- Stockham's algorithm, which sorts the bins on the way and so needs a second array ---- */

#define UNROLLED _Pragma("GCC unroll 5")

/* Transforms `radix` numbers in place. Their roots of unity lie `step` apart. An odd radix takes the inputs in pairs,
 * whose sum meets the cosines and whose difference meets the sines. */
TAUTO_SPECIALIZED void butterfly(int64_t radix, tauto_complex *x, const tauto_complex *roots, int64_t step) {
  tauto_complex first = x[0];
  if (radix == 2) {
    x[0] = first + x[1];
    x[1] = first - x[1];
  } else if (radix == 4) {
    tauto_complex even = first + x[2], odd = x[1] + x[3], gap = first - x[2], turned = times_minus_i(x[1] - x[3]);
    x[0] = even + odd;
    x[1] = gap + turned;
    x[2] = even - odd;
    x[3] = gap - turned;
  } else {
    tauto_complex sums[LARGEST_RADIX / 2 + 1], gaps[LARGEST_RADIX / 2 + 1];
    UNROLLED for (int64_t i = 1; i <= radix / 2; i++) {
      sums[i] = x[i] + x[radix - i];
      gaps[i] = times_minus_i(x[i] - x[radix - i]);
      x[0] += sums[i];
    }
    UNROLLED for (int64_t bin = 1; bin <= radix / 2; bin++) {
      tauto_complex even = first, odd = {0};
      UNROLLED for (int64_t i = 1, turn = bin; i <= radix / 2; i++, turn += turn + bin < radix ? bin : bin - radix) {
        even += sums[i] * roots[turn * step][0];
        odd -= gaps[i] * roots[turn * step][1];
      }
      x[bin] = even + odd;
      x[radix - bin] = even - odd;
    }
  }
}

/* Splits each of `ways` interleaved transforms into `radix` shorter ones. */
TAUTO_SPECIALIZED void split(const tauto_fft *fft, int64_t radix, int64_t ways, const tauto_complex *restrict from,
                             tauto_complex *restrict to) {
  const tauto_complex *restrict roots = fft->roots;
  int64_t part = fft->period / radix;
  for (int64_t at = 0; at < part; at += ways)
    for (int64_t way = 0; way < ways; way++) {
      tauto_complex x[LARGEST_RADIX];
      UNROLLED for (int64_t i = 0; i < radix; i++) x[i] = from[i * part + at + way];
      butterfly(radix, x, roots, part);
      UNROLLED for (int64_t i = 0; i < radix; i++) to[at * radix + i * ways + way] =
          i && at ? times(x[i], roots[i * at]) : x[i];
    }
}

/* Transforms the period, and returns which of the two arrays holds the result. */
static tauto_complex *transform(const tauto_fft *fft, tauto_complex *signal, tauto_complex *spare) {
  for (int64_t ways = 1, radix; ways < fft->period && (radix = radix_for(fft->period / ways)); ways *= radix) {
    tauto_complex *to = spare;
    switch (radix) {
      case 2: split(fft, 2, ways, signal, to); break;
      case 3: split(fft, 3, ways, signal, to); break;
      case 4: split(fft, 4, ways, signal, to); break;
      case 5: split(fft, 5, ways, signal, to); break;
      default: split(fft, radix, ways, signal, to);
    }
    spare = signal;
    signal = to;
  }
  return signal;
}

/* With a chirp this is Bluestein's algorithm, whose transform back is one forwards between two conjugations. */
tauto_complex *tauto_fft_run(const tauto_fft *fft, tauto_complex *memory) {
  tauto_complex *other = memory + fft->period;
  if (!fft->chirp) return transform(fft, memory, other);
  for (int64_t i = 0; i < fft->period; i++)
    memory[i] = i < fft->length ? times(memory[i], fft->chirp[i]) : (tauto_complex){0};
  tauto_complex *spectrum = transform(fft, memory, other);
  for (int64_t i = 0; i < fft->period; i++) memory[i] = tauto_conjugate(times(spectrum[i], fft->filter[i]));
  spectrum = transform(fft, memory, other);
  for (int64_t i = 0; i < fft->length; i++) spectrum[i] = times(tauto_conjugate(spectrum[i]), fft->chirp[i]);
  return spectrum;
}

/* ---- Tables ---- */

static tauto_complex root_of(int64_t steps, int64_t period) {
  double angle = -2 * M_PI * (double)steps / (double)period;
  return (tauto_complex){tauto_cos(angle), tauto_sin(angle)};
}

/* Symmetry gives most of the roots, which saves time and makes those on the axes exact. */
static void find_roots(tauto_complex *roots, int64_t period) {
  for (int64_t i = 0; i < period; i++) {
    if (2 * i > period)
      roots[i] = tauto_conjugate(roots[period - i]);
    else if (period % 2 == 0 && 4 * i > period)
      roots[i] = -tauto_conjugate(roots[period / 2 - i]);
    else if (period % 4 == 0 && 8 * i > period)
      roots[i] = times_minus_i(tauto_conjugate(roots[period / 4 - i]));
    else
      roots[i] = root_of(i, period);
  }
}

/* The filter is the spectrum of the chirp's conjugate at lags of both signs, over the period. It arrives as zeros. */
static void prepare_chirp(tauto_fft *fft, tauto_complex *spare) {
  int64_t length = fft->length, period = fft->period;
  for (int64_t i = 0, square = 0; i < length; square = (square + 2 * i + 1) % (2 * length), i++) {
    fft->chirp[i] = root_of(square, 2 * length);
    fft->filter[i] = fft->filter[(period - i) % period] = tauto_conjugate(fft->chirp[i]) / (double)period;
  }
  fft->filter = transform(fft, fft->filter, spare);
}

tauto_status tauto_fft_open(tauto_fft *fft, int64_t length) {
  enum { ARRAYS_WITH_A_CHIRP = 4 };
  bool chirps = sum_of_radices(length) < 0;
  *fft = (tauto_fft){.length = length, .period = chirps ? 1 : length};
  while (chirps && fft->period / 2 < length && fft->period < TAUTO_MOST_ELEMENTS) fft->period *= 2;
  fft->roots = tauto_alloc((size_t)fft->period, (chirps ? ARRAYS_WITH_A_CHIRP : 1) * sizeof *fft->roots);
  TAUTO_NEED_MEMORY(fft->roots);
  find_roots(fft->roots, fft->period);
  if (!chirps) return TAUTO_OK;
  fft->chirp = fft->roots + fft->period;
  fft->filter = fft->chirp + fft->period;
  prepare_chirp(fft, fft->filter + fft->period);
  return TAUTO_OK;
}

void tauto_fft_close(tauto_fft *fft) { tauto_free(fft->roots); }
