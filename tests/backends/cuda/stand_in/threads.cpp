// Runs a kernel's threads one after another. Where it has barriers, each thread is a fibre.

// The checked longjmp refuses to change stacks.
#undef _FORTIFY_SOURCE

#include <setjmp.h>
#include <ucontext.h>

#include <algorithm>
#include <span>

#include "tests/backends/cuda/stand_in/state.h"

namespace sinew::stand_in {
namespace {

constexpr size_t kWarpSize = 32;
constexpr size_t kStackBytes = 64 << 10;

enum class Stop { AtWarpBarrier, AtBlockBarrier, Finished };

/// Made once and used for every later kernel. It switches with _longjmp, since swapcontext makes a system
/// call.
struct Fibre {
  std::unique_ptr<char[]> stack{new char[kStackBytes]};
  jmp_buf place;
  Index thread{};
  Stop stop = Stop::Finished;
};

struct {
  Kernel* kernel;
  void* const* arguments;
  Fibre* fibre;
  jmp_buf scheduler;
  const char* fault;
} running;

void yield(Stop stop) {
  running.fibre->stop = stop;
  if (!_setjmp(running.fibre->place)) _longjmp(running.scheduler, 1);
}

void resume(Fibre& fibre) {
  running.fibre = &fibre;
  running.kernel->thread = fibre.thread;
  if (!_setjmp(running.scheduler)) _longjmp(fibre.place, 1);
}

void run_threads_for_ever() {
  for (;;) {
    yield(Stop::Finished);
    running.kernel->run(running.arguments);
  }
}

void start(Fibre& fibre) {
  ucontext_t context;
  getcontext(&context);
  context.uc_stack = {.ss_sp = fibre.stack.get(), .ss_size = kStackBytes};
  makecontext(&context, run_threads_for_ever, 0);
  running.fibre = &fibre;
  if (!_setjmp(running.scheduler)) setcontext(&context);
}

std::span<Fibre* const> fibres_for(Index size) {
  static auto& fibres = *new std::vector<Fibre*>;
  const size_t count = size.x * size.y * size.z;
  while (fibres.size() < count) start(*fibres.emplace_back(new Fibre));
  for (unsigned i = 0; i < count; ++i)
    fibres[i]->thread = {i % size.x, i / size.x % size.y, i / size.x / size.y};
  return {fibres.data(), count};
}

/// Threads that stopped in different places are abandoned there.
bool agree(std::span<Fibre* const> threads) {
  const Stop first = threads.front()->stop;
  if (std::ranges::all_of(threads, [&](const Fibre* fibre) { return fibre->stop == first; })) return true;
  running.fault = "a barrier that not all threads reach";
  return false;
}

/// Each warp runs as far as it can before the next starts, so a missing barrier gives a wrong result.
void run_block(std::span<Fibre* const> threads) {
  do {
    for (size_t first = 0; first < threads.size(); first += kWarpSize) {
      const auto warp = threads.subspan(first, std::min(kWarpSize, threads.size() - first));
      do {
        for (Fibre* fibre : warp) resume(*fibre);
      } while (agree(warp) && warp.front()->stop == Stop::AtWarpBarrier);
    }
  } while (agree(threads) && threads.front()->stop == Stop::AtBlockBarrier);

  for (Fibre* fibre : threads) {
    if (fibre->stop != Stop::Finished) start(*fibre);
  }
}

template <typename Action>
void for_each_index(Index size, Index& index, Action action) {
  for (unsigned z = 0; z < size.z; ++z) {
    for (unsigned y = 0; y < size.y; ++y) {
      for (unsigned x = 0; x < size.x; ++x) {
        index = {x, y, z};
        action();
      }
    }
  }
}

}  // namespace

void run_grid(Kernel& kernel, bool needs_fibres, void* const* arguments, Index groups, Index size) {
  running.kernel = &kernel;
  running.arguments = arguments;
  running.fault = nullptr;
  kernel.wait = [](Scope scope) { yield(scope == Scope::Warp ? Stop::AtWarpBarrier : Stop::AtBlockBarrier); };
  kernel.fault = [](const char* what) { running.fault = what; };
  if (needs_fibres) {
    for_each_index(groups, kernel.block, [threads = fibres_for(size)] { run_block(threads); });
  } else {
    for_each_index(groups, kernel.block,
                   [&] { for_each_index(size, kernel.thread, [&] { kernel.run(arguments); }); });
  }
  if (running.fault) violate(kIllegalAddress, running.fault);
}

}  // namespace sinew::stand_in
