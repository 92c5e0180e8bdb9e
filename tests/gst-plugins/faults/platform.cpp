#include "tests/gst-plugins/faults/platform.h"

#include <gst/base/gstbasetransform.h>

namespace sinew::test {
namespace {

FrameStore* current_store = nullptr;

GstCaps* transform_caps(GstBaseTransform*, GstPadDirection direction, GstCaps* caps, GstCaps* filter) {
  gst::Caps other(gst_caps_copy(caps));
  const char* feature =
      direction == GST_PAD_SINK ? current_store->feature() : GST_CAPS_FEATURE_MEMORY_SYSTEM_MEMORY;
  gst_caps_set_features_simple(other.get(), gst_caps_features_new(feature, nullptr));
  return filter ? gst_caps_intersect_full(filter, other.get(), GST_CAPS_INTERSECT_FIRST) : other.release();
}

GstFlowReturn upload(GstBaseTransform* self, GstBuffer* frame, GstBuffer** result) {
  GstVideoInfo info;
  gst_video_info_from_caps(&info, gst::Caps(gst_pad_get_current_caps(self->sinkpad)).get());
  g_autoptr(GstAllocator) offered = nullptr;
  gst_base_transform_get_allocator(self, &offered, nullptr);
  *result = current_store->store(frame, info, offered).release();
  gst_buffer_copy_into(*result, frame, GST_BUFFER_COPY_TIMESTAMPS, 0, -1);
  if (const GstVideoCropMeta* crop = gst_buffer_get_video_crop_meta(frame)) {
    GstVideoCropMeta* copy = gst_buffer_add_video_crop_meta(*result);
    std::tie(copy->x, copy->y, copy->width, copy->height) =
        std::tie(crop->x, crop->y, crop->width, crop->height);
  }
  gst_buffer_add_parent_buffer_meta(*result, frame);
  return GST_FLOW_OK;
}

void init_upload_class(gpointer upload_class, gpointer) {
  GstElementClass* element = GST_ELEMENT_CLASS(upload_class);
  gst_element_class_set_static_metadata(element, "Upload", "Filter", "For tests", "The Sinew authors");
  static GstStaticPadTemplate pads[] = {
      GST_STATIC_PAD_TEMPLATE("sink", GST_PAD_SINK, GST_PAD_ALWAYS, GST_STATIC_CAPS("video/x-raw")),
      GST_STATIC_PAD_TEMPLATE("src", GST_PAD_SRC, GST_PAD_ALWAYS, GST_STATIC_CAPS("video/x-raw(ANY)"))};
  for (GstStaticPadTemplate& pad : pads) gst_element_class_add_static_pad_template(element, &pad);

  GstBaseTransformClass* transform = GST_BASE_TRANSFORM_CLASS(upload_class);
  transform->transform_caps = transform_caps;
  transform->decide_allocation = [](GstBaseTransform*, GstQuery*) -> gboolean { return true; };
  transform->prepare_output_buffer = upload;
  transform->transform = [](GstBaseTransform*, GstBuffer*, GstBuffer*) { return GST_FLOW_OK; };
}

}  // namespace

const std::vector<Platform>& platforms() {
  static const std::vector<Platform> all{{"cpu", "cpu"},
                                         {"vulkan_image", "vulkan", vulkan_image_store},
                                         {"vulkan_pool", "vulkan"},
                                         {"opencl_pool", "opencl"},
                                         {"cuda_pool", "cuda"},
                                         {"cuda_memory", "cuda", cuda_memory_store},
                                         {"cuda_nvmm", "cuda", nvmm_store}};
  return all;
}

void PlatformTest::SetUpTestSuite() {
  // The plugin offers NVMM only if it finds the module as it loads.
  g_setenv("SINEW_MODULE_PATH", SINEW_NVMM_MODULE_FOLDER, true);
  cuda_stand_in();
  init_gstreamer();
  static const GType type =
      g_type_register_static_simple(GST_TYPE_BASE_TRANSFORM, "SinewTestUpload", sizeof(GstBaseTransformClass),
                                    init_upload_class, sizeof(GstBaseTransform), nullptr, GTypeFlags{});
  gst_element_register(nullptr, "testupload", GST_RANK_NONE, type);
}

PlatformTest::PlatformTest() {
  // Frames that the CPU makes are then read in place.
  driver.pose_as("orin");
  open_store();
}

void PlatformTest::open_store() {
  store_.reset();
  store_ = platform_.open_store ? platform_.open_store() : std::make_unique<FrameStore>();
  current_store = store_.get();
}

}  // namespace sinew::test
