// Real functions that TFLite has no operator for, from those that TFLM has. Each keeps its relative
// precision near 0, and passes on a NaN.
#pragma once

#include "core/formats/onnx/math/term.hpp"

namespace toolkit::onnx::math {

using Function = Term(const Term& x);

Function reciprocal, sign, expm1, log1p, softplus, softsign, mish, erf;
Function tan, asin, acos, atan, sinh, cosh, asinh, acosh, atanh;

/// Returns log(exp(a) + exp(b)).
Term log_add_exp(const Term& a, const Term& b);

}  // namespace toolkit::onnx::math
