// Lets a converter write a formula: `Term y = x / (1 + abs(x))`.
#pragma once

#include <concepts>

#include "core/formats/onnx/nodes/node.hpp"

namespace toolkit::onnx::math {

/// It is a value without scales. Each function of terms broadcasts, and then folds constants, adds
/// an operator, or throws a Refusal for a type that has no kernel. Integers wrap.
class Term {
 public:
  Term(Builder& builder, Value value);
  Term(Node& node, std::size_t input) : Term(node.builder(), node.input(input)) {}

  Builder& builder() const { return *builder_; }
  const Value& value() const { return value_; }
  ElementType type() const { return value_.type; }
  const Extents& shape() const { return value_.shape; }
  bool is_real() const { return is_real_type(type()); }

  /// Returns a scalar of the same type.
  Term number(double number) const;
  Term as(ElementType type) const;
  Term reshaped(Extents shape) const;

 private:
  Builder* builder_;
  Value value_;
};

/// Returns the number that a constant of one element holds, if it has no scales.
std::optional<double> only_number(const Value& value);

/// Returns 0, 1, 2 and so on along one axis of `shape`. Its other extents are 1.
Term positions_along(Builder& builder, ElementType type, const Extents& shape, std::size_t axis);

/// These take TFLite's element-wise operators that need no option. Only reals suit a unary one.
Term operate(OpCode code, const Term& x);
Term operate(OpCode code, const Term& a, const Term& b);
Term operate(OpCode code, const Term& a, double b);
Term operate(OpCode code, double a, const Term& b);

Term choose(const Term& condition, const Term& yes, const Term& no);

Term operator-(const Term& x);
Term abs(const Term& x);
inline Term exp(const Term& x) { return operate(OpCode::EXP, x); }
inline Term log(const Term& x) { return operate(OpCode::LOG, x); }
inline Term sqrt(const Term& x) { return operate(OpCode::SQRT, x); }
inline Term tanh(const Term& x) { return operate(OpCode::TANH, x); }
inline Term square(const Term& x) {
  return x.is_real() ? operate(OpCode::SQUARE, x) : operate(OpCode::MUL, x, x);
}

/// The kernels pass on a NaN only in the second operand.
inline Term at_least(const Term& x, double bound) { return operate(OpCode::MAXIMUM, bound, x); }
inline Term at_most(const Term& x, double bound) { return operate(OpCode::MINIMUM, bound, x); }

template <class A, class B>
concept EitherIsTerm = std::same_as<A, Term> || std::same_as<B, Term>;

template <class A, EitherIsTerm<A> B>
Term operator+(const A& a, const B& b) {
  return operate(OpCode::ADD, a, b);
}
template <class A, EitherIsTerm<A> B>
Term operator-(const A& a, const B& b) {
  return operate(OpCode::SUB, a, b);
}
template <class A, EitherIsTerm<A> B>
Term operator*(const A& a, const B& b) {
  return operate(OpCode::MUL, a, b);
}
template <class A, EitherIsTerm<A> B>
Term operator/(const A& a, const B& b) {
  return operate(OpCode::DIV, a, b);
}
template <class A, EitherIsTerm<A> B>
Term operator<(const A& a, const B& b) {
  return operate(OpCode::LESS, a, b);
}
template <class A, EitherIsTerm<A> B>
Term operator>(const A& a, const B& b) {
  return operate(OpCode::GREATER, a, b);
}

inline Term both(const Term& a, const Term& b) { return operate(OpCode::LOGICAL_AND, a, b); }
inline Term either(const Term& a, const Term& b) { return operate(OpCode::LOGICAL_OR, a, b); }
inline Term is_nan(const Term& x) { return operate(OpCode::NOT_EQUAL, x, x); }

}  // namespace toolkit::onnx::math
