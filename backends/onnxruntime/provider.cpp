#include "backends/onnxruntime/provider.h"

#include <glib.h>

#include <algorithm>
#include <vector>

#include "backends/cpu/cgroup.h"
#include "backends/cpu/processor.h"
#include "core/base/text.h"

namespace sinew::onnxruntime {
namespace {

constexpr int kMostThreads = 256;

/// A piece without an equals sign goes on with the value before it, as in `device_type=AUTO:NPU,CPU`.
Provider parse(const std::string& text) {
  Provider provider;
  g_auto(GStrv) pieces = g_strsplit(text.c_str(), ",", -1);
  provider.name = pieces[0] ? short_name(trim(pieces[0])) : "cpu";
  if (provider.name.empty() || provider.name.find('=') != std::string::npos)
    fail("provider is '", text, "', but must start with a name, as in tensorrt,trt_dla_enable=1");
  std::string* value = nullptr;
  for (size_t index = 1; index < g_strv_length(pieces); ++index) {
    const std::string_view piece = trim(pieces[index]);
    const size_t equals = piece.find('=');
    if (piece.empty()) continue;
    if (equals == 0 || (equals == std::string_view::npos && !value))
      fail("provider is '", text, "', but its options must be KEY=VALUE, not '", piece, "'");
    if (equals == std::string_view::npos) {
      *value += concat(",", piece);
      continue;
    }
    const auto [entry, is_new] =
        provider.options.emplace(trim(piece.substr(0, equals)), trim(piece.substr(equals + 1)));
    if (!is_new) fail("provider is '", text, "', which sets ", entry->first, " twice");
    value = &entry->second;
  }
  if (auto plugin = provider.options.extract("library")) provider.plugin = plugin.mapped();
  return provider;
}

int thread_count(int wanted) {
  if (wanted < 0 || wanted > kMostThreads) fail("threads must be from 0 to ", kMostThreads, ", not ", wanted);
  const int big_cores = cpu::choose_big_cores(cpu::allowed_cores()).count;
  return wanted > 0 ? wanted : std::min(big_cores, cpu::cgroup_cores().value_or(big_cores));
}

/// The option by which a provider computes in a precision.
struct PrecisionOption {
  std::string_view provider;
  Precision precision;
  /// Null where it needs no telling.
  const char* key = nullptr;
  const char* value = nullptr;
};

constexpr PrecisionOption kPrecisionOptions[] = {
    {"cpu", Precision::Fp32},
    {"cuda", Precision::Fp32, "use_tf32", "0"},
    {"dnnl", Precision::Fp32},
    {"openvino", Precision::Fp16, "precision", "FP16"},
    {"openvino", Precision::Fp32, "precision", "FP32"},
    {"qnn", Precision::Fp16, "enable_htp_fp16_precision", "1"},
    {"tensorrt", Precision::Fp16, "trt_fp16_enable", "1"},
    {"tensorrt", Precision::Fp32, "trt_fp16_enable", "0"},
    {"xnnpack", Precision::Fp32},
};

void choose_precision(Provider& provider, Precision wanted) {
  const bool is_named = wanted != Precision::Auto;
  // As on Sinew's own back ends.
  if (!is_named && provider.name == "cpu") wanted = Precision::Fp32;
  if (!is_named && provider.name == "tensorrt") wanted = Precision::Fp16;
  if (wanted == Precision::Auto) return;
  const auto* row = std::ranges::find_if(kPrecisionOptions, [&](const PrecisionOption& each) {
    return each.provider == provider.name && each.precision == wanted;
  });
  if (row == std::end(kPrecisionOptions)) {
    fail("the ", provider.name, " provider cannot be told to compute in ", name_of(wanted),
         ". Use precision=auto, with the provider's own options or a quantised model");
  }
  if (row->key && provider.options.emplace(row->key, row->value).first->second != row->value) {
    if (is_named) fail("precision=", name_of(wanted), " contradicts the provider's option ", row->key);
    return;
  }
  provider.precision = wanted;
}

}  // namespace

std::string short_name(std::string_view provider) {
  std::string name(provider);
  for (char& letter : name) letter = g_ascii_tolower(letter);
  return name.substr(0, name.rfind("executionprovider"));
}

std::string full_name(const std::string& name) {
  const auto found = std::ranges::find(library().providers, name, short_name);
  return found == library().providers.end() ? "" : *found;
}

Provider Provider::chosen_by(const BackendOptions& backend) {
  return failing_as(ErrorKind::Settings, [&] {
    Provider provider = parse(backend.provider);
    if (provider.plugin.empty() && full_name(provider.name).empty()) {
      std::vector<std::string> names;
      for (const std::string& each : library().providers) names.push_back(short_name(each));
      fail(ErrorKind::Device, "ONNX Runtime ", library().version, " (", library().path, ") has no provider '",
           provider.name, "'. It has: ", join(names), ". Set SINEW_ONNXRUNTIME to a build that has it");
    }
    provider.threads = thread_count(backend.threads);
    if (provider.name == "openvino") provider.options.emplace("num_of_threads", concat(provider.threads));
    choose_precision(provider, backend.precision);
    // Until 1.18 the option was unknown.
    if (provider.name == "cuda" && library().api_version < 18) provider.options.erase("use_tf32");
    return provider;
  });
}

int Provider::cuda_device() const {
  const auto option = options.find("device_id");
  guint64 index = 0;
  if (option != options.end() &&
      !g_ascii_string_to_unsigned(option->second.c_str(), 10, 0, G_MAXINT, &index, nullptr))
    fail(ErrorKind::Settings, "the provider's device_id is '", option->second, "', not a number");
  return static_cast<int>(index);
}

bool Provider::has_cache() const { return name == "tensorrt" || name == "openvino" || name == "qnn"; }

void Provider::cache_in(const std::string& folder) {
  if (name == "openvino") options.emplace("cache_dir", folder);
  if (name == "qnn") context_file = folder + "/context.onnx";
  if (name == "tensorrt")
    options.insert({{"trt_engine_cache_enable", "1"}, {"trt_engine_cache_path", folder}});
}

}  // namespace sinew::onnxruntime
