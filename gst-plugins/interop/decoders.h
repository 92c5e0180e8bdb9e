#pragma once

#include "core/stream/stage_plan.h"
#include "gst-plugins/base/handles.h"
#include "gst-plugins/interop/tensors.h"

// GStreamer's tensor decoders, from 1.28. Each names the tensors that it needs in a `tensors` field of its
// caps.

namespace sinew::gst {

bool asks_for_tensors(const GstCaps* caps);
Caps without_tensors(const GstCaps* caps);

struct DecoderAgreement {
  /// The frames' caps, with the tensors that will ride on them.
  Caps caps;
  TensorLabels labels;
};

/// Meets the first of the decoders' alternatives that the model can. Throws if there is none.
DecoderAgreement agree_with_decoders(const GstCaps* frames, const GstCaps* asked, const LoadedModel& model);

}  // namespace sinew::gst
