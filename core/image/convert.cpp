#include "core/image/convert.h"

#include <cstring>
#include <vector>

#include "core/image/convert_reference.h"
#include "core/image/kernels.h"

namespace sinew {

namespace kernels = image_kernels;

namespace {

template <typename T>
T* at_least(std::vector<T>& buffer, size_t size) {
  if (buffer.size() < size) buffer.resize(size);
  return buffer.data();
}

/// The same map, for a tensor with rows and columns swapped.
Affine transposed(const Affine& map) { return {map.xy, map.xx, map.x0, map.yy, map.yx, map.y0}; }

/// What stays the same throughout one call.
struct Job {
  Grids grids;
  PixelBox picture;
  kernels::Finish finish;
  DType dtype;
  Size size;

  size_t pixel_bytes() const { return finish.channels * size_of(dtype); }
};

}  // namespace

/// A line of the tensor at a time passes through these buffers, which stay in the first-level cache.
struct Converter::State {
  const float* tones_for(Transfer transfer);
  void reserve(Size tensor, Size image);
  void convert_item(const Job& job, const Affine& map, const std::optional<PixelBox>& part, std::byte* out);
  void sample(const Job& job, const Line& line, Point to_next_line, Point footprint);
  void fill(const kernels::Finish& finish, Interval pixels);
  const std::byte* typed_numbers(const Job& job, int pixels);

  std::vector<float> sample_buffer;
  kernels::Channels samples{};
  std::vector<float> row_sums;
  std::vector<float> numbers;
  std::vector<std::byte> narrowed;
  std::vector<float> tones;
  Transfer toned_transfer = Transfer::Standard;
};

const float* Converter::State::tones_for(Transfer transfer) {
  if (transfer == Transfer::Standard) return nullptr;
  if (transfer != toned_transfer) {
    tones.resize(kernels::kToneSteps);
    for (int i = 0; i < kernels::kToneSteps; ++i) {
      tones[i] = tone_map(transfer, static_cast<float>(i) * 255 / (kernels::kToneSteps - 1));
    }
    toned_transfer = transfer;
  }
  return tones.data();
}

void Converter::State::reserve(Size tensor, Size image) {
  const size_t pixels = std::max(tensor.width, tensor.height) + kernels::kPadding;
  float* const first = at_least(sample_buffer, samples.size() * pixels);
  for (size_t channel = 0; channel < samples.size(); ++channel) samples[channel] = first + channel * pixels;
  at_least(row_sums, 2 * kLargestCell * (image.width + kernels::kPadding));
  at_least(numbers, 3 * pixels);
  at_least(narrowed, 3 * pixels * sizeof(int32_t));
}

void Converter::State::convert_item(const Job& job, const Affine& map, const std::optional<PixelBox>& part,
                                    std::byte* out) {
  const Sampling& sampling = job.finish.sampling;
  // Averaging is much faster along the frame's rows, which are the tensor's columns for sideways video.
  const bool by_columns = sampling.filter == Filter::Area && map.xx == 0 && map.yy == 0;
  const Size lines = by_columns ? Size{job.size.height, job.size.width} : job.size;
  const bool usable = is_usable(map);
  const Point footprint = area_footprint(map, job.picture, job.size);
  const size_t pixel_bytes = job.pixel_bytes();
  const size_t row_bytes = pixel_bytes * job.size.width;

  for (int index = 0; index < lines.height; ++index) {
    const Line line = Line::along_row(by_columns ? transposed(map) : map, index, lines.width);
    Interval shown;
    if (usable) shown = part ? line.inside(*part) : Interval{0, line.count};
    if (!shown.empty()) {
      sample(job, line.part(shown), {map.xy, map.yy}, footprint);
      kernels::finish_pixels(job.finish, samples, shown.size(), &numbers[shown.begin * job.finish.channels]);
    }
    fill(job.finish, {0, shown.begin});
    fill(job.finish, {shown.end, line.count});

    const std::byte* const pixels = typed_numbers(job, line.count);
    if (by_columns) {
      for (int row = 0; row < line.count; ++row) {
        std::memcpy(out + row * row_bytes + index * pixel_bytes, pixels + row * pixel_bytes, pixel_bytes);
      }
    } else {
      std::memcpy(out + index * row_bytes, pixels, row_bytes);
    }
  }
}

void Converter::State::sample(const Job& job, const Line& line, Point to_next_line, Point footprint) {
  for (const Grid& grid : job.grids) {
    switch (job.finish.sampling.filter) {
      case Filter::Bilinear:
        kernels::sample_bilinear(grid, line, to_next_line, samples);
        break;
      case Filter::Area:
        kernels::sample_area(grid, line, footprint, row_sums.data(), samples);
        break;
      case Filter::Nearest:
        kernels::sample_nearest(grid, line, samples);
        break;
    }
  }
}

void Converter::State::fill(const kernels::Finish& finish, Interval pixels) {
  const Sampling& sampling = finish.sampling;
  const int channels = finish.channels;
  for (int c = 0; c < channels; ++c) {
    const float number = (sampling.fill_level - sampling.mean[c]) / sampling.std[c];
    for (int pixel = pixels.begin; pixel < pixels.end; ++pixel) numbers[pixel * channels + c] = number;
  }
}

const std::byte* Converter::State::typed_numbers(const Job& job, int pixels) {
  if (job.dtype == DType::Float32) return reinterpret_cast<const std::byte*>(numbers.data());
  kernels::narrow(numbers.data(), pixels * job.finish.channels, job.dtype, narrowed.data());
  return narrowed.data();
}

Converter::Converter() : state_(std::make_unique<State>()) {}
Converter::~Converter() = default;

void Converter::convert(const Image& image, const Rect& visible, std::span<const Affine> tensor_to_stored,
                        const Sampling& sampling, const Tensor& tensor, std::span<const Rect> windows) {
  check_conversion(tensor_to_stored.size(), sampling, tensor.type());
  if (!tensor.on_host()) fail("the CPU cannot convert a picture into a tensor on a device");
  const PixelBox picture = pixels_under(visible, image.size);
  if (picture.empty() || !std::ranges::all_of(Grids(image, picture), kernels::can_sample)) {
    convert_reference(image, visible, tensor_to_stored, sampling, tensor, windows);
    return;
  }

  const Shape& shape = tensor.shape();
  const Job job{.grids = Grids(image, picture),
                .picture = picture,
                .finish = {.to_rgb = samples_to_rgb(image.format, image.colorimetry),
                           .two_greens = image.format.model == ColorModel::Bayer,
                           .tones = state_->tones_for(image.colorimetry.transfer),
                           .channels = static_cast<int>(shape[3]),
                           .sampling = sampling},
                .dtype = tensor.dtype(),
                .size = {static_cast<int>(shape[2]), static_cast<int>(shape[1])}};
  state_->reserve(job.size, image.size);
  std::byte* out = tensor.data();
  for (size_t item = 0; item < tensor_to_stored.size(); ++item) {
    state_->convert_item(job, tensor_to_stored[item], shown_pixels(picture, sampling.border, windows, item),
                         out);
    out += job.pixel_bytes() * shape[1] * shape[2];
  }
}

}  // namespace sinew
