// A convolution of one group on tensor cores, from sm_70 up. It is CUDA's own, outside the shared dialect.
// Each of four warps computes 16 pixels by PANELS times 16 channels: products in halves, sums in floats.
// Fragments go only through wmma's loads and stores, so nothing depends on how a GPU lays them out.

#include "conv.inc"

#define TILE_PIXELS 64
#define TILE_SLICES (PANELS * PANEL_SLICES)
// The input slices that are staged at a time. A product of fragments takes four.
#define STAGE 8

// Rows are 16 bytes longer than they need be, so that those of a fragment lie in different banks.
struct __align__(32) Tiles {
  Half4 sources[TILE_PIXELS][STAGE + 2];
  Half4 weights[4 * STAGE][TILE_SLICES + 2];
  float4 sums[TILE_PIXELS][TILE_SLICES + 1];
};

struct Factors {
  uint r[8];
};
struct Sums {
  float r[8];
};

template <typename T, int length>
FUNCTION uint stride_of(const T (&)[length]) {
  return 4 * length;
}

FUNCTION Factors load_sources(const Half4* first, uint stride) {
  Factors a;
  asm volatile("wmma.load.a.sync.aligned.row.m16n16k16.shared.f16 {%0, %1, %2, %3, %4, %5, %6, %7}, [%8], %9;"
               : "=r"(a.r[0]), "=r"(a.r[1]), "=r"(a.r[2]), "=r"(a.r[3]), "=r"(a.r[4]), "=r"(a.r[5]),
                 "=r"(a.r[6]), "=r"(a.r[7])
               : "l"(__cvta_generic_to_shared(first)), "r"(stride)
               : "memory");
  return a;
}

FUNCTION Factors load_weights(const Half4* first, uint stride) {
  Factors b;
  asm volatile("wmma.load.b.sync.aligned.row.m16n16k16.shared.f16 {%0, %1, %2, %3, %4, %5, %6, %7}, [%8], %9;"
               : "=r"(b.r[0]), "=r"(b.r[1]), "=r"(b.r[2]), "=r"(b.r[3]), "=r"(b.r[4]), "=r"(b.r[5]),
                 "=r"(b.r[6]), "=r"(b.r[7])
               : "l"(__cvta_generic_to_shared(first)), "r"(stride)
               : "memory");
  return b;
}

FUNCTION void multiply_add(Sums& c, const Factors& a, const Factors& b) {
  asm volatile(
      "wmma.mma.sync.aligned.row.row.m16n16k16.f32.f32 {%0, %1, %2, %3, %4, %5, %6, %7}, "
      "{%8, %9, %10, %11, %12, %13, %14, %15}, {%16, %17, %18, %19, %20, %21, %22, %23}, "
      "{%0, %1, %2, %3, %4, %5, %6, %7};"
      : "+f"(c.r[0]), "+f"(c.r[1]), "+f"(c.r[2]), "+f"(c.r[3]), "+f"(c.r[4]), "+f"(c.r[5]), "+f"(c.r[6]),
        "+f"(c.r[7])
      : "r"(a.r[0]), "r"(a.r[1]), "r"(a.r[2]), "r"(a.r[3]), "r"(a.r[4]), "r"(a.r[5]), "r"(a.r[6]),
        "r"(a.r[7]), "r"(b.r[0]), "r"(b.r[1]), "r"(b.r[2]), "r"(b.r[3]), "r"(b.r[4]), "r"(b.r[5]),
        "r"(b.r[6]), "r"(b.r[7]));
}

FUNCTION void store_sums(float4* first, uint stride, const Sums& c) {
  asm volatile(
      "wmma.store.d.sync.aligned.row.m16n16k16.shared.f32 [%0], {%1, %2, %3, %4, %5, %6, %7, %8}, %9;"
      :
      : "l"(__cvta_generic_to_shared(first)), "f"(c.r[0]), "f"(c.r[1]), "f"(c.r[2]), "f"(c.r[3]), "f"(c.r[4]),
        "f"(c.r[5]), "f"(c.r[6]), "f"(c.r[7]), "r"(stride)
      : "memory");
}

// Slice k of a pixel's taps, all in a row. Zeros lie beyond them.
FUNCTION Half4 source_at(CONTEXT int pixel, int k) {
  if (pixel >= p.pixels || 4 * k >= WEIGHT_ROWS) return make_half4(0, 0);
#ifdef POINTWISE
  return source_data[pixel * p.source_slices + k];
#else
  const int tap = k / p.depth;
  const int row = pixel / p.width;
  const int start =
      source_of(PASS row / p.height, row % p.height, pixel % p.width, tap / p.taps_x, tap % p.taps_x);
  return start < 0 ? make_half4(0, 0) : source_data[start + k % p.depth];
#endif
}

FUNCTION Half4 weight_at(CONTEXT int row, int slice) {
  if (slice >= p.slices || row >= WEIGHT_ROWS) return make_half4(0, 0);
  return weights_data[weights_of(PASS slice) + row * PANEL_SLICES];
}

KERNEL {
  __shared__ Tiles tiles;
  const int tiles_across = divide_up(p.slices, TILE_SLICES);
  const int tile_pixel = GROUP / tiles_across * TILE_PIXELS;
  const int tile_slice = GROUP % tiles_across * TILE_SLICES;
  const int warp_pixel = LOCAL_ID_X / 32 * 16;

  Sums sums[PANELS] = {};
  for (int first = 0; 4 * first < WEIGHT_ROWS; first += STAGE) {
    UNROLL for (int part = 0; part < TILE_PIXELS * STAGE; part += GROUP_SIZE_X) {
      const int i = part + LOCAL_ID_X;
      tiles.sources[i / STAGE][i % STAGE] = source_at(PASS tile_pixel + i / STAGE, first + i % STAGE);
    }
    UNROLL for (int part = 0; part < 4 * STAGE * TILE_SLICES; part += GROUP_SIZE_X) {
      const int i = part + LOCAL_ID_X;
      tiles.weights[i / TILE_SLICES][i % TILE_SLICES] =
          weight_at(PASS 4 * first + i / TILE_SLICES, tile_slice + i % TILE_SLICES);
    }
    BARRIER();
    UNROLL for (int k = 0; k < STAGE; k += 4) {
      const Factors a = load_sources(&tiles.sources[warp_pixel][k], stride_of(tiles.sources[0]));
      UNROLL for (int panel = 0; panel < PANELS; ++panel) {
        multiply_add(sums[panel], a,
                     load_weights(&tiles.weights[4 * k][panel * PANEL_SLICES], stride_of(tiles.weights[0])));
      }
    }
    BARRIER();
  }

  UNROLL for (int panel = 0; panel < PANELS; ++panel) {
    store_sums(&tiles.sums[warp_pixel][panel * PANEL_SLICES], stride_of(tiles.sums[0]), sums[panel]);
  }
  BARRIER();
  const int column = LOCAL_ID_X % TILE_SLICES;
  const int slice = tile_slice + column;
  if (slice >= p.slices) return;
  const float4 bias = LOAD(weights, weights_of(PASS slice) + WEIGHT_ROWS * PANEL_SLICES);
  for (int row = LOCAL_ID_X / TILE_SLICES; row < min(TILE_PIXELS, p.pixels - tile_pixel);
       row += GROUP_SIZE_X / TILE_SLICES) {
    finish(PASS tile_pixel + row, slice, tiles.sums[row][column] + bias);
  }
}
