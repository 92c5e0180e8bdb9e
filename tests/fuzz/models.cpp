#include "tests/fuzz/models.h"

#include "core/compile/plan.h"

namespace sinew::fuzz {
namespace {

constexpr int64_t kSmallCount = 1 << 16;
constexpr int64_t kChosenSide = 4;

class ExactStorage final : public Storage {
 public:
  explicit ExactStorage(size_t size) : bytes_(new std::byte[size]) {}
  std::byte* host_address() override { return bytes_.get(); }

 private:
  std::unique_ptr<std::byte[]> bytes_;
};

void require(bool promise, const char* breach) {
  if (!promise) throw std::logic_error(breach);
}

void check_order(const Graph& model) {
  std::vector<bool> is_known(model.values.size());
  for (size_t id = 0; id < model.values.size(); ++id) is_known[id] = model.values[id].constant != nullptr;
  const auto make = [&](ValueId id) {
    require(!is_known.at(id), "a value has two sources");
    is_known[id] = true;
  };
  for (const ValueId id : model.inputs) make(id);
  for (const Node& node : model.nodes) {
    for (const ValueId id : node.inputs)
      require(id == kAbsent || is_known.at(id), "a node precedes its input");
    for (const ValueId id : node.outputs)
      if (id != kAbsent) make(id);
  }
  for (const ValueId id : model.outputs) require(is_known.at(id), "nothing makes an output");
}

}  // namespace

FileBytes exact_copy(std::string_view input) {
  FileBytes file{std::make_shared<ExactStorage>(input.size()), input.size()};
  input.copy(reinterpret_cast<char*>(file.data()), input.size());
  return file;
}

void exercise(const Graph& model) {
  check_order(model);
  bool is_small = true;
  for (const Value& value : model.values) {
    if (!value.constant) continue;
    if (value.type.shape.count() > kSmallCount) {
      is_small = false;
      continue;
    }
    const Tensor tensor = value.constant->load();
    require(tensor.type() == value.type, "a constant is not of its value's type");
    // Reads every element.
    tensor.as(tensor.dtype() == DType::Int64 ? DType::Float32 : DType::Int64);
  }
  PlanRequest request;
  for (const ValueId id : model.inputs) {
    Shape shape = model.values[id].type.shape;
    for (int axis = 0; axis < shape.rank(); ++axis)
      if (shape[axis] == kFreeSide) shape[axis] = kChosenSide;
    is_small &= shape.count() <= kSmallCount;
    request.inputs.push_back({model.values[id].name, shape});
  }
  if (is_small) compile(model, request);
}

}  // namespace sinew::fuzz
