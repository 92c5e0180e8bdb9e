#include "core/pose/host_output.h"
#include "gst-plugins/api/boxes.h"
#include "gst-plugins/links/metas.h"

GType sinew_tensor_get_type() { return sinew::gst::box_type<SinewTensor>("SinewTensor"); }
void sinew_tensor_free(SinewTensor* tensor) { delete tensor; }

GList* sinew_tensors_from_buffer(GstBuffer* buffer, const char* name) {
  g_return_val_if_fail(GST_IS_BUFFER(buffer) && name, nullptr);
  GList* parts = nullptr;
  const auto metas = sinew::gst::find_all<sinew::gst::TensorMeta>(buffer);
  for (auto meta = metas.rbegin(); meta != metas.rend() && !parts; ++meta) {
    const sinew::Inference* inference = (*meta)->result.inference.get();
    const sinew::Tensor* tensor = inference ? sinew::host_output(*inference, name) : nullptr;
    if (!tensor) continue;
    const std::vector<sinew::Crop>& crops = inference->selection.crops;
    const sinew::Affine to_frame = (*meta)->to_frame * inference->frame.geometry.upright_to_stored();
    for (int64_t i = 0; i < std::ssize(crops); ++i) {
      parts = g_list_prepend(
          parts, new SinewTensor{tensor->part(i, std::ssize(crops)), to_frame * crops[i].tensor_to_upright});
    }
  }
  return g_list_reverse(parts);
}

const char* sinew_tensor_get_dtype(const SinewTensor* tensor) {
  g_return_val_if_fail(tensor, nullptr);
  return g_intern_string(sinew::concat(tensor->tensor.dtype()).c_str());
}

const gint64* sinew_tensor_get_shape(const SinewTensor* tensor, gsize* rank) {
  g_return_val_if_fail(tensor && rank, nullptr);
  *rank = tensor->tensor.shape().rank();
  return tensor->tensor.shape().begin();
}

gconstpointer sinew_tensor_get_data(const SinewTensor* tensor, gsize* size) {
  g_return_val_if_fail(tensor && size, nullptr);
  *size = tensor->tensor.bytes();
  return tensor->tensor.data();
}

void sinew_tensor_to_frame(const SinewTensor* tensor, float x, float y, float* frame_x, float* frame_y) {
  g_return_if_fail(tensor && frame_x && frame_y);
  const sinew::Point point = tensor->to_frame(sinew::Point{x, y});
  *frame_x = point.x;
  *frame_y = point.y;
}
