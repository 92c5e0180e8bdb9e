#pragma once

#include <cstring>

#include "backends/gpu/backend.h"
#include "backends/gpu/frames/device_image.h"

namespace sinew::gpu {

/// What a frame kernel needs to know beyond its parameters.
class Table {
 public:
  /// Each gives the word at which its numbers start.
  template <typename... Numbers>
  int add(Numbers... numbers) {
    const int start = size();
    (words_.push_back(parameter_word(numbers)), ...);
    return start;
  }
  int add_bytes(std::span<const std::byte> bytes) {
    const int start = add_zeros((bytes.size() + 3) / 4);
    std::ranges::copy(bytes, reinterpret_cast<std::byte*>(words_.data() + start));
    return start;
  }
  int add_zeros(size_t count) {
    const int start = size();
    words_.resize(start + count);
    return start;
  }

  uint32_t& operator[](int word) { return words_[word]; }
  int size() const { return static_cast<int>(words_.size()); }
  std::span<const std::byte> bytes() const { return std::as_bytes(std::span(words_)); }
  void clear() { words_.clear(); }

 private:
  std::vector<uint32_t> words_;
};

/// Gathers one frame's dispatches and their table, and submits them without waiting for earlier frames'.
class Launcher {
 public:
  explicit Launcher(std::shared_ptr<Backend> backend) : backend_(std::move(backend)) {}
  ~Launcher();

  const std::shared_ptr<Backend>& backend() const { return backend_; }

  /// Starts afresh, with an empty table.
  Table& begin();
  /// A binding that is empty stands for the table. The kernel's first parameter, `first_group`, is left out.
  void dispatch(const KernelSpec& spec, std::vector<Binding> bindings, std::vector<uint32_t> parameters,
                int64_t groups);
  /// Signals `fence`, or else one of its own.
  std::shared_ptr<Fence> submit(Handover handover, std::shared_ptr<Fence> fence = nullptr);

 private:
  /// What one submission uses while it runs.
  struct Turn {
    std::unique_ptr<CommandList> list;
    std::shared_ptr<Buffer> staging;
    std::shared_ptr<Fence> own_fence;
    std::shared_ptr<Fence> running;
    std::shared_ptr<void> held;
  };

  void drain_queue();
  Turn& next_turn();
  Copy stage_table(Turn& turn);

  std::shared_ptr<Backend> backend_;
  Table table_;
  std::shared_ptr<Buffer> device_table_;
  std::vector<Dispatch> dispatches_;
  std::vector<Command> commands_;
  std::array<Turn, 3> turns_;
  size_t turns_taken_ = 0;
  /// Whether any work went through the hands of a frame's owner, who shares the queue.
  bool has_handed_over_ = false;
};

}  // namespace sinew::gpu
