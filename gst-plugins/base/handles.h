#pragma once

#include <gst/gst.h>

#include <memory>

namespace sinew::gst {

struct MiniObjectUnref {
  void operator()(void* object) const { gst_mini_object_unref(GST_MINI_OBJECT_CAST(object)); }
};
struct ObjectUnref {
  void operator()(void* object) const { gst_object_unref(object); }
};

using Buffer = std::unique_ptr<GstBuffer, MiniObjectUnref>;
using Caps = std::unique_ptr<GstCaps, MiniObjectUnref>;
using Event = std::unique_ptr<GstEvent, MiniObjectUnref>;
using Message = std::unique_ptr<GstMessage, MiniObjectUnref>;
using Query = std::unique_ptr<GstQuery, MiniObjectUnref>;
template <typename T>
using Object = std::unique_ptr<T, ObjectUnref>;

}  // namespace sinew::gst
