#pragma once

#include <gst/video/video.h>

#include <functional>

#include "core/base/error.h"
#include "core/image/geometry.h"
#include "gst-plugins/base/handles.h"

namespace sinew::gst {

/// Frames of our own, in any kind of memory that GStreamer has a pool for. It grows rather than blocks.
class FramePool {
 public:
  /// The frames are as `caps` say, but for their size. `adjust` may add to the pool's configuration.
  explicit FramePool(const GstCaps* caps, std::function<GstBufferPool*()> create = gst_video_buffer_pool_new,
                     std::function<void(GstStructure*)> adjust = nullptr)
      : caps_(gst_caps_copy(caps)), create_(std::move(create)), adjust_(std::move(adjust)) {}

  Buffer take(Size size) {
    if (!pool_ || size != size_) open(size);
    GstBuffer* frame = nullptr;
    if (gst_buffer_pool_acquire_buffer(pool_.get(), &frame, nullptr) != GST_FLOW_OK)
      fail(ErrorKind::Device, "cannot allocate a frame of ", size.width, "x", size.height);
    return Buffer(frame);
  }

 private:
  struct Closer {
    void operator()(GstBufferPool* pool) const {
      gst_buffer_pool_set_active(pool, false);
      gst_object_unref(pool);
    }
  };

  void open(Size size) {
    size_ = size;
    caps_.reset(gst_caps_make_writable(caps_.release()));
    gst_caps_set_simple(caps_.get(), "width", G_TYPE_INT, size.width, "height", G_TYPE_INT, size.height,
                        nullptr);
    pool_.reset(create_());
    GstVideoInfo info;
    if (!gst_video_info_from_caps(&info, caps_.get())) return;
    GstStructure* config = gst_buffer_pool_get_config(pool_.get());
    gst_buffer_pool_config_set_params(config, caps_.get(), info.size, 0, 0);
    gst_buffer_pool_config_add_option(config, GST_BUFFER_POOL_OPTION_VIDEO_META);
    if (adjust_) adjust_(config);
    if (gst_buffer_pool_set_config(pool_.get(), config)) gst_buffer_pool_set_active(pool_.get(), true);
  }

  Caps caps_;
  std::function<GstBufferPool*()> create_;
  std::function<void(GstStructure*)> adjust_;
  std::unique_ptr<GstBufferPool, Closer> pool_;
  Size size_;
};

}  // namespace sinew::gst
