#pragma once

#include "apps/build/result.hpp"

namespace toolkit {

/// The flags that a config's options stand for.
std::vector<Flag> build_option_flags();

/// Throws an InputError for values that the flags do not take. Reads no file.
void check_options(const BuildEntry& entry);

/// Brings the entry's folder up to date, unless nothing that decides its bytes has changed.
/// Failures are results too.
BuildResult build_entry(const BuildConfig& config, const BuildEntry& entry, bool force);

}  // namespace toolkit
