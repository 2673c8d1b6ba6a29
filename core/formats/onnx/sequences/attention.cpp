#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/formats/onnx/layers/steps.hpp"
#include "core/formats/onnx/layers/weights.hpp"
#include "core/formats/onnx/math/term.hpp"
#include "core/formats/onnx/sequences/table.hpp"
#include "core/formats/onnx/values/constants.hpp"
#include "core/formats/onnx/values/elementwise.hpp"
#include "core/formats/onnx/values/rearrange.hpp"

namespace toolkit::onnx::sequences {
namespace {

enum AttentionInput : std::size_t {
  kQueries,
  kKeys,
  kValues,
  kMask,
  kPastKeys,
  kPastValues,
  kKeyCounts
};

/// Returns an input as [batch, heads, length, size].
Value in_heads(Node& node, std::size_t index, std::int64_t heads) {
  Builder& builder = node.builder();
  Value x = node.input(index);
  require_type(x, {ElementType::float32});
  layers::require_elements(x);
  if (x.rank() == 4 && (heads == 0 || heads == x.shape[1])) return x;
  if (x.rank() != 3 || heads < 1)
    throw InputError(type_and_shape(x), " does not suit ", counted(heads, "head"));
  return builder.transpose(
      builder.reshape(x, {x.shape[0], x.shape[1], heads, divided(x.shape[2], heads)}),
      {0, 2, 1, 3});
}

Value after_past(Node& node, std::size_t index, const Value& present) {
  if (!node.has_input(index)) return present;
  const Value past = node.input(index);
  if (past.rank() != 4) throw InputError(type_and_shape(past), " must have 4 axes");
  return concatenate(node.builder(), {past, present}, 2);
}

/// Multiplies head by head, where several heads of `left` may share one of `right`.
Value head_products(Builder& builder, const Value& left, const Value& right) {
  const Extents& shape = left.shape;
  const std::int64_t rows = divided(shape[1], right.shape[1]) * shape[2];
  const Value stacked = builder.reshape(left, {shape[0], right.shape[1], rows, shape[3]});
  return builder.reshape(layers::matrix_product(builder, stacked, right),
                         {shape[0], shape[1], shape[2], right.shape[3]});
}

Value is_less(Builder& builder, const Value& a, const Value& b) {
  return (math::Term(builder, a) < math::Term(builder, b)).value();
}

/// Says which keys each query sees, and what is added to their scores.
class KeyMask {
 public:
  KeyMask(Builder& builder, Extents scores) : builder_(builder), scores_(std::move(scores)) {}

  /// A mask that is too short hides the other keys.
  void add_given(Value mask) {
    require_type(mask, {ElementType::float32, ElementType::boolean});
    const bool is_added = mask.type == ElementType::float32;
    if (mask.rank() != 0 && mask.shape.back() < scores_[3]) {
      Extents rest = mask.shape;
      rest.back() = scores_[3] - rest.back();
      const Value hidden = expand(builder_, scalar(mask.type, is_added ? -HUGE_VAL : 0), rest);
      mask = concatenate(builder_, {mask, hidden}, mask.rank() - 1);
    }
    if (broadcast_together(mask.shape, scores_) != scores_)
      throw InputError("its mask is ", type_and_shape(mask), ", which does not suit its scores");
    if (is_added) addend_ = mask;
    keep_only(is_added ? is_less(builder_, layers::real(-HUGE_VAL), mask) : mask);
  }

  /// Each batch has only so many keys. Returns where its first query stands among them.
  Value add_counts(const Value& given) {
    require_type(given, {ElementType::int64});
    const Value counts =
        builder_.reshape(cast(builder_, given, ElementType::int32), {scores_[0], 1, 1, 1});
    keep_only(is_less(builder_, positions(3, 0), counts));
    return layers::minus(builder_, counts, builder_.reshape(int32_list({scores_[2]}), {}));
  }

  /// A query sees so many keys before and after its own place. -1 is no limit.
  void add_window(const Value& first_query, std::int64_t before, std::int64_t after) {
    const auto places = [&](std::int64_t shift) {
      return layers::plus(builder_, positions(2, shift), first_query);
    };
    if (before >= 0) keep_only(is_less(builder_, places(-before - 1), positions(3, 0)));
    if (after >= 0) keep_only(is_less(builder_, positions(3, 0), places(after + 1)));
  }

  Value apply_to_scores(const Value& scores) const {
    return where_seen(addend_.is_absent() ? scores : layers::plus(builder_, scores, addend_),
                      -HUGE_VAL);
  }

  /// A query that sees no key gets zeros, where a softmax gives NaN.
  Value apply_to_shares(const Value& shares) const {
    return may_hide_all() ? where_seen(shares, 0) : shares;
  }

 private:
  Value positions(std::size_t axis, std::int64_t first) const {
    builder_.reserve({scores_[axis]}, sizeof first);
    Extents numbers(scores_[axis]);
    std::iota(numbers.begin(), numbers.end(), first);
    Extents shape(scores_.size() - axis, 1);
    shape[0] = scores_[axis];
    return builder_.reshape(int32_list(numbers), shape);
  }

  void keep_only(const Value& seen) {
    if (seen.is_constant() && std::ranges::count(seen.data->span(), 0) == 0) return;
    seen_ = seen_.is_absent() ? seen : math::both({builder_, seen_}, {builder_, seen}).value();
  }

  bool may_hide_all() const {
    if (!seen_.is_constant() || seen_.rank() == 0) return true;
    const auto length = static_cast<std::size_t>(seen_.shape.back());
    for (auto rest = seen_.data->span(); !rest.empty(); rest = rest.subspan(length)) {
      if (std::ranges::max(rest.first(length)) == 0) return true;
    }
    return false;
  }

  Value where_seen(const Value& value, double elsewhere) const {
    if (seen_.is_absent()) return value;
    return select(builder_, seen_, value, layers::real(elsewhere));
  }

  Builder& builder_;
  Extents scores_;
  Value addend_;
  Value seen_;
};

std::int64_t window_size(Node& node, std::string_view name) {
  const std::int64_t size = node.integer(name, -1);
  if (size < -1 || size > INT32_MAX / 2) node.refuse_attribute(name);
  return size;
}

}  // namespace

Values attention(Node& node) {
  constexpr std::int64_t kFloat = 1;
  const std::int64_t query_heads = node.integer("q_num_heads", 0);
  const std::int64_t key_heads = node.integer("kv_num_heads", 0);
  const std::int64_t before = window_size(node, "left_window_size");
  const std::int64_t after = window_size(node, "right_window_size");
  const bool is_causal = node.flag("is_causal");
  const float cap = node.real("softcap", 0);
  const std::int64_t shown = node.integer("qk_matmul_output_mode", 0);
  if (shown < 0 || shown > 3) node.refuse_attribute("qk_matmul_output_mode");
  if (cap < 0) node.refuse_attribute("softcap");
  node.expect("softmax_precision", kFloat);
  Builder& builder = node.builder();
  const Value queries = in_heads(node, kQueries, query_heads);
  const Value new_keys = in_heads(node, kKeys, key_heads);
  const Value keys = after_past(node, kPastKeys, new_keys);
  const Value values = after_past(node, kPastValues, in_heads(node, kValues, key_heads));
  const float scale = node.real("scale", 1 / std::sqrt(static_cast<float>(queries.shape[3])));

  const Value products =
      head_products(builder, layers::times(builder, queries, layers::real(scale)),
                    builder.transpose(keys, {0, 1, 3, 2}));
  Value capped = products;
  if (cap > 0) {
    capped = elementwise(builder, OpCode::TANH,
                         {layers::times(builder, products, layers::real(1 / cap))});
    capped = layers::times(builder, capped, layers::real(cap));
  }
  KeyMask mask(builder, products.shape);
  if (node.has_input(kMask)) mask.add_given(node.input(kMask));
  const Value first_query = node.has_input(kKeyCounts) && !node.has_input(kPastKeys)
                                ? mask.add_counts(node.input(kKeyCounts))
                                : int32_list({keys.shape[2] - new_keys.shape[2]});
  mask.add_window(first_query, before, is_causal ? 0 : after);
  const Value scores = mask.apply_to_scores(capped);
  const Value shares =
      mask.apply_to_shares(builder.add(OpCode::SOFTMAX, {scores}, {{{"beta", 1.0}}}));

  Value y = head_products(builder, shares, values);
  if (node.input(kQueries).rank() == 3) {
    y = builder.reshape(builder.transpose(y, {0, 2, 1, 3}),
                        {y.shape[0], y.shape[2], y.shape[1] * y.shape[3]});
  }
  return {y, keys, values, Values{products, capped, scores, shares}[shown]};
}

}  // namespace toolkit::onnx::sequences
