#pragma once

#include "backends/gpu/device.h"
#include "core/stream/cascade.h"
#include "gst-plugins/element/element.h"

// The properties of `tensorconvert`, `infer` and `poseparse`, all of which `posedetect` has too, and what
// they mean in the terms of core/stream.

namespace sinew::gst {

Properties convert_properties();
extern const Property<std::string> kRoiType;
/// Throws if a value makes no sense.
InputSettings input_settings(const Element& element);
enum class Footage { Photos, Video };
/// Each of these is empty where the property says `auto`.
std::optional<Orientation> chosen_orientation(const Element& element);
std::optional<gpu::Memory> chosen_memory(const Element& element);
std::optional<Footage> chosen_footage(const Element& element);

/// `model` means something else to each element, so it is not among these.
Properties infer_properties();
extern const Property<Mode> kMode;
extern const Property<int> kStatsInterval;
Cascade::Settings cascade_settings(const Element& element, const Property<std::string>& model);
void store(Element& element, const Property<std::string>& model, const ModelSettings& settings);

Properties parse_properties();
extern const Property<bool> kStandardMetas;
extern const Property<bool> kPostMessages;
/// Adds the element's wish for poses, from the tracker with this number, to the needs of those after it.
Needs with_poses(Needs needs, const Element& element, int tracker);

}  // namespace sinew::gst
