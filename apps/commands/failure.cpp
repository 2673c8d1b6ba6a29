#include "apps/commands/failure.hpp"

#include <sstream>
#include <vector>

#include "core/base/error.hpp"

namespace toolkit {
namespace {

/// Names from files are escaped where they enter a message. This catches paths.
Failure printable_failure(ExitCode code, const std::string& message) {
  std::istringstream stream(message);
  std::vector<std::string> lines;
  for (std::string line; std::getline(stream, line);) lines.push_back(printable(line));
  return {code, join(lines, "\n")};
}

}  // namespace

Failure current_failure() {
  try {
    throw;
  } catch (const UsageError& error) {
    return printable_failure(kWrongUsage, error.what());
  } catch (const TargetError& error) {
    return printable_failure(kTargetTooSmall, error.what());
  } catch (const InputError& error) {
    return printable_failure(kBadInput, error.what());
  } catch (const std::bad_alloc&) {
    return {kBadInput, "out of memory"};
  } catch (const std::exception& error) {
    return printable_failure(kBadInput, cat("internal error: ", error.what()));
  }
}

}  // namespace toolkit
