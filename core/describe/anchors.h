#pragma once

#include <cstdint>

#include "core/image/geometry.h"

namespace sinew {

/// The strides of a YOLO model's grids. Most models have only the first three.
inline constexpr int kYoloStrides[] = {8, 16, 32, 64};

inline int cells_along(int pixels, int stride) { return (pixels + stride - 1) / stride; }

/// How many of a YOLO table's rows belong to each cell of its grids: 3 in YOLOv5 and v7, and 1 in YOLOX and
/// the later ones. Zero for a table of another length, such as one that suppression has left.
inline int rows_per_cell(int64_t rows, Size input) {
  int64_t cells = 0;
  for (const int stride : kYoloStrides) {
    cells += int64_t{cells_along(input.width, stride)} * cells_along(input.height, stride);
    if (stride >= 32 && (rows == cells || rows == 3 * cells)) return static_cast<int>(rows / cells);
  }
  return 0;
}

}  // namespace sinew
