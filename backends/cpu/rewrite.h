#pragma once

#include <string_view>
#include <vector>

#include "core/model/graph.h"
#include "core/runtime/window.h"

namespace sinew::cpu {

/// A Resize of height and width alone. Like Conv, it has an epilogue and may have a residual.
inline constexpr std::string_view kResizeImage = "ResizeImage";
/// `axis` is 'y' or 'x'.
std::vector<ResizeTap> taps_of(const Node& resize_image, char axis);

/// The two halves of a GatherND whose data comes from pointwise convolutions. GatherPixels(image, indices)
/// takes the pixels that the indices point into, the convolutions run on those alone, and
/// PickChannels(pixels, indices) takes the wanted channels of each.
inline constexpr std::string_view kGatherPixels = "GatherPixels";
inline constexpr std::string_view kPickChannels = "PickChannels";

/// The same computation with less work, in the operators above as well as the usual ones.
Graph rewrite_for_cpu(Graph graph);

}  // namespace sinew::cpu
