// The losses of a classifier, whose classes lie along axis 1.
#include "core/formats/onnx/math/reduce.hpp"
#include "core/formats/onnx/math/table.hpp"

namespace toolkit::onnx::math {
namespace {

/// Throws an InputError unless the scores have an axis of classes.
Term scores_of(Node& node) {
  Term scores(node, 0);
  if (scores.shape().size() < 2)
    throw InputError("the scores ", type_and_shape(scores.value()), " have no axis of classes");
  return scores;
}

Value likelihood_loss(Node& node, const Term& logs) {
  const std::string_view reduction = node.choice("reduction", {"mean", "sum", "none"});
  const Term given(node, 1);
  Extents samples = logs.shape();
  samples.erase(samples.begin() + 1);
  if (given.shape() != samples || given.is_real()) {
    throw InputError("the labels ", type_and_shape(given.value()), " do not suit ",
                     type_and_shape(logs.value()));
  }
  Extents one_class = logs.shape();
  one_class[1] = 1;
  const Term labels = given.reshaped(one_class);
  const Term classes = positions_along(node.builder(), labels.type(), logs.shape(), 1);
  Term is_label = operate(OpCode::EQUAL, labels, classes);
  if (node.has("ignore_index")) {
    const auto ignored = static_cast<double>(node.integer("ignore_index"));
    if (ignored >= 0 && ignored < static_cast<double>(logs.shape()[1]))
      is_label = both(is_label, operate(OpCode::NOT_EQUAL, classes, ignored));
  }
  const auto of_label = [&](const Term& by_class) {
    return reduce(OpCode::SUM, choose(is_label, by_class, logs.number(0)), {1}).reshaped(samples);
  };
  const Term weights =
      of_label(node.has_input(2) ? Term(node, 2).reshaped(classes.shape()) : logs.number(1));
  const Term losses = node.has_input(2) ? -of_label(logs) * weights : -of_label(logs);
  if (reduction == "none") return losses.value();
  const auto total = [&](const Term& each) {
    return reduce(OpCode::SUM, each, axes_from(0, samples.size())).reshaped({});
  };
  return (reduction == "sum" ? total(losses) : total(losses) / total(weights)).value();
}

}  // namespace

Values negative_log_likelihood(Node& node) { return {likelihood_loss(node, scores_of(node))}; }

Values softmax_cross_entropy(Node& node) {
  Builder& builder = node.builder();
  const Term logs(builder, normalized(builder, OpCode::LOG_SOFTMAX, scores_of(node).value(), 1));
  return {likelihood_loss(node, logs), logs.value()};
}

}  // namespace toolkit::onnx::math
