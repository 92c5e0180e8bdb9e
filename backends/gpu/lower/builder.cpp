#include "backends/gpu/lower/builder.h"

#include <cstring>
#include <numeric>

#include "core/base/file.h"

namespace sinew::gpu {
namespace {

// Kernels count lanes in an int.
constexpr int64_t kMaxSlices = int64_t{1} << 28;

}  // namespace

int64_t product(const Shape& shape, int first, int last) {
  return std::accumulate(shape.begin() + first, shape.begin() + last, int64_t{1}, std::multiplies());
}

Ints counting(int64_t count) {
  Ints numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

Block table_block(std::vector<uint32_t> words) {
  Block block{Element::Word, std::ssize(words), "table " + sha256(std::as_bytes(std::span(words)))};
  block.fill = [words = std::move(words)](std::byte* to) { std::memcpy(to, words.data(), 4 * words.size()); };
  return block;
}

Builder::Builder(const Graph& graph, Precision precision, const WideValues& wide)
    : graph_(graph),
      precision_(precision),
      wide_(wide),
      operands_(graph.values.size()),
      producers_(graph.values.size()),
      readers_(graph.values.size()) {
  for (const ValueId value : graph.outputs) readers_[value].push_back(nullptr);
  for (const Node& node : graph.nodes) {
    for (const ValueId value : node.inputs) {
      if (value != kAbsent) readers_[value].push_back(&node);
    }
    for (const ValueId value : node.outputs) {
      if (value != kAbsent) producers_[value] = &node;
    }
  }
}

Operand Builder::operand(ValueId id) {
  require(id != kAbsent);
  if (has(id)) return *operands_[id];
  const Value& value = graph_.values[id];
  require(value.constant && value.type.shape.count() > 0);

  Operand operand{.shape = value.type.shape};
  const auto fill = [constant = value.constant, operand](float* to) {
    const Tensor numbers = constant->load().as(DType::Float32);
    for (int64_t row = 0; row < operand.rows(); ++row) {
      std::copy_n(numbers.data<float>() + row * operand.channels(), operand.channels(),
                  to + row * operand.slices() * 4);
    }
  };
  operand.block = packed(concat("tensor ", operand.channels(), " ", value.constant->key), operand.size(),
                         Element::Float4, fill);
  return operand;
}

Tensor Builder::constant(const Node& node, size_t index) const {
  require(node.has_input(index) && graph_.input_of(node, index).constant);
  return graph_.input_of(node, index).constant->load();
}

Ints Builder::ints(const Node& node, size_t index, const Ints& if_absent) const {
  return node.has_input(index) ? constant(node, index).to_ints() : if_absent;
}

const Formula* Builder::formula_of(ValueId value) const {
  const auto found = formulas_.find(value);
  return found == formulas_.end() ? nullptr : &found->second;
}

Element Builder::storage_for(ValueId value) const {
  return precision_ == Precision::Fp16 && !wide_.contains(value) ? Element::Half4 : Element::Float4;
}

BlockId Builder::add(Block block) {
  require(block.count <= kMaxSlices);
  plan_.blocks.push_back(std::move(block));
  return static_cast<BlockId>(plan_.blocks.size() - 1);
}

Operand Builder::result(const Shape& shape, Element element) {
  Operand operand{.shape = shape};
  operand.block =
      add({.element = storage() == Element::Float4 ? Element::Float4 : element, .count = operand.size()});
  return operand;
}

BlockId Builder::table(std::vector<uint32_t> words) { return add(table_block(std::move(words))); }

BlockId Builder::packed(const std::string& key, int64_t slices, Element element,
                        std::function<void(float*)> fill) {
  if (element == Element::Float4) {
    return add({element, slices, "floats " + key,
                [fill = std::move(fill)](std::byte* to) { fill(reinterpret_cast<float*>(to)); }});
  }
  const auto fill_halves = [fill = std::move(fill), slices](std::byte* to) {
    std::vector<float> numbers(4 * slices);
    fill(numbers.data());
    std::ranges::transform(numbers, reinterpret_cast<Half*>(to), [](float number) { return Half(number); });
  };
  return add({element, slices, "halves " + key, fill_halves});
}

void Builder::begin(const Node& node) {
  step_name_ = node.name.empty() ? graph_.output_of(node).name : node.name;
  step_value_ = node.outputs[0];
}

void Builder::emit(Step step) {
  step.name = step_name_;
  step.value = step_value_;
  plan_.steps.push_back(std::move(step));
}

}  // namespace sinew::gpu
