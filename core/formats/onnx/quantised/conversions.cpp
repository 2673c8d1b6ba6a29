// The operators that take reals to integers, and back.
#include <algorithm>

#include "core/formats/onnx/quantised/encodings.hpp"
#include "core/formats/onnx/quantised/operands.hpp"
#include "core/formats/onnx/quantised/table.hpp"
#include "core/formats/onnx/values/constants.hpp"
#include "core/formats/onnx/values/elementwise.hpp"
#include "core/formats/onnx/values/rearrange.hpp"

namespace toolkit::onnx::quantised {
namespace {

constexpr ElementType kReal = ElementType::float32;

/// These are the scales and zero points of a QuantizeLinear or a DequantizeLinear.
class Scaling {
 public:
  /// `type_attribute` may ask for other arithmetic than float32's.
  Scaling(Node& node, std::string_view type_attribute)
      : builder_(node.builder()),
        axis_(node.integer("axis", 1)),
        block_(node.integer("block_size", 0)) {
    if (const std::int64_t type = node.integer(type_attribute, 0); type != 0 && type != 1)
      node.refuse_attribute(type_attribute);
    scales_ = node.input(1);
    zero_points_ = node.optional_input(2);
    require_type(scales_, {kReal});
  }

  const Value& zero_points() const { return zero_points_; }

  /// Returns the encoding of integers like `x`, if a tensor can have it.
  std::optional<Encoding> encoding(const Value& x) const {
    if (block_ != 0 || scales_.is_computed() || zero_points_.is_computed() ||
        (x.is_computed() && (!is_narrow(x.type) || scales_.elements() != 1))) {
      return {};
    }
    return read_encoding(builder_, x, scales_, zero_points_, axis_);
  }

  /// These return reals that broadcast with `x`.
  Value scales_for(const Value& x) const { return spread(scales_, x); }
  Value zero_points_for(const Value& x) const {
    return zero_points_.is_absent() ? scalar(kReal, 0)
                                    : spread(cast(builder_, zero_points_, kReal), x);
  }

 private:
  Value spread(const Value& numbers, const Value& x) const {
    if (numbers.elements() == 1) return builder_.reshape(numbers, {});
    const std::size_t axis = axis_among(axis_, x.rank());
    Extents shape(x.rank(), 1);
    shape[axis] = x.shape[axis];
    if (block_ == 0) return builder_.reshape(numbers, shape);
    shape = x.shape;
    if (block_ > 0) shape[axis] = (x.shape[axis] - 1) / block_ + 1;
    if (block_ < 0 || numbers.shape != shape) {
      throw InputError(type_and_shape(numbers), " does not suit ", type_and_shape(x),
                       " in blocks of ", block_);
    }
    builder_.reserve({x.shape[axis]}, sizeof(std::int64_t));
    Extents blocks = identity_permutation(x.shape[axis]);
    for (std::int64_t& block : blocks) block /= block_;
    return gather(builder_, numbers, axis, blocks);
  }

  Builder& builder_;
  std::int64_t axis_;
  std::int64_t block_;
  Value scales_;
  Value zero_points_;
};

Value saturated(Builder& builder, const Value& reals, ElementType type) {
  const auto [least, most] = limits_of(type);
  return arithmetic(builder, OpCode::MINIMUM,
                    arithmetic(builder, OpCode::MAXIMUM, reals, scalar(kReal, least)),
                    scalar(kReal, most));
}

/// This serves the scales that no tensor can have, such as computed ones.
Value quantized_by_formula(Builder& builder, const Value& x, const Value& scales,
                           const Value& zero_points, ElementType type) {
  const Value steps = rounded(builder, arithmetic(builder, OpCode::DIV, x, scales));
  return cast(builder,
              saturated(builder, arithmetic(builder, OpCode::ADD, steps, zero_points), type), type);
}

/// Returns the greatest or the least of zero and the elements.
Value extreme_with_zero(Builder& builder, const Value& x, OpCode reduction, OpCode pair) {
  const Value flat = builder.reshape(x.is_computed() ? builder.as_held(x) : x, {x.elements()});
  const Value extreme = builder.add(reduction, {flat, int32_list({0})}, {{{"keep_dims", 1}}});
  return arithmetic(builder, pair, extreme, scalar(kReal, 0));
}

}  // namespace

Values quantize_linear(Node& node) {
  node.ignore("saturate");  // It matters only for 8-bit floats.
  const Scaling scaling(node, "precision");
  Builder& builder = node.builder();
  const ElementType type = type_made_by(node, scaling.zero_points());
  const Value x = node.input(0);
  require_type(x, {kReal});
  Value like = x;
  like.type = type;
  const auto encoding = scaling.encoding(like);
  if (!encoding) {
    return {
        quantized_by_formula(builder, x, scaling.scales_for(x), scaling.zero_points_for(x), type)};
  }
  if (x.is_constant() || !is_eight_bit(type)) return {quantized(builder, x, *encoding)};
  const auto twin = node.quantized_input(0);
  return {give_integers(node, 0, type, with_steps_of(builder, twin.value_or(x), *encoding))};
}

Values dequantize_linear(Node& node) {
  using enum ElementType;
  const Scaling scaling(node, "output_dtype");
  Builder& builder = node.builder();
  const Value x = node.input(0);
  require_type(x, {int4, uint4, int8, uint8, int16, uint16, int32});
  if (const auto encoding = scaling.encoding(x)) {
    Value value = encoded_input(node, 0, *encoding);
    if (x.type == int4 || x.type == uint4) {
      builder.reserve(x.shape, 1);
      value.data = integer_constant(int8, x.shape, integers_of(x)).data;
      value.type = int8;
    }
    return {give_reals(node, 0, std::move(value))};
  }
  note_float(node, "no kernel takes integers with such scales");
  const Value steps =
      arithmetic(builder, OpCode::SUB, cast(builder, x, kReal), scaling.zero_points_for(x));
  return {arithmetic(builder, OpCode::MUL, steps, scaling.scales_for(x))};
}

Values dynamic_quantize_linear(Node& node) {
  Builder& builder = node.builder();
  const Value x = node.input(0);
  require_type(x, {kReal});
  const auto apply = [&](OpCode code, const Value& a, const Value& b) {
    return arithmetic(builder, code, a, b);
  };
  const Value zero = scalar(kReal, 0);
  const Value least = extreme_with_zero(builder, x, OpCode::REDUCE_MIN, OpCode::MINIMUM);
  const Value span =
      apply(OpCode::SUB, extreme_with_zero(builder, x, OpCode::REDUCE_MAX, OpCode::MAXIMUM), least);
  // ONNX Runtime gives an input of zeros the scale 1.
  const Value is_flat =
      elementwise(builder, OpCode::EQUAL, {span, zero}, {}, Encoding{ElementType::boolean});
  const Value scale =
      builder.reshape(apply(OpCode::ADD, apply(OpCode::DIV, span, scalar(kReal, UINT8_MAX)),
                            cast(builder, is_flat, kReal)),
                      {});
  const Value zero_point =
      builder.reshape(quantized_by_formula(builder, apply(OpCode::SUB, zero, least), scale, zero,
                                           ElementType::uint8),
                      {});
  return {
      quantized_by_formula(builder, x, scale, cast(builder, zero_point, kReal), ElementType::uint8),
      scale, zero_point};
}

}  // namespace toolkit::onnx::quantised
