#include "gst-plugins/links/payload.h"

namespace sinew::gst {

using Owner = std::shared_ptr<void>;

// GBytes serves as a ready-made, reference-counted box with a destructor.
GstStructure* wrap_payload(const char* name, std::shared_ptr<void> content) {
  auto* owner = new Owner(std::move(content));
  g_autoptr(GBytes) box = g_bytes_new_with_free_func(
      owner, sizeof(Owner), [](gpointer held) { delete static_cast<Owner*>(held); }, owner);
  return gst_structure_new(name, "payload", G_TYPE_BYTES, box, nullptr);
}

void* unwrap_payload(const GstStructure* structure, const char* name) {
  if (!structure || !gst_structure_has_name(structure, name)) return nullptr;
  if (!gst_structure_has_field_typed(structure, "payload", G_TYPE_BYTES)) return nullptr;
  auto* box = static_cast<GBytes*>(g_value_get_boxed(gst_structure_get_value(structure, "payload")));
  return static_cast<const Owner*>(g_bytes_get_data(box, nullptr))->get();
}

}  // namespace sinew::gst
