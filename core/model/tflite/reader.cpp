#include "core/model/tflite/reader.h"

#include <unordered_map>
#include <unordered_set>

#include "core/model/tflite/flex_map.h"
#include "core/model/tflite/site.h"
#include "core/ops/operator.h"

namespace sinew {
namespace tflite {
namespace {

constexpr size_t kLongestName = 4096;

std::string_view text_of(const flatbuffers::String* text) {
  return text ? std::string_view(text->data(), text->size()).substr(0, kLongestName) : "";
}

const Translator* find_in(std::span<const Translator> table, Builtin code, const std::string& name) {
  const auto found = std::find_if(table.begin(), table.end(), [&](const Translator& translator) {
    return translator.code == code && (code != Builtin::CUSTOM || name == translator.op);
  });
  return found == table.end() ? nullptr : &*found;
}

/// The numbers among a custom operator's options, for a decoder that does the operator's work instead.
Attributes custom_attributes(const schema::Operator& op) {
  constexpr size_t kMostBytes = 1024;
  const auto* options = op.custom_options();
  if (!options || options->size() > kMostBytes) return {};
  return numbers_in_flex_map({options->data(), options->size()});
}

/// The grid of a tensor that is computed. Wider integers are plain numbers, whatever scale they carry.
std::optional<Quantization> activation_grid(const schema::Tensor& tensor) {
  std::optional<Quantization> grid = grid_of(tensor);
  return grid && size_of(grid->stored) <= 2 ? grid : std::nullopt;
}

class Reader {
 public:
  Reader(const File& file, const std::string& path)
      : file_(file), subgraph_(entry(file.model->subgraphs(), 0, "subgraph")), graph_{.path = path} {}

  Graph read() {
    count_lists();
    name_tensors();
    values_.assign(names_.size(), kAbsent);
    for (const int64_t index : to_vector(subgraph_.inputs())) add_input(index);
    for (size_t index = 0; index < length_of(subgraph_.operators()); ++index) {
      add_operator(*subgraph_.operators()->Get(index));
    }
    for (const int64_t index : to_vector(subgraph_.outputs())) add_output(index);
    if (file_.model->description()) graph_.metadata["description"] = text_of(file_.model->description());
    return std::move(graph_);
  }

 private:
  const schema::Tensor& tensor(int64_t index) const { return entry(subgraph_.tensors(), index, "tensor"); }

  void count_lists() {
    quotas_.nodes.take(length_of(subgraph_.operators()));
    quotas_.tensors.take(length_of(subgraph_.tensors()));
    quotas_.list_entries.take(length_of(subgraph_.inputs()) + length_of(subgraph_.outputs()));
    for (size_t index = 0; index < length_of(subgraph_.operators()); ++index) {
      const schema::Operator& op = *subgraph_.operators()->Get(index);
      quotas_.list_entries.take(length_of(op.inputs()) + length_of(op.outputs()));
    }
  }

  /// A tensor whose scales are about to be copied.
  const schema::Tensor& counted_tensor(int64_t index) {
    const schema::Tensor& stored = tensor(index);
    if (stored.grid()) quotas_.list_entries.take(length_of(stored.grid()->scales()));
    return stored;
  }

  /// A name that is missing or taken gets the tensor's index.
  void name_tensors() {
    constexpr size_t kLongestStem = 200;
    std::unordered_set<std::string> taken;
    for (size_t index = 0; index < length_of(subgraph_.tensors()); ++index) {
      std::string name(text_of(tensor(index).name()));
      const std::string suffix = "_" + std::to_string(index);
      if (name.empty() || taken.contains(name)) name = name.substr(0, kLongestStem) + suffix;
      while (!taken.insert(name).second) name += suffix;
      quotas_.name_bytes.take(name.size());
      names_.push_back(std::move(name));
    }
  }

  /// What the file says of a tensor that is computed.
  Value declared(int64_t index) {
    const schema::Tensor& stored = counted_tensor(index);
    const std::optional<Quantization> grid = activation_grid(stored);
    if (grid && grid->scales.size() > 1)
      fail("'", short_name(index), "' is computed, but quantised by channel");
    return {.name = names_[index],
            .type = {grid ? DType::Float32 : stored_dtype(stored), declared_shape(stored)},
            .quantization = grid};
  }

  std::string short_name(int64_t index) const { return shortened(names_[index]); }

  /// kAbsent until the tensor is written or, if it is a constant, read.
  ValueId& slot(int64_t index) {
    tensor(index);
    return values_[index];
  }

  ValueId value_of(int64_t index) {
    if (slot(index) != kAbsent) return slot(index);
    std::optional<Value> constant = constant_of(file_, counted_tensor(index), names_[index], quotas_);
    if (!constant) fail("'", short_name(index), "' is read before it is written");
    return slot(index) = graph_.add_value(std::move(*constant));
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
    const Value& real = graph_.values[id];
    if (real.constant || !real.quantization) return graph_.outputs.push_back(id);
    const auto [place, is_new] = quantised_outputs_.try_emplace(id);
    if (is_new) {
      Value output = real;
      output.name = names_[index];
      output.type.dtype = real.quantization->stored;
      const Quantization grid = *real.quantization;
      graph_.values[id].name = output.name + "#real";
      place->second = convert("QuantizeLinear", id, grid, std::move(output));
    }
    graph_.outputs.push_back(place->second);
  }

  /// An operator that cannot be translated stays under its own name, for a plan to refuse or to prune.
  void add_operator(const schema::Operator& op) {
    const schema::OperatorCode& stored = entry(file_.model->codes(), op.code(), "operator code");
    const Builtin code = std::max(stored.builtin(), static_cast<Builtin>(stored.short_builtin()));
    const Ints outputs = to_vector(op.outputs());
    if (outputs.empty()) return;
    require_unwritten(outputs);

    Node node{code == Builtin::CUSTOM ? shortened(text_of(stored.custom())) : EnumNameBuiltin(code),
              short_name(outputs[0])};
    if (node.op.empty()) node.op = concat("number ", static_cast<int>(code));
    const size_t nodes_before = graph_.nodes.size();
    try {
      for (const int64_t index : to_vector(op.inputs()))
        node.inputs.push_back(index == -1 ? kAbsent : value_of(index));
      if (translate(op, code, node, outputs)) return;
      if (find_operator(node.op)) node.op = "TFLite " + node.op;
    } catch (const LimitError&) {
      throw;
    } catch (const Error& error) {
      node.op += concat(" [", error.what(), "]");
    }
    graph_.nodes.resize(nodes_before);
    node.attributes = custom_attributes(op);
    quotas_.list_entries.take(node.attributes.size());
    keep_untranslated(std::move(node), outputs);
  }

  void require_unwritten(Ints outputs) {
    std::sort(outputs.begin(), outputs.end());
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (slot(outputs[i]) != kAbsent || (i > 0 && outputs[i] == outputs[i - 1]))
        fail("'", short_name(outputs[i]), "' is written twice");
    }
  }

  void keep_untranslated(Node node, const Ints& outputs) {
    for (const int64_t index : outputs) {
      Value output{.name = names_[index]};
      try {
        output = declared(index);
      } catch (const LimitError&) {
        throw;
      } catch (const Error&) {
        // No plan gets as far as this value's type.
      }
      node.outputs.push_back(values_[index] = graph_.add_value(std::move(output)));
    }
    append(graph_, std::move(node));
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
  /// The integers of each value that is an output, however often it is listed.
  std::unordered_map<ValueId, ValueId> quantised_outputs_;
  Quotas quotas_;
};

}  // namespace
}  // namespace tflite

bool is_tflite(std::string_view start) {
  return start.size() >= 8 && tflite::schema::ModelBufferHasIdentifier(start.data());
}

Graph read_tflite(const FileBytes& file, const std::string& path) {
  const auto* bytes = reinterpret_cast<const uint8_t*>(file.data());
  const size_t size = std::min<size_t>(file.size, FLATBUFFERS_MAX_BUFFER_SIZE - 1);
  // Only lists that share lists can hold more tables than the file has bytes, and checking them takes ages.
  flatbuffers::Verifier verifier(bytes, size, kMaxNesting, static_cast<flatbuffers::uoffset_t>(size));
  if (!tflite::schema::VerifyModelBuffer(verifier))
    fail("it is a truncated or damaged TFLite file: download it again");
  const tflite::File verified{file, tflite::schema::GetModel(bytes)};
  return tflite::Reader(verified, path).read();
}

}  // namespace sinew
