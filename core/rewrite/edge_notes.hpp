// Tells the user what rewriting did to a model's inputs and outputs.
#pragma once

#include "core/rewrite/rewrite.hpp"

namespace toolkit {

struct EdgeNotes {
  std::vector<std::string> changes;   // These inputs and outputs changed shape or meaning.
  std::vector<std::string> warnings;  // These flags did less than was asked.
};

/// `given` is the entry before rewriting.
EdgeNotes notes_on_edges(const Subgraph& given, const Rewritten& rewritten,
                         const RewriteSettings& settings);

}  // namespace toolkit
