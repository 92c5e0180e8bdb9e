#pragma once

#include <gst/gst.h>

#include <memory>

// Carries a C++ object through a GstStructure, for our own events and queries. T::kName names both.

namespace sinew::gst {

GstStructure* wrap_parcel(const char* name, std::shared_ptr<void> content);
void* unwrap_parcel(const GstStructure* structure, const char* name);

template <typename T>
GstStructure* wrap_parcel(std::shared_ptr<T> content) {
  return wrap_parcel(T::kName, std::move(content));
}

/// Null if the structure is null or holds something else.
template <typename T>
T* unwrap_parcel(const GstStructure* structure) {
  return static_cast<T*>(unwrap_parcel(structure, T::kName));
}

}  // namespace sinew::gst
