// These operators are neither layers nor maps: they search, scatter, count or decode. Their costs
// are a family of their own.
#pragma once

#include <type_traits>

#include "plugins/portable/operators/builder.hpp"

namespace toolkit::plugins::portable {

/// It returns the tkp_kind whose elements have the tensor's size, and its order if they are
/// numbers.
std::int32_t kind_of_elements(const sdk::Tensor& tensor);

/// An operator that the host has given a count has it after its `own` outputs. This returns that
/// index, or 0.
std::int64_t count_output_of(const sdk::Operator& op, std::size_t own);

void expect_one_element(const sdk::Tensor& tensor);

// These are in search_layers.cpp.
std::remove_pointer_t<Builder> build_where, build_unique, build_top_k, build_suppression;

// These are in scatter_layers.cpp.
std::remove_pointer_t<Builder> build_scatter, build_sparse_to_dense, build_segment_sum,
    build_diagonal, build_reverse_sequence;

// These are in count_layers.cpp.
std::remove_pointer_t<Builder> build_range, build_take_count, build_fill_room;

// These are in rescale_layers.cpp.
std::remove_pointer_t<Builder> build_fake_quant, build_response_norm, build_instance_norm;

// These are in coded_layers.cpp.
std::remove_pointer_t<Builder> build_bcq_dense, build_bcq_gather, build_decode;

/// It runs TFLM_DECODE's layer once, and throws if the codes are damaged.
void check_codes(const sdk::Operator& op, const Layer& layer);

}  // namespace toolkit::plugins::portable
