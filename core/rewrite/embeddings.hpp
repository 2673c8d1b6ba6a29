#pragma once

#include "core/passes/passes.hpp"

namespace toolkit {

/// The converter writes a hybrid embedding as a DEQUANTIZE of the whole table, and a GATHER. An
/// EMBEDDING_LOOKUP converts only the rows that it picks, so the table stays quantised in flash.
Pass keep_embeddings_quantized;

}  // namespace toolkit
