#include "gst-plugins/interop/decoders.h"

#include <algorithm>
#include <set>

#include "gst-plugins/interop/analytics.h"

namespace sinew::gst {

bool asks_for_tensors(const GstCaps* caps) {
  return gst_caps_get_size(caps) > 0 &&
         gst_structure_has_field_typed(gst_caps_get_structure(caps, 0), "tensors", GST_TYPE_STRUCTURE);
}

Caps without_tensors(const GstCaps* caps) {
  Caps copy(gst_caps_copy(caps));
  for (guint i = 0; i < gst_caps_get_size(caps); ++i)
    gst_structure_remove_field(gst_caps_get_structure(copy.get(), i), "tensors");
  return copy;
}

#ifdef SINEW_HAVE_TENSOR_CAPS
namespace {

/// One tensor that a decoder needs.
struct WantedTensor {
  std::string group;
  std::string id;
  /// The shapes and types that it may have.
  const GstCaps* forms;
};

std::vector<WantedTensor> tensors_in(const GstStructure* alternative) {
  const GValue* field = gst_structure_get_value(alternative, "tensors");
  if (!field || !GST_VALUE_HOLDS_STRUCTURE(field)) return {};
  const GstStructure* groups = gst_value_get_structure(field);
  std::vector<WantedTensor> wanted;
  for (int index = 0; index < gst_structure_n_fields(groups); ++index) {
    const char* group = gst_structure_nth_field_name(groups, index);
    const GValue* list = gst_structure_get_value(groups, group);
    for (guint i = 0; GST_VALUE_HOLDS_UNIQUE_LIST(list) && i < gst_value_unique_list_get_size(list); ++i) {
      const GValue* item = gst_value_unique_list_get_value(list, i);
      const GstCaps* forms = GST_VALUE_HOLDS_CAPS(item) ? gst_value_get_caps(item) : nullptr;
      if (!forms || gst_caps_get_size(forms) == 0) continue;
      if (const char* id = gst_structure_get_string(gst_caps_get_structure(forms, 0), "tensor-id"))
        wanted.push_back({group, id, forms});
    }
  }
  return wanted;
}

/// Empty if the model has none. Where only one tensor is wanted and only one is given, no id is needed.
std::string tensor_with_id(const LoadedModel& model, const std::string& id, bool is_only_wish) {
  if (const auto named = model.tensor_of_id.find(id); named != model.tensor_of_id.end()) return named->second;
  if (std::ranges::count(model.graph->values, id, &Value::name) > 0) return id;
  const std::vector<std::string>& outputs = model.description->default_outputs;
  return is_only_wish && outputs.size() == 1 ? outputs.front() : "";
}

/// The form with the tensor's sides in it. To a decoder a side of 0 is one of any length.
Caps with_sides(const GstStructure* form, const Shape& shape) {
  Caps result(gst_caps_new_full(gst_structure_copy(form), nullptr));
  const GValue* allowed = gst_structure_get_value(form, "dims");
  // The model does not declare the shapes of inner tensors.
  if (shape.rank() == 0) return result;
  g_auto(GValue) dims = G_VALUE_INIT;
  gst_value_array_init(&dims, shape.rank());
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const bool is_listed = allowed && GST_VALUE_HOLDS_ARRAY(allowed) &&
                           axis < static_cast<int>(gst_value_array_get_size(allowed));
    const GValue* given = is_listed ? gst_value_array_get_value(allowed, axis) : nullptr;
    g_auto(GValue) side = G_VALUE_INIT;
    g_value_set_int(g_value_init(&side, G_TYPE_INT), static_cast<int>(std::max<int64_t>(shape[axis], 0)));
    const bool takes_any = given && G_VALUE_HOLDS_INT(given) && g_value_get_int(given) == 0;
    gst_value_array_append_value(&dims, given && (takes_any || shape[axis] == kFreeSide) ? given : &side);
  }
  gst_caps_set_value(result.get(), "dims", &dims);
  return result;
}

Caps describe_tensor(const Graph& model, const std::string& name, const WantedTensor& wanted) {
  const Value& value = model.values[model.find(name)];
  const DType dtype = value.quantization ? value.quantization->stored : value.type.dtype;
  for (guint i = 0; i < gst_caps_get_size(wanted.forms); ++i) {
    Caps ours = with_sides(gst_caps_get_structure(wanted.forms, i), value.type.shape);
    gst_caps_set_simple(ours.get(), "type", G_TYPE_STRING, concat(dtype).c_str(), nullptr);
    if (gst_caps_can_intersect(ours.get(), wanted.forms)) return Caps(gst_caps_fixate(ours.release()));
  }
  g_autofree char* forms = gst_caps_to_string(wanted.forms);
  fail(ErrorKind::Pipeline, model.path, ": tensor '", name, "' is ", TensorType{dtype, value.type.shape},
       ", and the decoder after infer takes ", forms);
}

void add_to_group(GstStructure* groups, const std::string& group, GstCaps* tensor) {
  g_auto(GValue) list = G_VALUE_INIT;
  g_value_init(&list, GST_TYPE_UNIQUE_LIST);
  if (const GValue* earlier = gst_structure_get_value(groups, group.c_str())) g_value_copy(earlier, &list);
  GValue item = G_VALUE_INIT;
  gst_value_set_caps(g_value_init(&item, GST_TYPE_CAPS), tensor);
  gst_value_unique_list_append_and_take_value(&list, &item);
  gst_structure_set_value(groups, group.c_str(), &list);
}

}  // namespace

DecoderAgreement agree_with_decoders(const GstCaps* frames, const GstCaps* asked, const LoadedModel& model) {
  std::vector<std::vector<WantedTensor>> alternatives;
  std::set<std::string> ids;
  for (guint i = 0; i < gst_caps_get_size(asked); ++i) {
    alternatives.push_back(tensors_in(gst_caps_get_structure(asked, i)));
    for (const WantedTensor& wanted : alternatives.back()) ids.insert(wanted.id);
  }
  const auto name_of = [&](const WantedTensor& wanted) {
    return tensor_with_id(model, wanted.id, ids.size() == 1);
  };

  for (const std::vector<WantedTensor>& alternative : alternatives) {
    if (alternative.empty() || std::ranges::count(alternative, "", name_of) > 0) continue;
    DecoderAgreement agreement{Caps(gst_caps_copy(frames))};
    g_autoptr(GstStructure) groups = gst_structure_new_empty("tensorgroups");
    for (const WantedTensor& wanted : alternative) {
      const Caps tensor = describe_tensor(*model.graph, name_of(wanted), wanted);
      const char* order = gst_structure_get_string(gst_caps_get_structure(tensor.get(), 0), "dims-order");
      agreement.labels[name_of(wanted)] = {wanted.id, g_strcmp0(order, "col-major") == 0};
      add_to_group(groups, wanted.group, tensor.get());
    }
    gst_caps_set_simple(agreement.caps.get(), "tensors", GST_TYPE_STRUCTURE, groups, nullptr);
    return agreement;
  }
  fail(ErrorKind::Pipeline, "the decoder after infer knows tensors by these ids: ", join(ids), ". Give ",
       model.path, "'s outputs theirs, with id= in a .modelinfo file");
}
#else
DecoderAgreement agree_with_decoders(const GstCaps*, const GstCaps*, const LoadedModel&) {
  fail(ErrorKind::Pipeline,
       "to feed a tensor decoder, build Sinew with the analytics library of GStreamer 1.28");
}
#endif

}  // namespace sinew::gst
