// Random graphs, cut at random, give the reference operators' results on every back end.

#include <gmock/gmock.h>

#include <cmath>
#include <random>

#include "core/ops/operator.h"
#include "tests/backends/configurations.h"
#include "tests/backends/support/guarded_run.h"
#include "tests/backends/support/operator_cases.h"
#include "tests/core/compile/random_graph.h"
#include "tests/support/environment.h"

namespace sinew::test {
namespace {

/// Layers of random geometry, on an image large enough for them to be chained and shared among threads.
Example random_stack(unsigned seed) {
  std::minstd_rand random(seed * 7919 + 1);
  const auto from = [&](int64_t low, int64_t high) {
    return low + static_cast<int64_t>(random() / 7) % (high - low + 1);
  };
  Example e;
  // Scaled so that the numbers stay within what halves can hold.
  const auto filters = [&](const Shape& sides) {
    const float limit = 2 / std::sqrt(static_cast<float>(sides.count()) / sides[0]);
    return e.constant(random_tensor(sides, random(), -limit, limit));
  };
  Shape shape{from(1, 2), from(20, 50), from(20, 70), from(1, 20)};
  ValueId x = e.in(shape);
  for (int layers = from(2, 5); layers > 0; --layers) {
    const Ints taps{from(1, 5), from(1, 5)};
    const Attributes window{{"kernel_shape", taps},
                            {"strides", Ints{from(1, 3), from(1, 2)}},
                            {"dilations", Ints{from(1, 2), from(2, 4) / 2}},
                            {"pads", Ints{from(0, 6), from(0, 2), from(0, 6), from(0, 2)}}};
    Attributes depthwise = window;
    depthwise["group"] = shape[3];
    const bool has_room = std::min(shape[1], shape[2]) > 12, may_grow = shape[1] * shape[2] < 1500;
    const int64_t kind = from(0, 5), out = from(1, 20);
    if (kind == 0 && has_room) {
      x = e.node("Conv", {x, filters({out, taps[0], taps[1], shape[3]})}, window);
    } else if (kind == 1 && has_room) {
      x = e.node("Conv", {x, filters({shape[3], taps[0], taps[1], 1})}, depthwise);
    } else if (kind == 2 && has_room && may_grow) {
      x = e.node("ConvTranspose", {x, filters({out, taps[0], taps[1], shape[3]})}, window);
    } else if (kind == 3) {
      x = e.node("MaxPool", {x}, {{"kernel_shape", taps}, {"auto_pad", std::string("SAME_LOWER")}});
    } else if (kind == 4) {
      const ValueId sizes = e.ints({shape[0], from(5, 60), from(5, 60), shape[3]});
      x = e.node("Resize", {x, kAbsent, kAbsent, sizes},
                 {{"mode", std::string(from(0, 1) ? "linear" : "nearest")}});
    } else {
      x = e.node("Conv", {x, filters({out, 1, 1, shape[3]}), e.weights({out})});
    }
    const Graph planned = compile(e.graph(), {{e.graph().values[x].name}}).graph;
    shape = planned.values[planned.outputs[0]].type.shape;
    if (from(0, 5) == 0) e.output(x, concat("inner", layers));
    if (from(0, 2) == 0) x = e.node(from(0, 1) ? "Relu" : "LeakyRelu", {x});
    if (from(0, 3) == 0) x = e.node("Add", {x, e.in(shape)});
  }
  e.output(x, "out");
  return e;
}

struct Search {
  Configuration configuration;
  unsigned first_seed = 0;
  unsigned graphs = 0;
};

void PrintTo(const Search& search, std::ostream* out) { *out << search.configuration.name; }

/// A GPU's configurations share their seeds, and so their compiled kernels. The CPU's each have their own.
/// SINEW_TEST_GRAPHS asks for another number of graphs on each.
std::vector<Search> searches() {
  std::vector<Configuration> all = configurations();
  for (const cpu::InstructionSet& set : cpu::supported_instruction_sets()) {
    for (const int threads : {1, 2, 5, 8}) {
      Configuration more = cpu_configuration(set, threads, Precision::Fp32);
      if (std::ranges::count(all, more.name, &Configuration::name) == 0) all.push_back(std::move(more));
    }
  }
  std::vector<Search> list;
  for (const Configuration& configuration : all) {
    Search search{configuration, 0, configuration.runs_models ? 24u : 8u};
    if (configuration.name.starts_with("cpu"))
      search = {configuration, static_cast<unsigned>(list.size()) << 20,
                configuration.name.starts_with("cpu_emulated") ? 3u : 12u};
    // PoCL takes half a second for each kernel that it has not seen.
    if (configuration.name.starts_with("opencl")) search.graphs = 2;
    search.graphs = number_from("SINEW_TEST_GRAPHS", search.graphs);
    list.push_back(search);
  }
  return list;
}

void expect_as_defined(Backend& backend, const Graph& graph, const std::map<std::string, Tensor>& inputs) {
  const double tolerance = backend.info().precision == Precision::Fp16 ? 3e-2 : 1e-4;
  GuardedRun run(backend, graph, inputs);
  const std::vector<std::string> names = run.output_names();
  const std::vector<Tensor> expected = evaluate(graph, inputs, {}), actual = run.run();
  for (size_t i = 0; i < names.size(); ++i)
    EXPECT_LE(relative_error(actual[i], expected[i]), tolerance) << names[i];
}

void try_seed(Backend& backend, unsigned seed) {
  if (seed % 4 == 3) {
    Example stack = random_stack(seed);
    return expect_as_defined(backend, stack.graph(), stack.inputs());
  }
  const Graph graph = random_graph(seed, 20);
  expect_as_defined(backend, graph, {{"x", random_tensor(graph.values[graph.find("x")].type.shape, seed)}});
}

class RandomGraphs : public testing::TestWithParam<Search> {};

TEST_P(RandomGraphs, MatchTheReferenceOperators) {
  const auto& [configuration, first_seed, graphs] = GetParam();
  unsigned refused = 0;
  for (unsigned seed = first_seed; seed < first_seed + graphs; ++seed) {
    SCOPED_TRACE(concat("seed ", seed));
    try {
      try_seed(configuration.backend(), seed);
    } catch (const Error& error) {
      // A GPU may refuse a graph, for this one reason and seldom.
      EXPECT_THAT(error.what(), testing::HasSubstr("too much of the model follows it to leave to the CPU"));
      ++refused;
    }
  }
  RecordProperty("refused", static_cast<int>(refused));
  EXPECT_LE(refused, graphs / 50);
}

INSTANTIATE_TEST_SUITE_P(, RandomGraphs, testing::ValuesIn(searches()), testing::PrintToStringParamName());

}  // namespace
}  // namespace sinew::test
