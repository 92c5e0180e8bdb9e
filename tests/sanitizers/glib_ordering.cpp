// Preloaded under ThreadSanitizer. GLib builds its locks on futexes and atomics in code that is not
// instrumented, so the sanitizer must be told of the order that they impose.

#include <dlfcn.h>
#include <glib.h>

// Null in the shells and other programs that a test starts.
extern "C" [[gnu::weak, gnu::visibility("default")]] void __tsan_acquire(void* address);
extern "C" [[gnu::weak, gnu::visibility("default")]] void __tsan_release(void* address);

namespace {

void acquire(const volatile void* address) {
  if (__tsan_acquire) __tsan_acquire(const_cast<void*>(address));
}

void release(const volatile void* address) {
  if (__tsan_release) __tsan_release(const_cast<void*>(address));
}

/// GLib's own function of that name, which may have been loaded later than this, and privately.
template <auto& function>
auto* glibs(const char* name) {
  // Not initialised in its declaration, as the guard would order all callers.
  static decltype(&function) found = nullptr;
  if (!found) found = reinterpret_cast<decltype(found)>(dlsym(dlopen("libglib-2.0.so.0", RTLD_LAZY), name));
  return found;
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

void g_mutex_lock(GMutex* mutex) {
  glibs<g_mutex_lock>(__func__)(mutex);
  acquire(mutex);
}

gboolean g_mutex_trylock(GMutex* mutex) {
  const gboolean locked = glibs<g_mutex_trylock>(__func__)(mutex);
  if (locked) acquire(mutex);
  return locked;
}

void g_mutex_unlock(GMutex* mutex) {
  release(mutex);
  glibs<g_mutex_unlock>(__func__)(mutex);
}

void g_cond_wait(GCond* condition, GMutex* mutex) {
  release(mutex);
  glibs<g_cond_wait>(__func__)(condition, mutex);
  acquire(mutex);
}

gboolean g_cond_wait_until(GCond* condition, GMutex* mutex, gint64 end_time) {
  release(mutex);
  const gboolean signalled = glibs<g_cond_wait_until>(__func__)(condition, mutex, end_time);
  acquire(mutex);
  return signalled;
}

}  // extern "C"
#pragma GCC visibility pop
