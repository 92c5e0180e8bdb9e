// What the suite keeps of fuzzing: the inputs that once found faults, and seeded mutations of the seeds.

#include <glib.h>

#include <array>

#include "core/base/file.h"
#include "tests/fuzz/target.h"
#include "tests/support/data.h"

namespace sinew::fuzz {

void PrintTo(const Target& target, std::ostream* out) { *out << target.name; }

namespace {

constexpr int kMutants = 1000;

std::string mutated(std::string input, GRand* random) {
  constexpr std::array<char, 6> kExtremes{0, 1, 0x7f, '\x80', '\xfe', '\xff'};
  const auto below = [&](size_t end) -> size_t { return g_rand_int(random) % end; };
  for (size_t edits = 1 + below(3); edits > 0 && !input.empty(); --edits) {
    const size_t place = below(input.size());
    const size_t length = 1 + below(8);
    switch (below(6)) {
      case 0:
        input.erase(place, length);
        break;
      case 1:
        input.insert(place, input.substr(below(input.size()), length));
        break;
      case 2:
        input.replace(place, length, length, kExtremes[below(kExtremes.size())]);
        break;
      default:
        input[place] = static_cast<char>(input[place] ^ 1 << below(8));
    }
  }
  return input;
}

class Fuzz : public testing::TestWithParam<Target> {};

TEST_P(Fuzz, SeedsAreAccepted) {
  const std::vector<std::string> seeds = GetParam().seeds();
  ASSERT_FALSE(seeds.empty());
  for (size_t i = 0; i < seeds.size(); ++i) EXPECT_NO_THROW(GetParam().run(seeds[i])) << "seed " << i;
}

TEST_P(Fuzz, MutantsAndKeptCasesAreAcceptedOrRefused) {
  const std::vector<std::string> seeds = GetParam().seeds();
  g_autoptr(GRand) random = g_rand_new_with_seed(1);
  int refused = 0;
  for (int i = 0; i < kMutants; ++i) {
    const std::string mutant = mutated(seeds[i % seeds.size()], random);
    ASSERT_NO_THROW(refused += !accepts(GetParam(), mutant)) << "mutant " << i;
  }
  // Otherwise the mutants would miss either the checks or the code behind them.
  EXPECT_GT(refused, 0);
  EXPECT_LT(refused, kMutants);

  const std::string folder = concat(SINEW_SOURCE_FOLDER "/tests/fuzz/cases/", GetParam().name);
  g_autoptr(GDir) cases = g_dir_open(folder.c_str(), 0, nullptr);
  while (const char* name = cases ? g_dir_read_name(cases) : nullptr) {
    const std::vector<std::byte> bytes = read_file(concat(folder, "/", name));
    EXPECT_NO_THROW(accepts(GetParam(), {reinterpret_cast<const char*>(bytes.data()), bytes.size()})) << name;
  }
}

INSTANTIATE_TEST_SUITE_P(, Fuzz, testing::ValuesIn(targets()), testing::PrintToStringParamName());

}  // namespace
}  // namespace sinew::fuzz
