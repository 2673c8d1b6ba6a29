#include "core/formats/onnx/math/term.hpp"

#include <algorithm>
#include <cmath>

#include "core/formats/onnx/values/constants.hpp"
#include "core/formats/onnx/values/elementwise.hpp"
#include "core/formats/onnx/values/rearrange.hpp"

namespace toolkit::onnx::math {
namespace {

double real_result(OpCode code, double x) {
  switch (code) {
    using enum OpCode;
    case ABS:
      return std::abs(x);
    case CEIL:
      return std::ceil(x);
    case COS:
      return std::cos(x);
    case ELU:
      return x < 0 ? std::expm1(x) : x;
    case EXP:
      return std::exp(x);
    case FLOOR:
      return std::floor(x);
    case HARD_SWISH:
      return x * std::clamp(x + 3, 0.0, 6.0) / 6;
    case LOG:
      return std::log(x);
    case LOGISTIC:
      return 1 / (1 + std::exp(-x));
    case NEG:
      return -x;
    case RELU:
      return std::max(x, 0.0);
    case ROUND:
      return std::nearbyint(x);
    case RSQRT:
      return 1 / std::sqrt(x);
    case SIN:
      return std::sin(x);
    case SQRT:
      return std::sqrt(x);
    case SQUARE:
      return x * x;
    case TANH:
      return std::tanh(x);
    default:
      throw std::logic_error(name_of(code) + " is no function of one real");
  }
}

/// Turns the rest of a truncating division into one with the divisor's sign.
template <class Number>
Number floored(Number rest, Number divisor) {
  return rest != 0 && (rest < 0) != (divisor < 0) ? rest + divisor : rest;
}

std::int64_t floored_rest(std::int64_t a, std::int64_t b) {
  if (b == 0) throw InputError("it divides an integer by zero");
  return b == -1 ? 0 : floored(a % b, b);
}

template <class Test>
Formula on_any_number(Test test) {
  return {test, test};
}

/// Returns nothing for an operator whose result is no truth value.
std::optional<Formula> test_of(OpCode code) {
  switch (code) {
    using enum OpCode;
    case EQUAL:
      return on_any_number(std::equal_to());
    case NOT_EQUAL:
      return on_any_number(std::not_equal_to());
    case LESS:
      return on_any_number(std::less());
    case LESS_EQUAL:
      return on_any_number(std::less_equal());
    case GREATER:
      return on_any_number(std::greater());
    case GREATER_EQUAL:
      return on_any_number(std::greater_equal());
    case LOGICAL_AND:
      return on_any_number(std::logical_and());
    case LOGICAL_OR:
      return on_any_number(std::logical_or());
    default:
      return {};
  }
}

Value tested(Builder& builder, OpCode code, const Values& operands, const Formula& test) {
  using enum ElementType;
  if (code == OpCode::LOGICAL_AND || code == OpCode::LOGICAL_OR)
    require_type(operands[0], {boolean});
  if (can_fold(operands)) return fold(builder, operands, test, boolean);
  if (code == OpCode::EQUAL || code == OpCode::NOT_EQUAL) {
    require_type(operands[0], {float32, int32, int64, boolean});
  } else if (code != OpCode::LOGICAL_AND && code != OpCode::LOGICAL_OR) {
    require_type(operands[0], {float32, int32, int64});
  }
  return elementwise(builder, code, operands, {}, Encoding{boolean});
}

Value calculated(Builder& builder, OpCode code, const Values& operands) {
  const auto fold_or_add = [&](const Formula& formula, std::initializer_list<ElementType> types) {
    if (can_fold(operands)) return fold(builder, operands, formula);
    require_type(operands[0], types);
    return elementwise(builder, code, operands);
  };
  if (code == OpCode::POW)
    return fold_or_add({[](double a, double b) { return std::pow(a, b); }}, {ElementType::float32});
  if (code == OpCode::FLOOR_MOD) {
    return fold_or_add(
        {[](double a, double b) { return floored(std::fmod(a, b), b); }, floored_rest},
        {ElementType::float32, ElementType::int32});
  }
  if (code == OpCode::FLOOR_DIV) {
    const auto quotient = [](std::int64_t a, std::int64_t b) {
      const bool rounds_up = floored_rest(a, b) != 0 && (a < 0) != (b < 0);
      return b == -1 ? static_cast<std::int64_t>(-static_cast<std::uint64_t>(a))
                     : a / b - (rounds_up ? 1 : 0);
    };
    return fold_or_add({[](double a, double b) { return std::floor(a / b); }, quotient},
                       {ElementType::float32, ElementType::int32});
  }
  return arithmetic(builder, code, operands[0], operands[1]);
}

}  // namespace

Term::Term(Builder& builder, Value value) : builder_(&builder), value_(std::move(value)) {
  if (value_.is_quantized()) require_type(value_, {});
}

Term Term::number(double number) const { return {builder(), scalar(type(), number)}; }

Term Term::as(ElementType type) const { return {builder(), cast(builder(), value_, type)}; }

Term Term::reshaped(Extents shape) const {
  return {builder(), builder().reshape(value_, std::move(shape))};
}

std::optional<double> only_number(const Value& value) {
  if (!can_fold({value}) || value.elements() != 1) return {};
  return reals_of(value)[0];
}

Term positions_along(Builder& builder, ElementType type, const Extents& shape, std::size_t axis) {
  Extents line(shape.size(), 1);
  line[axis] = shape[axis];
  return {builder, counting(builder, type, line)};
}

Term operate(OpCode code, const Term& x) {
  Builder& builder = x.builder();
  if (x.value().is_constant()) {
    return {builder,
            fold(builder, {x.value()}, {[=](double a, double) { return real_result(code, a); }})};
  }
  require_reals(x.value());
  return {builder, elementwise(builder, code, {x.value()})};
}

Term operate(OpCode code, const Term& a, const Term& b) {
  const Values operands{a.value(), b.value()};
  check_same_type(operands);
  const auto test = test_of(code);

  if (is_narrow(a.type()) && code != OpCode::MAXIMUM && code != OpCode::MINIMUM) {
    const Term wide = operate(code, a.as(ElementType::int32), b.as(ElementType::int32));
    return test ? wide : wide.as(a.type());
  }
  Builder& builder = a.builder();
  return {builder,
          test ? tested(builder, code, operands, *test) : calculated(builder, code, operands)};
}

Term operate(OpCode code, const Term& a, double b) { return operate(code, a, a.number(b)); }
Term operate(OpCode code, double a, const Term& b) { return operate(code, b.number(a), b); }

Term choose(const Term& condition, const Term& yes, const Term& no) {
  Builder& builder = condition.builder();

  check_same_type({yes.value(), no.value()});
  require_type(condition.value(), {ElementType::boolean});
  return {builder, select(builder, condition.value(), yes.value(), no.value())};
}

Term operator-(const Term& x) { return x.is_real() ? operate(OpCode::NEG, x) : 0 - x; }

Term abs(const Term& x) { return x.is_real() ? operate(OpCode::ABS, x) : choose(x < 0, -x, x); }

}  // namespace toolkit::onnx::math
