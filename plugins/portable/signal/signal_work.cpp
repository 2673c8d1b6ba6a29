#include <algorithm>

#include "plugins/portable/emit/work.hpp"
#include "plugins/portable/kernels/signal/tkp_fft.h"
#include "plugins/portable/kernels/signal/tkp_frames.h"
#include "plugins/portable/kernels/signal/tkp_spectrum.h"

namespace toolkit::plugins::portable {
namespace {

void count_taper(const tkp_taper_params& p, const Counting& c) {
  c.work.count("windows", p.count / p.size);
  c.work.count("samples", p.count);
  c.work.stream(c.op.input(1).is_constant() ? 2.0 * p.size : 0, p.count / p.size);
}

/// It is for a run whose frames are all complete.
void count_frames(const tkp_frames_params& p, const Counting& c) {
  const double frames = 1.0 * p.streams * p.frames;
  if (!c.is("tkp_stacker")) c.work.count("frames", frames);
  if (c.is("tkp_delay") || c.is("tkp_overlap_add")) c.work.count("samples", frames * p.step);
  if (c.is("tkp_overlap_add")) {
    c.work.count("kept", frames * p.kept);
    c.work.count("sums", frames * p.kept + frames * std::min(p.kept, p.step));
  } else if (!c.is("tkp_delay")) {
    c.work.count("samples", frames * p.size + 1.0 * p.streams * p.kept);
  }
}

void count_fft(const tkp_fft_params& p, const Counting& c) {
  const double points = 1.0 * p.frames * p.spans[0];
  c.work.count("points", points);
  c.work.count("stages", 1.0 * p.frames * p.stages);
  for (std::ptrdiff_t stage = 0; stage < p.stages; ++stage) {
    const std::int32_t radix = p.spans[stage] / p.spans[stage + 1];
    c.work.count("radix_" + std::to_string(radix), points / radix);
    // Floats in software are quicker where the turn is by 0.
    if (p.turns_f32 != nullptr)
      c.work.count("turned", (points - points / p.spans[stage + 1]) * (radix - 1) / radix);
  }
}

void count_spectrum(const tkp_spectrum_params& p, const Counting& c) {
  c.work.count("values", p.count);
}

void count_energy(const tkp_energy_params& p, const Counting& c) {
  c.work.count("bins", p.end - p.first);
  c.work.count("zeros", p.count - (p.end - p.first));
}

void count_filter_bank(const tkp_filter_bank_params& p, const Counting& c) {
  double taps = p.weights;
  if (c.op.input(5).is_constant()) {
    const auto widths = c.op.input(5).values<std::int16_t>();
    taps = 0;
    for (std::ptrdiff_t band = 0; band <= p.channels; ++band)
      taps += std::max<int>(widths[band], 0);
  }
  c.work.count("bands", p.channels + 1);
  c.work.count("taps", taps);
}

void count_denoise(const tkp_denoise_params& p, const Counting& c) {
  c.work.count("values", p.channels);
}

}  // namespace

void count_signal_work(const Counting& counting) {
  counting.with(count_taper);
  counting.with(count_frames);
  counting.with(count_fft);
  counting.with(count_spectrum);
  counting.with(count_energy);
  counting.with(count_filter_bank);
  counting.with(count_denoise);
}

}  // namespace toolkit::plugins::portable
