#include <nanobind/stl/shared_ptr.h>

#include <memory>
#include <optional>
#include <string>

#include "core/image/host_frame.h"
#include "python/native/sessions.h"
#include "python/native/stream.h"
#include "python/native/threads.h"
#include "python/native/values.h"

namespace sinew::python {
namespace {

void plan(Stream& stream, const FrameGeometry& geometry) {
  if (!stream.is_planned_for(geometry))
    interruptibly([stream = stream.shared_from_this(), geometry] { stream->plan(geometry); });
}

/// From a sinew._settings.Search.
ParserOptions to_parser_options(nb::handle search) {
  ParserOptions options{.smoothing = nb::cast<bool>(search.attr("smoothing")),
                        .prediction = nb::cast<bool>(search.attr("prediction")),
                        .masks = nb::cast<bool>(search.attr("masks"))};
  if (const nb::object score = search.attr("min_score"); !score.is_none())
    options.min_score = nb::cast<float>(score);
  options.max_poses = nb::cast<int>(search.attr("max_poses"));
  options.max_age = to_time(search.attr("max_age"));
  return options;
}

std::shared_ptr<Stream> open_for_poses(nb::handle runtime, nb::handle search, bool waits, uint32_t width,
                                       uint32_t height) {
  const ParserOptions options = to_parser_options(search);
  Cascade::Settings settings{.model = to_model_settings(runtime),
                             .naming = Naming::PoseStages,
                             .needs = {.outputs = {.poses = true, .masks = options.masks},
                                       .trackers = {{0, options}},
                                       .mirrored = nb::cast<bool>(search.attr("mirrored"))}};
  for (const nb::handle part : search.attr("parts")) settings.model.parts.push_back(to_string(part));
  InputSettings input;
  if (const nb::object tiles = search.attr("tiles"); !tiles.is_none()) input.tiles = nb::cast<int>(tiles);

  auto stream =
      make_for_this_process<Stream>(sessions(), settings, input, waits ? Mode::EveryFrame : Mode::Live);
  plan(*stream, FrameGeometry::whole(frame_size(width, height)));
  return stream;
}

nb::dict fields_of(const Stream& stream, const Result& result) {
  const PoseSet& set = *result.poses.at(0);
  nb::dict fields = to_fields(set, stream.facts().skeletons, stream.settings().needs.outputs.masks);
  fields["source_time"] = to_seconds(set.source_pts);
  return fields;
}

nb::dict find_people(Stream& stream, const Pixels& pixels, bool is_bgr, size_t exif_orientation,
                     nb::handle seconds, bool starts_afresh) {
  const std::optional<Time> time = seconds.is_none() ? std::nullopt : std::optional(to_time(seconds));
  const Image image = to_image(pixels, is_bgr);
  const FrameGeometry geometry = to_geometry(image.size, exif_orientation);
  plan(stream, geometry);
  Result result;
  without_gil([&] { result = stream.submit(image, geometry, time, starts_afresh); });
  return fields_of(stream, result);
}

nb::dict people_at(Stream& stream, nb::handle seconds) {
  const Time time = to_time(seconds);
  Result result;
  without_gil([&] { result = stream.people_at(time); });
  return fields_of(stream, result);
}

nb::list take_warnings(Stream& stream) {
  nb::list warnings;
  for (const std::string& warning : stream.take_warnings()) warnings.append(to_str(warning));
  return warnings;
}

}  // namespace

void bind_tracking(nb::module_& module) {
  nb::class_<Stream>(module, "Stream")
      .def_static("open", open_for_poses)
      .def("model", [](const Stream& stream) { return to_str(stream.facts().model); })
      .def("backend", [](const Stream& stream) { return to_str(stream.facts().device.backend); })
      .def("device", [](const Stream& stream) { return to_str(stream.facts().device.device); })
      .def("skeleton", [](const Stream& stream) { return stream.facts().skeletons.body; })
      .def("find_people", find_people, nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg())
      .def("people_at", people_at)
      .def("take_warnings", take_warnings);
}

}  // namespace sinew::python
