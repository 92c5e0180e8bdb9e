#include "core/model/tflite/reader.h"

#include <unordered_set>

#include "core/model/tflite/site.h"
#include "core/runtime/operator.h"

namespace sinew {
namespace tflite {
namespace {

constexpr unsigned kMostNesting = 16;
constexpr unsigned kMostTables = 16'000'000;
constexpr size_t kLongestName = 4096;
/// Tables can be shared, so a small file could otherwise stand for a huge graph.
constexpr size_t kMostListEntries = 8'000'000;

std::string text_of(const flatbuffers::String* text) {
  return text ? std::string(text->data(), std::min<size_t>(text->size(), kLongestName)) : std::string();
}

const Translator* find_in(std::span<const Translator> table, Builtin code, const std::string& name) {
  const auto found = std::find_if(table.begin(), table.end(), [&](const Translator& translator) {
    return translator.code == code && (code != Builtin::CUSTOM || name == translator.op);
  });
  return found == table.end() ? nullptr : &*found;
}

/// The grid of a tensor that is computed. Wider integers are plain numbers, whatever scale they carry.
std::optional<Quantization> activation_grid(const schema::Tensor& tensor) {
  std::optional<Quantization> grid = grid_of(tensor);
  return grid && size_of(grid->stored) <= 2 ? grid : std::nullopt;
}

class Reader {
 public:
  Reader(const File& file, const std::string& path)
      : file_(file),
        subgraph_(entry(file.model->subgraphs(), 0, "subgraph")),
        graph_{.path = path},
        values_(length_of(subgraph_.tensors()), kAbsent) {}

  Graph read() {
    name_tensors();
    for (const int64_t index : indices(subgraph_.inputs())) add_input(index);
    for (size_t index = 0; index < length_of(subgraph_.operators()); ++index) {
      add_operator(*subgraph_.operators()->Get(index));
    }
    for (const int64_t index : indices(subgraph_.outputs())) add_output(index);
    if (file_.model->description()) graph_.metadata["description"] = text_of(file_.model->description());
    return std::move(graph_);
  }

 private:
  const schema::Tensor& tensor(int64_t index) const { return entry(subgraph_.tensors(), index, "tensor"); }

  Ints indices(const flatbuffers::Vector<int32_t>* list) {
    list_entries_ += length_of(list);
    if (list_entries_ > kMostListEntries) fail("its operators have over ", kMostListEntries, " connections");
    return to_vector(list);
  }

  void name_tensors() {
    std::unordered_set<std::string> taken;
    for (size_t index = 0; index < values_.size(); ++index) {
      std::string name = text_of(tensor(index).name());
      while (name.empty() || !taken.insert(name).second)
        name = name.substr(0, 200) + "_" + std::to_string(index);
      names_.push_back(std::move(name));
    }
  }

  /// What the file says of a tensor that is computed.
  Value declared(int64_t index) const {
    const schema::Tensor& stored = tensor(index);
    const std::optional<Quantization> grid = activation_grid(stored);
    if (grid && grid->scales.size() > 1) fail("'", names_[index], "' is computed, but quantised by channel");
    return {.name = names_[index],
            .type = {grid ? DType::Float32 : stored_dtype(stored), declared_shape(stored)},
            .quantization = grid};
  }

  ValueId value_of(int64_t index) {
    const schema::Tensor& stored = tensor(index);
    if (values_[index] != kAbsent) return values_[index];
    std::optional<Value> constant = constant_of(file_, stored);
    if (!constant) fail("'", names_[index], "' is read before it is written");
    constant->name = names_[index];
    return values_[index] = graph_.add_value(std::move(*constant));
  }

  /// Adds the step between a quantised tensor's integers, which keep its name, and its floats.
  ValueId convert(const char* op, ValueId from, const Quantization& grid, Value result) {
    const ValueId id = Builder(graph_, result.name).convert(op, from, grid);
    graph_.values[id] = std::move(result);
    return id;
  }

  void add_input(int64_t index) {
    Value input = declared(index);
    if (values_[index] != kAbsent) fail("input '", input.name, "' is listed twice");
    Value real = input;
    if (input.quantization) input.type.dtype = input.quantization->stored;
    values_[index] = graph_.inputs.emplace_back(graph_.add_value(input));
    if (!input.quantization) return;
    real.name += "#real";
    values_[index] = convert("DequantizeLinear", values_[index], *input.quantization, real);
  }

  void add_output(int64_t index) {
    const ValueId id = value_of(index);
    Value output = graph_.values[id];
    if (output.constant || !output.quantization) return graph_.outputs.push_back(id);
    output.name = names_[index];
    output.type.dtype = output.quantization->stored;
    graph_.values[id].name = output.name + "#real";
    graph_.outputs.push_back(convert("QuantizeLinear", id, *output.quantization, output));
  }

  /// An operator that cannot be translated stays under its own name, for a plan to refuse or to prune.
  void add_operator(const schema::Operator& op) {
    const schema::OperatorCode& stored = entry(file_.model->codes(), op.code(), "operator code");
    const Builtin code = std::max(stored.builtin(), static_cast<Builtin>(stored.short_builtin()));
    const Ints inputs = indices(op.inputs());
    const Ints outputs = indices(op.outputs());
    if (outputs.empty()) return;
    for (const int64_t index : outputs) {
      tensor(index);
      if (values_[index] != kAbsent) fail("'", names_[index], "' is written twice");
    }

    Node node{code == Builtin::CUSTOM ? text_of(stored.custom()) : EnumNameBuiltin(code), names_[outputs[0]]};
    if (node.op.empty()) node.op = concat("number ", static_cast<int>(code));
    const size_t nodes_before = graph_.nodes.size();
    try {
      for (const int64_t index : inputs) node.inputs.push_back(index == -1 ? kAbsent : value_of(index));
      if (translate(op, code, node, outputs)) return;
      if (find_operator(node.op)) node.op = "TFLite " + node.op;
    } catch (const Error& error) {
      node.op += concat(" [", error.what(), "]");
    }
    graph_.nodes.resize(nodes_before);
    keep_untranslated(op, std::move(node), outputs);
  }

  void keep_untranslated(const schema::Operator& op, Node node, const Ints& outputs) {
    for (const int64_t index : outputs) {
      Value output{.name = names_[index]};
      try {
        output = declared(index);
      } catch (const Error&) {
        // No plan gets as far as this value's type.
      }
      node.outputs.push_back(values_[index] = graph_.add_value(std::move(output)));
    }
    if (const auto* options = op.custom_options(); options && options->size() <= kLongestName) {
      node.attributes["custom_options"] = std::string(options->begin(), options->end());
    }
    graph_.nodes.push_back(std::move(node));
  }

  bool translate(const schema::Operator& op, Builtin code, const Node& node, const Ints& outputs) {
    const Translator* translator = find_in(movement_translators(), code, node.op);
    const bool keeps_range = translator || code == Builtin::MAX_POOL_2D || code == Builtin::AVERAGE_POOL_2D;
    if (!translator) translator = find_in(window_translators(), code, node.op);
    if (!translator) translator = find_in(arithmetic_translators(), code, node.op);
    if (!translator) return false;

    std::vector<Value> declarations;
    for (const int64_t index : outputs) declarations.push_back(declared(index));
    const auto first_new = static_cast<ValueId>(graph_.values.size());
    Site site(graph_, subgraph_, op, node);
    Results results = translator->translate(site, translator->op);
    if (results.ids.size() != outputs.size()) fail("it has ", outputs.size(), " outputs");
    for (size_t i = 0; i < outputs.size(); ++i) {
      const std::optional<Quantization>& grid = declarations[i].quantization;
      const bool in_range = !grid || (keeps_range && all_on_grid(node.inputs, *grid));
      ValueId& id = results.ids[i];
      id = site.activate(id, results.activation, declarations[i].type.dtype, in_range ? std::nullopt : grid);
      if (id < first_new) id = site.add("Identity", {id});
    }
    for (size_t i = 0; i < outputs.size(); ++i) {
      graph_.values[results.ids[i]] = declarations[i];
      values_[outputs[i]] = results.ids[i];
    }
    return true;
  }

  bool all_on_grid(const std::vector<ValueId>& ids, const Quantization& grid) const {
    return std::all_of(ids.begin(), ids.end(), [&](ValueId id) {
      if (id == kAbsent || !is_float(graph_.values[id].type.dtype)) return true;
      const std::optional<Quantization>& own = graph_.values[id].quantization;
      return own && own->stored == grid.stored && own->scales == grid.scales &&
             own->zero_points == grid.zero_points;
    });
  }

  const File& file_;
  const schema::Subgraph& subgraph_;
  Graph graph_;
  /// By the file's tensor index.
  std::vector<ValueId> values_;
  std::vector<std::string> names_;
  size_t list_entries_ = 0;
};

}  // namespace
}  // namespace tflite

bool is_tflite(std::span<const std::byte> bytes) {
  return bytes.size() >= 8 && tflite::schema::ModelBufferHasIdentifier(bytes.data());
}

Graph read_tflite(std::shared_ptr<Storage> file, size_t size, const std::string& path) {
  const auto* bytes = reinterpret_cast<const uint8_t*>(file->host_address());
  flatbuffers::Verifier verifier(bytes, std::min<size_t>(size, FLATBUFFERS_MAX_BUFFER_SIZE - 1),
                                 tflite::kMostNesting, tflite::kMostTables);
  if (!tflite::schema::VerifyModelBuffer(verifier)) {
    fail(path, " is a truncated or damaged TFLite file: download it again");
  }
  try {
    const tflite::File verified{std::move(file), size, tflite::schema::GetModel(bytes)};
    return tflite::Reader(verified, path).read();
  } catch (const Error& error) {
    fail(path, " is not a valid TFLite model: ", error.what());
  }
}

}  // namespace sinew
