/* These kernels of TFLM's Signal operators make features of a spectrum. Sums and shifts wrap. */
#ifndef TKP_SPECTRUM_H
#define TKP_SPECTRUM_H

#include "../tkp_call.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The logarithm's table has a value at each end of so many equal parts of an octave. */
enum { TKP_LOG_PART_BITS = 7 };

typedef struct tkp_spectrum_params {
  int32_t count; /* of output 0 */
  int32_t shift;
  int32_t scale;
  const int16_t* table;
} tkp_spectrum_params;

/* It doubles the samples as often as they all fit, and gives that count as output 1. */
TKP_API int tkp_auto_scale(const tkp_spectrum_params* p, const tkp_call* call);
/* It rounds each root, and halves it as often as input 1 says. That must be from 0 to 31. */
TKP_API int tkp_band_roots(const tkp_spectrum_params* p, const tkp_call* call);
/* It multiplies by a gain, which the table of input 2 gives for the noise of input 1. */
TKP_API int tkp_band_gains(const tkp_spectrum_params* p, const tkp_call* call);
/* It gives scale x ln(input x 2^shift). The table holds log2(1 + f) - f, with 16 bits of fraction.
 */
TKP_API int tkp_band_logs(const tkp_spectrum_params* p, const tkp_call* call);

/* Of the `count` bins, those outside [first, end) become 0. */
typedef struct tkp_energy_params {
  int32_t count;
  int32_t first;
  int32_t end;
} tkp_energy_params;

TKP_API int tkp_energy(const tkp_energy_params* p, const tkp_call* call);

/* Inputs 1 and 2 are the weights of the filters' falling and rising slopes. Inputs 3 to 5 give each
 * of channels + 1 bands its first bin, its first weight and its width. Filter i rises over band i,
 * and falls over the next. It fails for a band that leaves the bins or the weights. */
typedef struct tkp_filter_bank_params {
  int32_t channels;
  int32_t bins;
  int32_t weights;
} tkp_filter_bank_params;

TKP_API int tkp_filter_bank(const tkp_filter_bank_params* p, const tkp_call* call);

/* Input 1 is state: the noise of each channel, which output 1 gets too. */
typedef struct tkp_denoise_params {
  int32_t channels;
  /* These are the shares of the signal and of the old noise in the new, for even and odd channels.
   */
  int32_t signal_share[2];
  int32_t noise_share[2];
  int32_t least_share; /* So much of the signal always remains. */
  int32_t share_bits;
  int32_t noise_bits; /* The noise has so many bits of fraction. */
  int32_t clamps;     /* The noise never exceeds the signal. */
} tkp_denoise_params;

TKP_API int tkp_denoise(const tkp_denoise_params* p, const tkp_call* call);

#ifdef __cplusplus
}
#endif

#endif
