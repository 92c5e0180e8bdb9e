#include "gst-plugins/elements.h"

namespace sinew::gst {
namespace {

gboolean register_elements(GstPlugin* plugin) {
  GST_DEBUG_CATEGORY_INIT(sinew_debug, "sinew", 0, "Sinew's elements");
  for (const auto spec : {tensorconvert_spec, infer_spec, poseparse_spec, posedetect_spec, poseoverlay_spec,
                          poseevents_spec, posejson_spec, tensorjson_spec, tensorvideo_spec}) {
    if (!register_element(plugin, spec())) return false;
  }
  return true;
}

}  // namespace
}  // namespace sinew::gst

#define PACKAGE "sinew"
GST_PLUGIN_DEFINE(GST_VERSION_MAJOR, GST_VERSION_MINOR, sinew, "Pose estimation and neural-network inference",
                  sinew::gst::register_elements, SINEW_VERSION, "LGPL", "Sinew", "Unknown package origin")
