#include "core/formats/onnx/sequences/counted_loop.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "core/formats/onnx/values/constants.hpp"
#include "core/formats/onnx/values/elementwise.hpp"

namespace toolkit::onnx::sequences {
namespace {

Values inputs_like(Builder& builder, const std::string& name, const Values& carried) {
  builder.set_stem(name);
  Values inputs;
  for (const Value& value : carried)
    inputs.push_back(builder.add_input(cat(name, "/", inputs.size()), {value.type}, value.shape));
  return inputs;
}

SubgraphId test_of(Builder& outer, const std::string& name, const Values& carried,
                   std::int64_t turns) {
  Builder test(outer.construction(), name);
  const Value turn = inputs_like(test, name, carried)[0];
  test.add_output(name + "/goes_on", test.add(OpCode::LESS, {turn, counter_at(turns)}, {},
                                              Encoding{ElementType::boolean}));
  return test.finish();
}

}  // namespace

Value counter_at(std::int64_t number) { return integer_constant(ElementType::int32, {}, {number}); }

Values repeat(Builder& builder, const std::string& name, std::int64_t turns, const Values& changing,
              const Values& fixed, const LoopBody& step) {
  Values carried{counter_at(0)};
  carried.insert(carried.end(), changing.begin(), changing.end());
  std::ranges::copy_if(fixed, std::back_inserter(carried), &Value::is_computed);
  const SubgraphId test = test_of(builder, name + "/test", carried, turns);

  Builder body(builder.construction(), name + "/step");
  const Values inputs = inputs_like(body, name + "/step", carried);
  auto unread = inputs.begin() + 1 + std::ssize(changing);
  Values values(inputs.begin() + 1, unread);
  for (const Value& value : fixed) values.push_back(value.is_computed() ? *unread++ : value);
  Values next = step(body, inputs[0], values);
  next.insert(next.begin(), arithmetic(body, OpCode::ADD, inputs[0], counter_at(1)));
  for (std::size_t i = 0; i < next.size(); ++i) body.add_output(cat(name, "/next/", i), next[i]);
  for (std::size_t i = next.size(); i < inputs.size(); ++i) body.pass_through(inputs[i]);

  std::vector<Encoding> encodings;
  OutputShapes shapes;
  for (const Value& value : carried) {
    encodings.push_back({value.type});
    shapes.push_back(value.shape);
  }
  const Options options{{{"cond_subgraph_index", std::int64_t{test}},
                         {"body_subgraph_index", std::int64_t{body.finish()}}}};
  const Values results =
      builder.add_with_results(OpCode::WHILE, carried, options, encodings, shapes);
  return {results.begin() + 1, results.begin() + std::ssize(next)};
}

}  // namespace toolkit::onnx::sequences
