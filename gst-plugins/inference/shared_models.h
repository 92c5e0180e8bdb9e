#pragma once

#include <memory>
#include <string>

#include "core/runtime/session.h"

// Elements that use the same model file share one copy of its weights and one worker, which serves them in
// turn. Each call may take long, so none is made on a streaming thread.

namespace sinew::gst {

/// A file that has changed since it was loaded is loaded anew.
std::shared_ptr<const Graph> shared_model(const std::string& path);

/// `request` is what `backend=auto` measures.
std::shared_ptr<Session> shared_session(const std::shared_ptr<const Graph>& model,
                                        const BackendOptions& options, const PlanRequest& request);

}  // namespace sinew::gst
