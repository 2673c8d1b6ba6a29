#include "apps/flags/time_limit.hpp"

#include <charconv>

#include "core/base/error.hpp"

namespace toolkit {

Flag time_limit_flag() {
  return {"time-limit", "SECONDS", "search this long at most; results then vary between runs"};
}

std::optional<double> time_limit(const Arguments& arguments) {
  constexpr std::uint64_t kMostSeconds = 1'000'000;
  const auto text = arguments.text("time-limit");
  if (!text) return std::nullopt;
  double seconds = -1;
  const char* end = text->data() + text->size();
  if (std::from_chars(text->data(), end, seconds).ptr == end && seconds >= 0 &&
      seconds <= kMostSeconds)
    return seconds;
  throw UsageError("--time-limit takes seconds from 0 to ", grouped(kMostSeconds),
                   ", such as 2.5, not ", in_quotes(*text));
}

}  // namespace toolkit
