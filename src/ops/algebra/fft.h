/* The fast Fourier transform of any length, forwards and in float64. */
#pragma once

#include "base/error.h"

/* A real and an imaginary part. */
typedef double tauto_complex __attribute__((vector_size(2 * sizeof(double)), aligned(8)));

static inline tauto_complex tauto_conjugate(tauto_complex x) { return x * (tauto_complex){1, -1}; }

/* The tables of one length. One with a large prime factor has a chirp, and is a convolution by two transforms of a
 * greater `period`. For any other the period is the length. */
typedef struct tauto_fft {
  int64_t length, period;
  tauto_complex *roots, *chirp, *filter;
} tauto_fft;

/* Makes the tables for a positive length. After a failure there is nothing to close. */
tauto_status tauto_fft_open(tauto_fft *fft, int64_t length);
void tauto_fft_close(tauto_fft *fft);

/* Returns how many numbers a transform needs room for. */
static inline int64_t tauto_fft_room(const tauto_fft *fft) { return 2 * fft->period; }
/* Transforms the signal at the start of that room, and returns where in it the spectrum is. */
tauto_complex *tauto_fft_run(const tauto_fft *fft, tauto_complex *memory);

/* Returns about how many steps each element of a transform takes. */
int64_t tauto_fft_steps(int64_t length);
