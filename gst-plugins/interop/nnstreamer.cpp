#include "gst-plugins/interop/nnstreamer.h"

#include <algorithm>
#include <utility>

#include "gst-plugins/interop/tensors.h"

namespace sinew::gst {
namespace {

/// A buffer has no room for more memories. NNStreamer packs any others in a format of its own.
constexpr size_t kMaxTensors = 16;

std::vector<std::string> split(const char* text, const char* separators) {
  g_auto(GStrv) pieces = g_strsplit_set(text ? text : "", separators, -1);
  std::vector<std::string> result;
  for (char** piece = pieces; *piece; ++piece) result.emplace_back(g_strstrip(*piece));
  return result;
}

/// NNStreamer pads the outer sides with ones or zeros, or leaves them out. This gives the model's rank, if it
/// can.
std::vector<int64_t> sides_in(const std::string& dimension, int rank) {
  std::vector<int64_t> sides;
  for (const std::string& side : split(dimension.c_str(), ":"))
    sides.push_back(g_ascii_strtoll(side.c_str(), nullptr, 10));
  while (!sides.empty() && (sides.back() == 0 || (sides.back() == 1 && std::ssize(sides) > rank)))
    sides.pop_back();
  while (std::ssize(sides) < rank) sides.push_back(1);
  std::ranges::reverse(sides);
  return sides;
}

std::string dimension_of(const Shape& shape) {
  std::vector<int64_t> sides(shape.begin(), shape.end());
  std::ranges::reverse(sides);
  return sides.empty() ? "1" : join(sides, ":");
}

std::string type_name(DType dtype) { return concat(dtype == DType::Bool ? DType::UInt8 : dtype); }

Caps caps_for(const std::vector<NamedTensor>& tensors, int rate_numerator, int rate_denominator) {
  if (tensors.size() > kMaxTensors) {
    fail(ErrorKind::Settings, "the model gives ", tensors.size(), " tensors, and other/tensors takes ",
         kMaxTensors, "; choose some with outputs");
  }
  std::vector<std::string> dimensions;
  std::vector<std::string> types;
  for (const auto& [name, tensor] : tensors) {
    dimensions.push_back(dimension_of(tensor.shape()));
    types.push_back(type_name(tensor.dtype()));
  }
  Caps caps(gst_caps_from_string(kTensorStreamCaps));
  gst_caps_set_simple(caps.get(), "num_tensors", G_TYPE_INT, static_cast<int>(tensors.size()), "dimensions",
                      G_TYPE_STRING, join(dimensions, ",").c_str(), "types", G_TYPE_STRING,
                      join(types, ",").c_str(), "framerate", GST_TYPE_FRACTION, rate_numerator,
                      rate_denominator, nullptr);
  return caps;
}

}  // namespace

bool is_tensor_stream(const GstCaps* caps) {
  return gst_structure_has_name(gst_caps_get_structure(caps, 0), "other/tensors");
}

std::vector<Tensor> read_tensor_stream(GstBuffer* buffer, const GstCaps* caps, const Graph& model,
                                       const std::vector<std::string>& inputs) {
  const GstStructure* fields = gst_caps_get_structure(caps, 0);
  const auto dimensions = split(gst_structure_get_string(fields, "dimensions"), ",.");
  const auto types = split(gst_structure_get_string(fields, "types"), ",.");
  if (dimensions.size() != inputs.size() || types.size() != inputs.size()) {
    fail(ErrorKind::Frame, "the caps describe ", std::min(dimensions.size(), types.size()), " tensors, and ",
         model.path, " takes ", inputs.size(), ": ", join(inputs));
  }

  std::vector<Tensor> tensors;
  size_t offset = 0;
  for (size_t index = 0; index < inputs.size(); ++index) {
    const Value& input = model.values[model.find(inputs[index])];
    const DType dtype = input.quantization ? input.quantization->stored : input.type.dtype;
    const Shape& shape = input.type.shape;
    const std::vector<int64_t> sides = sides_in(dimensions[index], shape.rank());
    const auto agree = [](int64_t given, int64_t side) {
      return given > 0 && (side == kFreeSide || side == given);
    };
    if (types[index] != type_name(dtype) || !std::ranges::equal(sides, shape, agree)) {
      fail(ErrorKind::Frame, "a tensor is ", types[index], " ", dimensions[index], ", and input '",
           input.name, "' of ", model.path, " takes ", type_name(dtype), " ", dimension_of(shape),
           "; add a tensor_transform");
    }
    // The last takes all that is left, so that a buffer that is too long is refused as well.
    const size_t left = gst_buffer_get_size(buffer) - offset;
    auto bytes = static_cast<double>(size_of(dtype));
    for (const int64_t side : sides) bytes *= static_cast<double>(side);
    const bool takes_rest = index + 1 == inputs.size() || bytes > static_cast<double>(left);
    tensors.push_back(read_tensor(buffer, offset, takes_rest ? left : static_cast<size_t>(bytes), dtype,
                                  sides, input.name));
    offset += tensors.back().bytes();
  }
  return tensors;
}

bool TensorStreamWriter::send_event(Event event) {
  if (event->type == GST_EVENT_CAPS) {
    GstCaps* caps = nullptr;
    gst_event_parse_caps(event.get(), &caps);
    gst_structure_get_fraction(gst_caps_get_structure(caps, 0), "framerate", &rate_numerator_,
                               &rate_denominator_);
    return true;
  }
  if (!caps_ && GST_EVENT_IS_STICKY(event.get()) && event->type > GST_EVENT_CAPS &&
      event->type != GST_EVENT_EOS) {
    std::erase_if(held_, [&](const Event& earlier) { return earlier->type == event->type; });
    held_.push_back(std::move(event));
    return true;
  }
  return (!caps_ && event->type == GST_EVENT_GAP) || gst_pad_push_event(src_pad_, event.release());
}

GstFlowReturn TensorStreamWriter::send(const std::vector<NamedTensor>& tensors, GstBuffer* origin) {
  const auto is_empty = [](const NamedTensor& each) { return each.tensor.count() == 0; };
  if (tensors.empty() || std::ranges::any_of(tensors, is_empty)) {
    if (GST_BUFFER_PTS_IS_VALID(origin)) send_event(Event(gst_event_new_gap(origin->pts, origin->duration)));
    return GST_FLOW_OK;
  }

  if (Caps caps = caps_for(tensors, rate_numerator_, rate_denominator_);
      !caps_ || !gst_caps_is_equal(caps.get(), caps_.get())) {
    if (!gst_pad_set_caps(src_pad_, caps.get())) {
      if (GST_PAD_IS_FLUSHING(src_pad_)) return GST_FLOW_FLUSHING;
      g_autofree char* text = gst_caps_to_string(caps.get());
      fail(ErrorKind::Pipeline, "the element after infer does not take ", text);
    }
    caps_ = std::move(caps);
    std::ranges::sort(held_, {}, [](const Event& event) { return event->type; });
    for (Event& event : std::exchange(held_, {})) gst_pad_push_event(src_pad_, event.release());
  }
  Buffer buffer(gst_buffer_new());
  gst_buffer_copy_into(buffer.get(), origin, GST_BUFFER_COPY_TIMESTAMPS, 0, -1);
  for (const auto& [name, tensor] : tensors) gst_buffer_append_memory(buffer.get(), wrap_tensor(tensor));
  return gst_pad_push(src_pad_, buffer.release());
}

}  // namespace sinew::gst
