#pragma once

#include <gst/gst.h>

#include <utility>

// Carries a C++ object through a GstStructure, for our own events and messages. T::kName names both.

namespace sinew::gst {

/// GBytes serves as a ready-made, reference-counted box with a destructor.
template <typename T>
GstStructure* wrap_payload(T content) {
  auto* held = new T(std::move(content));
  g_autoptr(GBytes) box = g_bytes_new_with_free_func(
      held, sizeof(T), [](gpointer old) { delete static_cast<T*>(old); }, held);
  return gst_structure_new(T::kName, "payload", G_TYPE_BYTES, box, nullptr);
}

/// Null if the structure is null or holds something else.
template <typename T>
const T* unwrap_payload(const GstStructure* structure) {
  if (!structure || !gst_structure_has_name(structure, T::kName) ||
      !gst_structure_has_field_typed(structure, "payload", G_TYPE_BYTES))
    return nullptr;
  auto* box = static_cast<GBytes*>(g_value_get_boxed(gst_structure_get_value(structure, "payload")));
  return static_cast<const T*>(g_bytes_get_data(box, nullptr));
}

}  // namespace sinew::gst
