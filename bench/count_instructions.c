// A plugin for QEMU 7 and 8 that counts the instructions of a 64-bit Arm program, on all its threads.
// Whenever the program calls getppid, it prints how many ran since the last time.

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

// Debian has no package with QEMU's header.
struct qemu_plugin_tb;
size_t qemu_plugin_tb_n_insns(const struct qemu_plugin_tb* block);
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, void (*callback)(uint64_t, struct qemu_plugin_tb*));
void qemu_plugin_register_vcpu_tb_exec_cb(struct qemu_plugin_tb* block, void (*callback)(unsigned, void*),
                                          int flags, void* data);
void qemu_plugin_register_vcpu_syscall_ret_cb(uint64_t id,
                                              void (*callback)(uint64_t, unsigned, int64_t, int64_t));

enum { kGetppid = 173 };

int qemu_plugin_version = 1;
static atomic_size_t count;

static void on_block(unsigned processor, void* length) {
  atomic_fetch_add_explicit(&count, (size_t)length, memory_order_relaxed);
}

static void on_translation(uint64_t id, struct qemu_plugin_tb* block) {
  qemu_plugin_register_vcpu_tb_exec_cb(block, on_block, 0, (void*)qemu_plugin_tb_n_insns(block));
}

static void on_system_call(uint64_t id, unsigned processor, int64_t number, int64_t result) {
  if (number == kGetppid) dprintf(1, "%zu\n", atomic_exchange(&count, 0));
}

int qemu_plugin_install(uint64_t id, const void* info, int argc, char** argv) {
  qemu_plugin_register_vcpu_tb_trans_cb(id, on_translation);
  qemu_plugin_register_vcpu_syscall_ret_cb(id, on_system_call);
  return 0;
}
