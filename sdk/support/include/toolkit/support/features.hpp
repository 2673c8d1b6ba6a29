// These are the questions that kernels ask about the images and quantised tensors they are offered.
#pragma once

#include <cstdint>
#include <utility>

#include "toolkit/operator.hpp"
#include "toolkit/support/window.hpp"

namespace toolkit::plugins {

/// A tensor has rows if it has rank 4 and a batch of 1, and is not empty.
bool has_rows(const sdk::Tensor& tensor);
/// It asks the same for a kernel with TK_KERNEL_GENERAL_ROWS.
bool has_general_rows(const sdk::Tensor& tensor);

/// It takes int8, uint8, int16 or int32.
std::pair<std::int32_t, std::int32_t> limits_of(tk_type type);

/// It declines a tensor without one positive scale, and a zero point that its type can hold.
void require_one_scale(const sdk::Tensor& tensor);

/// These two take the axis of a pool.
bool always_meets_input(const WindowAxis& axis);
bool is_global(const WindowAxis& axis);

}  // namespace toolkit::plugins
