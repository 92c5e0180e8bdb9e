#pragma once

#include <gst/gst.h>

#include <map>
#include <string>
#include <vector>

#include "core/pose/inference.h"

// GstTensorMeta, which GStreamer has from 1.26. Before that nothing is written, and nothing is found.

namespace sinew::gst {

/// What GStreamer's decoders know a tensor by.
struct TensorLabel {
  std::string id;
  /// Only a label: GStreamer's elements store a tensor as its model does, whichever order they name.
  bool is_column_major = false;
};

/// By the tensors' names in the model.
using TensorLabels = std::map<std::string, TensorLabel>;

/// Shares the outputs that are on the host. A tensor without a label goes by its name.
void attach_standard_tensors(GstBuffer* frame, const Inference& inference, const TensorLabels& labels);

bool has_standard_tensors(GstBuffer* frame);
/// A copy of the newest tensor with this id, or a null one.
Tensor read_standard_tensor(GstBuffer* frame, const std::string& id);

/// Holds the tensor, which is on the host, and copies nothing.
GstMemory* wrap_tensor(const Tensor& tensor);
/// Copies a tensor out of a buffer. Throws, with its name, unless it takes exactly that many bytes.
Tensor read_tensor(GstBuffer* buffer, size_t offset, size_t bytes, DType dtype,
                   const std::vector<int64_t>& sides, const std::string& name);

}  // namespace sinew::gst
