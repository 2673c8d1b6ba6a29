// These are the two functions through which emitted C copies, and the file of stored weights.
#pragma once

#include <string>

#include "core/emit/interface.hpp"

namespace toolkit {

/// Returns the header's part. It is empty for a profile whose plans never copy.
std::string copy_hook_declarations(const SharedInterface& shared, const Profile& profile);

/// Returns definitions that the firmware's own replace. With storage there can be none.
std::string default_copy_hooks(const SharedInterface& shared, const Profile& profile);

/// Throws a TargetError if so many bytes of weights do not fit the profile's storage.
void check_storage(const Profile& profile, std::uint64_t bytes);

}  // namespace toolkit
