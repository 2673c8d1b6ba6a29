// Which function of CMSIS-NN computes an operator.
#pragma once

#include <variant>

#include "plugins/cmsisnn/convolution.hpp"
#include "toolkit/plugin.hpp"

namespace toolkit::cmsisnn {

/// A call, which may have a fault, or why the library has no kernel.
using Selection = std::variant<Call, sdk::Rejection>;

Selection select(const sdk::Operator& op, const Build& build, Dispatch dispatch);

/// Of a CONV_2D or DEPTHWISE_CONV_2D.
Convolution convolution_of(const sdk::Operator& op, Precision precision);

/// An int8 FULLY_CONNECTED as a 1x1 convolution over one row of pixels.
Convolution pointwise_convolution_of(const sdk::Operator& op);

/// Adds all the scratch that the call touches, and its over-reads.
void add_needs(const sdk::Operator& op, const Call& call, sdk::Kernel& kernel);

/// A kernel of that name with `call`'s in-place operands, and no buffers.
sdk::Kernel kernel_sharing(const sdk::Operator& op, const Call& call);

}  // namespace toolkit::cmsisnn
