#pragma once

#include "core/stream/session_pool.h"
#include "core/stream/settings.h"
#include "python/native/bindings.h"

namespace sinew::python {

/// This process's own sessions, since those from before a fork have lost their threads. It needs the GIL.
SessionPool& sessions();

/// From a sinew._settings.Runtime.
ModelSettings to_model_settings(nb::handle runtime);

}  // namespace sinew::python
