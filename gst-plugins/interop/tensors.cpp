#include "gst-plugins/interop/tensors.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "gst-plugins/interop/analytics.h"

namespace sinew::gst {

GstMemory* wrap_tensor(const Tensor& tensor) {
  return gst_memory_new_wrapped(GST_MEMORY_FLAG_READONLY, tensor.data(), tensor.bytes(), 0, tensor.bytes(),
                                new Tensor(tensor), [](gpointer held) { delete static_cast<Tensor*>(held); });
}

Tensor read_tensor(GstBuffer* buffer, size_t offset, size_t bytes, DType dtype,
                   const std::vector<int64_t>& sides, const std::string& name) {
  // A product of doubles cannot wrap round, whatever the sender has claimed.
  auto needed = static_cast<double>(size_of(dtype));
  for (const int64_t side : sides) needed *= side < 0 ? INFINITY : static_cast<double>(side);
  if (needed != static_cast<double>(bytes) || std::ssize(sides) > Shape::kMaxRank) {
    fail(ErrorKind::Frame, "tensor '", name, "' is said to be ", dtype, " [", join(sides), "], and has ",
         bytes, " bytes");
  }
  Tensor tensor(TensorType{dtype, Shape(sides)});
  if (bytes > 0) gst_buffer_extract(buffer, offset, tensor.data(), bytes);
  return tensor;
}

#ifdef SINEW_HAVE_TENSOR_META
namespace {

struct DataType {
  DType ours;
  GstTensorDataType theirs;
};

constexpr std::array<DataType, 12> kDataTypes{{{DType::Float32, GST_TENSOR_DATA_TYPE_FLOAT32},
                                               {DType::Float16, GST_TENSOR_DATA_TYPE_FLOAT16},
                                               {DType::Float64, GST_TENSOR_DATA_TYPE_FLOAT64},
                                               {DType::Int8, GST_TENSOR_DATA_TYPE_INT8},
                                               {DType::UInt8, GST_TENSOR_DATA_TYPE_UINT8},
                                               {DType::Int16, GST_TENSOR_DATA_TYPE_INT16},
                                               {DType::UInt16, GST_TENSOR_DATA_TYPE_UINT16},
                                               {DType::Int32, GST_TENSOR_DATA_TYPE_INT32},
                                               {DType::UInt32, GST_TENSOR_DATA_TYPE_UINT32},
                                               {DType::Int64, GST_TENSOR_DATA_TYPE_INT64},
                                               {DType::UInt64, GST_TENSOR_DATA_TYPE_UINT64},
                                               // GStreamer 1.26 has no type for it.
                                               {DType::Bool, GST_TENSOR_DATA_TYPE_UINT8}}};

GstTensor* share(const TensorLabel& label, const Tensor& tensor) {
  std::vector<gsize> sides(tensor.shape().begin(), tensor.shape().end());
  if (sides.empty()) sides = {1};  // GStreamer has no scalars
  GstBuffer* data = gst_buffer_new();
  gst_buffer_append_memory(data, wrap_tensor(tensor));
  return gst_tensor_new_simple(
      g_quark_from_string(label.id.c_str()),
      std::ranges::find(kDataTypes, tensor.dtype(), &DataType::ours)->theirs, data,
      label.is_column_major ? GST_TENSOR_DIM_ORDER_COL_MAJOR : GST_TENSOR_DIM_ORDER_ROW_MAJOR, sides.size(),
      sides.data());
}

Tensor copy_of(const GstTensor& given) {
  const char* id = g_quark_to_string(given.id);
  const auto data_type = std::ranges::find(kDataTypes, given.data_type, &DataType::theirs);
  if (data_type == kDataTypes.end())
    fail(ErrorKind::Frame, "tensor '", id, "' has elements that Sinew cannot read");
  const std::vector<int64_t> sides(given.dims, given.dims + given.num_dims);
  return read_tensor(given.data, 0, given.data ? gst_buffer_get_size(given.data) : 0, data_type->ours, sides,
                     id);
}

}  // namespace

void attach_standard_tensors(GstBuffer* frame, const Inference& inference, const TensorLabels& labels) {
  g_autofree GstTensor** tensors = g_new(GstTensor*, inference.outputs.size());
  guint count = 0;
  for (const auto& [name, tensor] : inference.outputs) {
    // To GStreamer a side of zero is one of unknown length.
    if (tensor.on_host() && tensor.count() > 0)
      tensors[count++] = share(labels.contains(name) ? labels.at(name) : TensorLabel{name}, tensor);
  }
  if (count > 0)
    gst_tensor_meta_set(gst_buffer_add_tensor_meta(frame), count, std::exchange(tensors, nullptr));
}

bool has_standard_tensors(GstBuffer* frame) { return gst_buffer_get_tensor_meta(frame); }

Tensor read_standard_tensor(GstBuffer* frame, const std::string& id) {
  const GstTensor* newest = nullptr;
  gpointer cursor = nullptr;
  while (GstMeta* each = gst_buffer_iterate_meta_filtered(frame, &cursor, GST_TENSOR_META_API_TYPE)) {
    auto* meta = reinterpret_cast<GstTensorMeta*>(each);
    if (const gint index = gst_tensor_meta_get_index_from_id(meta, g_quark_from_string(id.c_str()));
        index >= 0)
      newest = gst_tensor_meta_get(meta, index);
  }
  return newest ? copy_of(*newest) : Tensor();
}
#else
void attach_standard_tensors(GstBuffer*, const Inference&, const TensorLabels&) {}
bool has_standard_tensors(GstBuffer*) { return false; }
Tensor read_standard_tensor(GstBuffer*, const std::string&) { return {}; }
#endif

}  // namespace sinew::gst
