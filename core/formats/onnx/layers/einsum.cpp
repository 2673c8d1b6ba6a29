// An Einsum is a chain of matrix products, from left to right.
#include <algorithm>
#include <cctype>
#include <string>

#include "core/formats/onnx/layers/steps.hpp"
#include "core/formats/onnx/layers/table.hpp"
#include "core/formats/onnx/layers/weights.hpp"
#include "core/formats/onnx/math/reduce.hpp"
#include "core/formats/onnx/values/rearrange.hpp"

namespace toolkit::onnx::layers {
namespace {

constexpr std::string_view kEllipsis = "...";
/// The axes of an ellipsis get the last of these, since they broadcast from the right.
constexpr std::string_view kEllipsisLabels = "0123456789";

/// Holds a value, and a label for each of its axes.
struct Term {
  Value value;
  std::string labels;

  bool has(char label) const { return labels.find(label) != std::string::npos; }
  std::int64_t extent(char label) const { return value.shape[labels.find(label)]; }
  Extents extents(std::string_view some) const {
    Extents all;
    for (const char label : some) all.push_back(extent(label));
    return all;
  }
};

template <class Test>
std::string labels_where(std::string labels, Test test) {
  std::erase_if(labels, [&](char label) { return !test(label); });
  return labels;
}

bool is_letter(char label) { return std::isalpha(static_cast<unsigned char>(label)) != 0; }

/// Replaces any ellipsis with so many labels.
std::string spelled_out(std::string text, std::size_t hidden) {
  const std::size_t at = text.find(kEllipsis);
  if (at != std::string::npos) text.erase(at, kEllipsis.size());
  if (!std::ranges::all_of(text, is_letter)) throw InputError("its equation is malformed");
  if (hidden > kEllipsisLabels.size()) throw Refusal("its ellipsis stands for too many axes");
  if (at != std::string::npos)
    text.insert(at, kEllipsisLabels.substr(kEllipsisLabels.size() - hidden));
  return text;
}

Term term_of(const std::string& text, const Value& value) {
  require_type(value, {ElementType::float32});
  require_elements(value);
  const auto letters = static_cast<std::size_t>(std::ranges::count_if(text, is_letter));
  Term term{value, spelled_out(text, value.rank() - std::min(letters, value.rank()))};
  if (term.labels.size() != value.rank())
    throw InputError("its equation does not suit ", type_and_shape(value));
  for (const char label : term.labels) {
    if (std::ranges::count(term.labels, label) > 1) throw Refusal("a diagonal is not supported");
  }
  return term;
}

/// Without an arrow, the result has the ellipsis, and then the letters that occur once, in order.
std::string result_labels(const std::optional<std::string>& text, const std::vector<Term>& terms) {
  std::string all;
  for (const Term& term : terms) all += term.labels;
  std::ranges::sort(all);
  const auto occurs = [&](char label) { return std::ranges::binary_search(all, label); };
  const auto occurs_once = [&](char label) {
    return is_letter(label) && std::ranges::equal_range(all, label).size() == 1;
  };
  const std::string labels =
      spelled_out(text ? *text : cat(kEllipsis, labels_where(all, occurs_once)),
                  labels_where(std::string(kEllipsisLabels), occurs).size());
  for (const char label : labels) {
    if (!occurs(label) || std::ranges::count(labels, label) > 1)
      throw InputError("its equation is malformed");
  }
  return labels;
}

Value in_label_order(Builder& builder, const Term& term, std::string_view labels) {
  Permutation p;
  for (const char label : labels) p.push_back(static_cast<std::int64_t>(term.labels.find(label)));
  return builder.transpose(term.value, p);
}

/// Sums along the axes whose labels are not `needed`.
Term summed(Builder& builder, const Term& term, std::string_view needed) {
  const auto is_needed = [&](char label) { return needed.find(label) != std::string_view::npos; };
  std::vector<std::size_t> axes;
  for (std::size_t axis = 0; axis < term.labels.size(); ++axis) {
    if (!is_needed(term.labels[axis])) axes.push_back(axis);
  }
  if (axes.empty()) return term;
  const std::string kept = labels_where(term.labels, is_needed);
  return {builder.reshape(math::reduce(builder, OpCode::SUM, term.value, axes), term.extents(kept)),
          kept};
}

Term stretched_to(Builder& builder, const Term& term, const Term& other) {
  Extents shape;
  for (const char label : term.labels) shape.push_back(other.has(label) ? other.extent(label) : 1);
  return {expand(builder, term.value, shape), term.labels};
}

Term contracted(Builder& builder, Term a, Term b, const std::string& needed) {
  a = stretched_to(builder, summed(builder, a, needed + b.labels), b);
  b = stretched_to(builder, summed(builder, b, needed + a.labels), a);
  const auto is_needed = [&](char label) { return needed.find(label) != std::string::npos; };
  const std::string shared = labels_where(a.labels, [&](char label) { return b.has(label); });
  const std::string batch = labels_where(shared, is_needed);
  const std::string inner = labels_where(shared, std::not_fn(is_needed));
  const std::string rows = labels_where(a.labels, [&](char label) { return !b.has(label); });
  const std::string columns = labels_where(b.labels, [&](char label) { return !a.has(label); });
  const auto matrices = [&](const Term& term, const std::string& down, const std::string& across) {
    Extents shape{product_of(term.extents(down)), product_of(term.extents(across))};
    if (!batch.empty()) shape.insert(shape.begin(), product_of(term.extents(batch)));
    return builder.reshape(in_label_order(builder, term, cat(batch, down, across)), shape);
  };
  const Value left = matrices(a, rows, inner);
  const Value right = matrices(b, inner, columns);
  Extents shape = a.extents(batch + rows);
  std::ranges::copy(b.extents(columns), std::back_inserter(shape));
  const Value product =
      inner.empty() ? times(builder, left, right) : matrix_product(builder, left, right);
  return {builder.reshape(product, shape), cat(batch, rows, columns)};
}

}  // namespace

Values einsum(Node& node) {
  constexpr std::size_t kLongestEquation = 256;
  std::string equation(node.text("equation"));
  if (equation.size() > kLongestEquation) node.refuse_attribute("equation");
  std::erase(equation, ' ');
  std::optional<std::string> result;
  if (const std::size_t arrow = equation.find("->"); arrow != std::string::npos) {
    result = equation.substr(arrow + 2);
    equation.resize(arrow);
  }
  Builder& builder = node.builder();
  std::vector<Term> terms;
  for (std::size_t start = 0; start <= equation.size();) {
    const std::size_t end = std::min(equation.find(',', start), equation.size());
    terms.push_back(term_of(equation.substr(start, end - start), node.input(terms.size())));
    start = end + 1;
  }
  const std::string labels = result_labels(result, terms);
  Term product = terms[0];
  for (std::size_t i = 1; i < terms.size(); ++i) {
    std::string needed = labels;
    for (std::size_t later = i + 1; later < terms.size(); ++later) needed += terms[later].labels;
    product = contracted(builder, product, terms[i], needed);
  }
  return {in_label_order(builder, summed(builder, product, labels), labels)};
}

}  // namespace toolkit::onnx::layers
