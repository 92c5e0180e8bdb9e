#include "backends/opencl/connection.h"

#include <algorithm>

namespace sinew::opencl {
namespace {

// From cl_qcom_priority_hint, which Khronos's headers lack.
constexpr cl_context_properties kQualcommPriority = 0x40C9;
constexpr cl_context_properties kQualcommLowPriority = 0x40CC;

// With their offsets, these fit in the 1024 bytes of arguments that every device takes.
constexpr int kBufferBindings = 16;

std::string extensions_of(cl_device_id device) {
  return concat(" ", query_text(clGetDeviceInfo, device, CL_DEVICE_EXTENSIONS), " ");
}

bool lists(const std::string& extensions, std::string_view name) {
  return extensions.find(concat(" ", name, " ")) != std::string::npos;
}

gpu::Limits limits_of(cl_device_id device) {
  std::vector<size_t> sides(
      std::max(3u, query<cl_uint>(clGetDeviceInfo, device, CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS)));
  clGetDeviceInfo(device, CL_DEVICE_MAX_WORK_ITEM_SIZES, sides.size() * sizeof(size_t), sides.data(),
                  nullptr);
  const auto threads = static_cast<int>(std::clamp<size_t>(
      std::min(sides[0], query<size_t>(clGetDeviceInfo, device, CL_DEVICE_MAX_WORK_GROUP_SIZE)), 1, 1024));
  const bool has_images = query<cl_bool>(clGetDeviceInfo, device, CL_DEVICE_IMAGE_SUPPORT);
  const auto alignment_bits = query<cl_uint>(clGetDeviceInfo, device, CL_DEVICE_MEM_BASE_ADDR_ALIGN);
  return {
      .group_size = threads,
      .group_count = UINT32_MAX / threads,
      .shared_bytes = static_cast<size_t>(query<cl_ulong>(clGetDeviceInfo, device, CL_DEVICE_LOCAL_MEM_SIZE)),
      .buffer_bindings = kBufferBindings,
      .binding_bytes = static_cast<size_t>(std::min<cl_ulong>(
          query<cl_ulong>(clGetDeviceInfo, device, CL_DEVICE_MAX_MEM_ALLOC_SIZE), UINT32_MAX)),
      .offset_alignment = std::max<size_t>(alignment_bits / 8, sizeof(cl_float16)),
      .texels = has_images ? query<size_t>(clGetDeviceInfo, device, CL_DEVICE_IMAGE_MAX_BUFFER_SIZE) : 0,
      .half_arithmetic = lists(extensions_of(device), "cl_khr_fp16"),
      .timestamps = true};
}

/// The drivers of phones and boards report the chip's own number, and not its maker's.
gpu::Vendor vendor_of(cl_device_id device, std::string_view name) {
  if (name.find("Adreno") != std::string_view::npos) return gpu::Vendor::Qualcomm;
  if (name.find("Mali") != std::string_view::npos) return gpu::Vendor::Arm;
  return gpu::vendor_with_id(query<cl_uint>(clGetDeviceInfo, device, CL_DEVICE_VENDOR_ID));
}

}  // namespace

gpu::Traits traits_of(cl_device_id device) {
  const auto text = [&](cl_device_info what) { return query_text(clGetDeviceInfo, device, what); };
  const std::string name = text(CL_DEVICE_NAME);
  const bool is_software =
      query<cl_device_type>(clGetDeviceInfo, device, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU;
  return {
      .backend = "opencl",
      .name = name,
      .driver = concat(text(CL_DEVICE_VERSION), " ", text(CL_DRIVER_VERSION)),
      .prelude = "prelude.cl",
      .is_software = is_software,
      .vendor = is_software ? gpu::Vendor::Software : vendor_of(device, name),
      .compute_units = static_cast<int>(query<cl_uint>(clGetDeviceInfo, device, CL_DEVICE_MAX_COMPUTE_UNITS)),
      .limits = limits_of(device)};
}

Connection::Connection(cl_device_id id, cl_command_queue shared_queue)
    : device(id), traits(traits_of(id)), extensions_(extensions_of(id)) {
  const std::string version = query_text(clGetDeviceInfo, device, CL_DEVICE_VERSION);
  if (version.starts_with("OpenCL 1.0") || version.starts_with("OpenCL 1.1"))
    refuse(concat("it has ", version, ", and Sinew needs 1.2"), "open it");
  if (shared_queue) {
    share(shared_queue);
  } else {
    open_own();
  }
  host_queue_ = make_queue(0);
  if (!reads_texels()) traits.limits.texels = 0;
}

bool Connection::has_extension(std::string_view name) const { return lists(extensions_, name); }

void Connection::open_own() {
  std::vector<cl_context_properties> properties{CL_CONTEXT_PLATFORM,
                                                reinterpret_cast<cl_context_properties>(platform())};
  if (has_extension("cl_qcom_priority_hint"))
    properties.insert(properties.end(), {kQualcommPriority, kQualcommLowPriority});
  properties.push_back(0);
  cl_int status = CL_SUCCESS;
  context_.reset(clCreateContext(properties.data(), 1, &device, nullptr, nullptr, &status));
  check(status, "open it");
  frames_queue_ = make_queue(CL_QUEUE_PROFILING_ENABLE);
  inference_queue_ = make_low_priority_queue();
  if (!inference_queue_) inference_queue_ = make_queue(CL_QUEUE_PROFILING_ENABLE);
}

void Connection::share(cl_command_queue queue) {
  const auto properties =
      query<cl_command_queue_properties>(clGetCommandQueueInfo, queue, CL_QUEUE_PROPERTIES);
  if (properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)
    refuse("it runs commands out of order", "share the queue");
  traits.limits.timestamps = (properties & CL_QUEUE_PROFILING_ENABLE) != 0;
  cl_context context = query<cl_context>(clGetCommandQueueInfo, queue, CL_QUEUE_CONTEXT);
  check(clRetainContext(context), "share the context");
  context_.reset(context);
  for (OwnedQueue* lane : {&frames_queue_, &inference_queue_}) {
    check(clRetainCommandQueue(queue), "share the queue");
    lane->reset(queue);
  }
}

OwnedQueue Connection::make_queue(cl_command_queue_properties properties) const {
  cl_int status = CL_SUCCESS;
  OwnedQueue queue(clCreateCommandQueue(context(), device, properties, &status));
  check(status, "make a queue");
  return queue;
}

OwnedQueue Connection::make_low_priority_queue() const {
  if (!has_extension("cl_khr_priority_hints")) return nullptr;
  using Create = decltype(clCreateCommandQueueWithProperties);
  const bool is_core = !traits.driver.starts_with("OpenCL 1.");
  Create* create =
      is_core ? find_in_loader<Create>("clCreateCommandQueueWithProperties")
              : function_of<Create>("cl_khr_create_command_queue", "clCreateCommandQueueWithPropertiesKHR");
  const std::array<cl_queue_properties, 5> properties{CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE,
                                                      CL_QUEUE_PRIORITY_KHR, CL_QUEUE_PRIORITY_LOW_KHR, 0};
  return OwnedQueue(create ? create(context(), device, properties.data(), nullptr) : nullptr);
}

// Most tensors lie inside a larger buffer, and some drivers, such as PoCL, make no image of a part of one.
bool Connection::reads_texels() const {
  const cl_buffer_region region{traits.limits.offset_alignment, sizeof(cl_float4)};
  const OwnedMemory whole(
      clCreateBuffer(context(), CL_MEM_READ_WRITE, region.origin + region.size, nullptr, nullptr));
  const OwnedMemory part(clCreateSubBuffer(whole.get(), 0, CL_BUFFER_CREATE_TYPE_REGION, &region, nullptr));
  cl_image_desc description{.image_type = CL_MEM_OBJECT_IMAGE1D_BUFFER, .image_width = 1};
  description.buffer = part.get();
  const auto reads = [&](cl_channel_type type) {
    const cl_image_format format{CL_RGBA, type};
    return OwnedMemory(clCreateImage(context(), CL_MEM_READ_ONLY, &format, &description, nullptr, nullptr)) !=
           nullptr;
  };
  return part && reads(CL_FLOAT) && reads(CL_HALF_FLOAT);
}

}  // namespace sinew::opencl
