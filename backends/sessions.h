#pragma once

#include "core/stream/session_pool.h"

namespace sinew {

/// The sessions that all cascades of a process share, on whichever back ends they name.
SessionPool& shared_sessions();

}  // namespace sinew
