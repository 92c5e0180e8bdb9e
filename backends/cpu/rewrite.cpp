#include "backends/cpu/rewrite.h"

#include "backends/cpu/rewrites/rules.h"

namespace sinew::cpu {

Graph rewrite_for_cpu(Graph graph) {
  for (const auto rule :
       {recognise_image_resize, convolve_before_enlarging, fuse_sum_into_resize, fuse_activation_into_resize,
        convolve_for_focus, dequantise_by_arithmetic, convolve_tap_by_tap, convolve_only_gathered_pixels}) {
    Editor editor(graph);
    for (const Node& node : graph.nodes) rule(editor, node);
    editor.commit();
  }
  return graph;
}

}  // namespace sinew::cpu
