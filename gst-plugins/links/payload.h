#pragma once

#include <gst/gst.h>

#include <memory>

// Carries a C++ object through a GstStructure, for our own events and queries. T::kName names both.

namespace sinew::gst {

GstStructure* wrap_payload(const char* name, std::shared_ptr<void> content);
void* unwrap_payload(const GstStructure* structure, const char* name);

template <typename T>
GstStructure* wrap_payload(std::shared_ptr<T> content) {
  return wrap_payload(T::kName, std::move(content));
}

/// Null if the structure is null or holds something else.
template <typename T>
T* unwrap_payload(const GstStructure* structure) {
  return static_cast<T*>(unwrap_payload(structure, T::kName));
}

}  // namespace sinew::gst
