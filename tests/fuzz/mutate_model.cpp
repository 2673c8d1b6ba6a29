// Changed bytes mostly give a model that the first check refuses. These edits keep the graph
// plausible, so that odd sizes, types and options reach the planner and the kernels.
#include <cmath>
#include <random>

#include "core/formats/write_model.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace toolkit::fuzz {
namespace {

constexpr std::int32_t kOddNumbers[] = {
    0, 0, 1, 1, 2, 3, 4, 5, 8, 9, -1, -2, 255, 32768, 1 << 20, 1 << 30, INT32_MAX, INT32_MIN};
constexpr float kOddReals[] = {0, 1, -1, 0.5F, 1e-45F, 1e-30F, 1e-9F, 1e-4F, 300, 1e9F, 3e38F, NAN};
constexpr std::uint64_t kMostConstantBytes = 4096;

class ModelMutator {
 public:
  ModelMutator(Graph& graph, unsigned seed) : random_(seed), subgraph_(any_of(graph.subgraphs)) {}

  void edit() {
    if (subgraph_.operators.empty() || subgraph_.tensors.empty()) return;
    constexpr void (ModelMutator::* kEdits[])() = {&ModelMutator::resize_everywhere,
                                                   &ModelMutator::resize_everywhere,
                                                   &ModelMutator::retype_everywhere,
                                                   &ModelMutator::change_rank,
                                                   &ModelMutator::change_option,
                                                   &ModelMutator::change_quantization,
                                                   &ModelMutator::change_constant,
                                                   &ModelMutator::change_role,
                                                   &ModelMutator::rewire,
                                                   &ModelMutator::repeat_operator,
                                                   &ModelMutator::change_operator};
    (this->*any_of(kEdits))();
    for (Tensor& tensor : subgraph_.tensors) {
      if (!tensor.data.empty() && !tensor.sparsity) fill(tensor);
    }
  }

 private:
  template <class Range>
  std::ranges::range_reference_t<Range> any_of(Range& range) {
    return range[random_() % std::size(range)];
  }
  bool coin() { return random_() % 2 == 0; }
  TensorId any_tensor() { return static_cast<TensorId>(random_() % subgraph_.tensors.size()); }

  void fill(Tensor& tensor) {
    if (tensor.size() > kMostConstantBytes) return;
    std::vector<std::uint8_t> bytes(tensor.data.span().begin(), tensor.data.span().end());
    bytes.resize(tensor.size(), static_cast<std::uint8_t>(random_() % 2));
    tensor.data = Bytes(std::move(bytes));
  }

  void resize_everywhere() {
    const Shape shape = any_of(subgraph_.tensors).shape;
    if (shape.empty()) return;
    const std::int32_t from = any_of(shape);
    const std::int32_t to = std::max(any_of(kOddNumbers), 0);
    const bool constants_too = coin();
    for (Tensor& tensor : subgraph_.tensors) {
      if (constants_too || !tensor.is_constant()) std::ranges::replace(tensor.shape, from, to);
    }
  }

  void retype_everywhere() {
    const ElementType from = any_of(subgraph_.tensors).type;
    const auto to = static_cast<ElementType>(random_() % 21);
    for (Tensor& tensor : subgraph_.tensors) {
      if (tensor.type == from) tensor.type = to;
    }
  }

  void change_rank() {
    const Shape from = any_of(subgraph_.tensors).shape;
    Shape to = from;
    if (coin() && !to.empty()) {
      to.erase(to.begin());
    } else {
      to.insert(coin() ? to.begin() : to.end(), coin() ? 1 : 4, 1);
    }
    for (Tensor& tensor : subgraph_.tensors) {
      if (tensor.shape == from) tensor.shape = to;
    }
  }

  void change_option() {
    std::vector<Option>& options = any_of(subgraph_.operators).options.entries;
    if (options.empty()) return;
    OptionValue& value = any_of(options).value;
    if (auto* integer = std::get_if<std::int64_t>(&value)) *integer = any_of(kOddNumbers);
    if (auto* real = std::get_if<double>(&value)) *real = any_of(kOddReals);
  }

  void change_quantization() {
    Quantization& quantization = any_of(subgraph_.tensors).quantization;
    if (quantization.scales.empty() || random_() % 4 == 0) {
      quantization.scales.resize(random_() % 3, 1);
      quantization.zero_points.resize(quantization.scales.size());
    } else if (coin()) {
      any_of(quantization.scales) = any_of(kOddReals);
    } else {
      any_of(quantization.zero_points) = coin() ? any_of(kOddNumbers) : coin() ? 127 : -128;
    }
  }

  void change_constant() {
    Tensor& tensor = any_of(subgraph_.tensors);
    if (tensor.data.size() < 4) return;
    std::vector<std::uint8_t> bytes(tensor.data.span().begin(), tensor.data.span().end());
    std::copy_n(reinterpret_cast<const std::uint8_t*>(&any_of(kOddNumbers)), 4,
                &bytes[random_() % (bytes.size() / 4) * 4]);
    tensor.data = Bytes(std::move(bytes));
  }

  void change_role() {
    const TensorId id = any_tensor();
    Tensor& tensor = subgraph_.tensors[id];
    if (coin()) {
      if (std::erase(subgraph_.outputs, id) == 0 || coin()) subgraph_.outputs.push_back(id);
    } else if (random_() % 4 == 0) {
      tensor.is_variable = !tensor.is_variable;
    } else if (std::erase(subgraph_.inputs, id) != 0) {
      fill(tensor);
    } else {
      tensor.data = {};
      subgraph_.inputs.push_back(id);
    }
  }

  void rewire() {
    std::vector<TensorId>& inputs = any_of(subgraph_.operators).inputs;
    if (inputs.empty() || random_() % 8 == 0) {
      inputs.resize(coin() || inputs.empty() ? inputs.size() + 1 : inputs.size() - 1, any_tensor());
    } else {
      any_of(inputs) = random_() % 8 == 0 ? kNoTensor : any_tensor();
    }
  }

  /// The copy has outputs of its own, and may read the original's.
  void repeat_operator() {
    Operator op = any_of(subgraph_.operators);
    if (coin() && !op.inputs.empty() && !op.outputs.empty()) op.inputs[0] = op.outputs[0];
    for (TensorId& output : op.outputs) {
      subgraph_.tensors.push_back(subgraph_.tensors[output]);
      output = static_cast<TensorId>(subgraph_.tensors.size() - 1);
      subgraph_.outputs.push_back(output);
    }
    subgraph_.operators.push_back(std::move(op));
  }

  void change_operator() {
    const auto kinds = known_operator_kinds();
    Operator& op = any_of(subgraph_.operators);
    // The writer takes a new operator's version from its first input, which a pass always gives.
    if (!op.inputs.empty() && op.inputs[0] != kNoTensor) op.code = any_of(kinds).code;
  }

  std::mt19937 random_;
  Subgraph& subgraph_;
};

}  // namespace

std::optional<std::string> mutate_model(const Bytes& input, unsigned seed) {
  try {
    const ModelFile model = parse_model(input);
    Graph graph = model.graph;
    ModelMutator(graph, seed).edit();
    const std::string new_flags{static_cast<char>(seed >> 8), static_cast<char>(seed >> 16)};
    return cat(write_model(model, graph).text(),
               seed % 3 == 0 ? std::string_view(new_flags) : input.text().substr(input.size() - 2));
  } catch (const std::runtime_error&) {
    return {};
  }
}

}  // namespace toolkit::fuzz
