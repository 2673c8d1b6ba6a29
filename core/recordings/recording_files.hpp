// docs/reference/hops.md says which shapes a recording's files may have.
#pragma once

#include <optional>

#include "core/recordings/recording.hpp"

namespace toolkit {

struct RecordingFiles {
  Recording recording;
  std::vector<std::string> warnings;
  std::vector<std::string> notes;  // These sentences say how the files became frames.
};

/// Takes a file for each input, or one raw file. Throws unless they hold enough hops to fill a
/// window.
RecordingFiles read_recording(const std::vector<std::string>& paths, const Workload& workload);

/// Returns each input's bytes for a self-test or a measurement, or nothing without `paths`. They
/// are those of one run; for a plan of a hop, those of each of the recording's hops in turn.
std::optional<std::vector<Bytes>> read_test_inputs(const std::vector<std::string>& paths,
                                                   const Workload& workload);

}  // namespace toolkit
