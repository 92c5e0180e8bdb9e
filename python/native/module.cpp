#include <exception>

#include "core/base/limits.h"
#include "core/describe/not_fetched.h"
#include "python/native/bindings.h"
#include "python/native/threads.h"
#include "python/native/values.h"

namespace sinew::python {
namespace {

const char* class_for(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::NotFound:
      return "NotFoundError";
    case ErrorKind::Unreadable:
      return "UnreadableError";
    case ErrorKind::Model:
      return "ModelError";
    case ErrorKind::Settings:
    case ErrorKind::Frame:
      return "ArgumentError";
    case ErrorKind::Device:
      return "DeviceError";
    default:
      return "Error";
  }
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const nb::object type = nb::module_::import_("sinew._errors").attr(class_for(error.kind()));
    const nb::object raised = type(to_str(error.what()));
    if (const auto* missing = dynamic_cast<const NotFetched*>(&error))
      raised.attr("entry") = to_str(missing->entry());
    PyErr_SetObject(type.ptr(), raised.ptr());
  }
}

}  // namespace
}  // namespace sinew::python

NB_MODULE(_native, module) {
  using namespace sinew::python;
  // A daemon thread may well hold a tracker when Python ends.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate);
  finish_work_before_fork_and_exit();

  module.attr("VERSION") = SINEW_VERSION;
  module.attr("MAX_FRAME_SIDE") = sinew::kMaxFrameSide;
  module.attr("MAX_PEOPLE") = sinew::kMaxPeople;
  bind_skeleton(module);
  bind_drawing(module);
  bind_fetching(module);
  bind_model(module);
  bind_motion(module);
  bind_tracking(module);
}
