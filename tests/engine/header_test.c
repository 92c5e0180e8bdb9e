/* The header is C, and its functions link as C. */
#include <sinew/engine-cuda.h>

bool opens_the_cpu_from_c(void) {
  const SinewDeviceOptions options = {.threads = 1};
  SinewDevice* device = sinew_device_open("cpu", &options);
  const bool opened = device != NULL;
  sinew_device_free(device);
  return opened;
}
