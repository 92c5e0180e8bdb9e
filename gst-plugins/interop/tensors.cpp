#include "gst-plugins/interop/tensors.h"

#include <utility>

#include "gst-plugins/interop/analytics.h"

namespace sinew::gst {

#ifdef SINEW_HAVE_TENSOR_META
namespace {

GstTensorDataType data_type_of(DType dtype) {
  // clang-format off
  switch (dtype) {
    case DType::Float32: return GST_TENSOR_DATA_TYPE_FLOAT32;
    case DType::Float16: return GST_TENSOR_DATA_TYPE_FLOAT16;
    case DType::Float64: return GST_TENSOR_DATA_TYPE_FLOAT64;
    case DType::Int8: return GST_TENSOR_DATA_TYPE_INT8;
    case DType::Int16: return GST_TENSOR_DATA_TYPE_INT16;
    case DType::UInt16: return GST_TENSOR_DATA_TYPE_UINT16;
    case DType::Int32: return GST_TENSOR_DATA_TYPE_INT32;
    case DType::UInt32: return GST_TENSOR_DATA_TYPE_UINT32;
    case DType::Int64: return GST_TENSOR_DATA_TYPE_INT64;
    case DType::UInt64: return GST_TENSOR_DATA_TYPE_UINT64;
    case DType::UInt8:
    case DType::Bool: break;  // 1.26 has no type for it
  }
  // clang-format on
  return GST_TENSOR_DATA_TYPE_UINT8;
}

GQuark id_of(const std::string& name, const std::map<std::string, std::string>& tensor_of_id) {
  for (const auto& [id, tensor] : tensor_of_id) {
    if (tensor == name) return g_quark_from_string(id.c_str());
  }
  return g_quark_from_string(name.c_str());
}

GstTensor* share(GQuark id, const Tensor& tensor) {
  std::vector<gsize> sides(tensor.shape().begin(), tensor.shape().end());
  if (sides.empty()) sides = {1};  // GStreamer has no scalars
  GstBuffer* data = gst_buffer_new_wrapped_full(GST_MEMORY_FLAG_READONLY, tensor.data(), tensor.bytes(), 0,
                                                tensor.bytes(), new Tensor(tensor),
                                                [](gpointer held) { delete static_cast<Tensor*>(held); });
  return gst_tensor_new_simple(id, data_type_of(tensor.dtype()), data, GST_TENSOR_DIM_ORDER_ROW_MAJOR,
                               sides.size(), sides.data());
}

}  // namespace

void attach_standard_tensors(GstBuffer* frame, const Inference& inference,
                             const std::map<std::string, std::string>& tensor_of_id) {
  g_autofree GstTensor** tensors = g_new(GstTensor*, inference.outputs.size());
  guint count = 0;
  for (const auto& [name, tensor] : inference.outputs) {
    // To GStreamer a side of zero is one of unknown length.
    if (tensor.on_host() && tensor.count() > 0) tensors[count++] = share(id_of(name, tensor_of_id), tensor);
  }
  if (count > 0)
    gst_tensor_meta_set(gst_buffer_add_tensor_meta(frame), count, std::exchange(tensors, nullptr));
}
#else
void attach_standard_tensors(GstBuffer*, const Inference&, const std::map<std::string, std::string>&) {}
#endif

}  // namespace sinew::gst
