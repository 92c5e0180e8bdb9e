#pragma once

#include <nanobind/nanobind.h>

// The module `sinew._native`. The package's Python files check the users' arguments and give the results
// their classes, and _native.pyi says what each of these functions adds to the module.

namespace sinew::python {

namespace nb = nanobind;

void bind_drawing(nb::module_& module);
void bind_fetching(nb::module_& module);
void bind_model(nb::module_& module);
void bind_motion(nb::module_& module);
void bind_skeleton(nb::module_& module);
void bind_tracking(nb::module_& module);

}  // namespace sinew::python
