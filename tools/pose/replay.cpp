#include "tools/pose/replay.h"

#include <iostream>
#include <utility>

#include "core/base/error.h"
#include "core/motion/formats/text.h"
#include "tools/pose/saved_stream.h"
#include "tools/pose/signals.h"

namespace sinew::tools {

void replay(Batch& batch, Task& task) {
  const SavedStream& saved = *task.input.saved;
  Recorder& recorder = task.recorder;
  if (saved.lines.empty()) fail(saved.damage);
  recorder.write_to(batch.outputs.writers_for(task.input, false));
  const bool is_photo = saved.lines.size() == 1 && !saved.is_from_camera;
  const SavedReader reader(saved);
  ProgressBar progress(task.title);
  do {
    for (size_t line = 0; line < saved.lines.size() && !is_interrupted(); ++line) {
      auto [label, set] = reader.read(line);
      if (set.skeleton) set.skeleton = task.input.layout.skeleton;
      if (!label.stream.empty()) label.stream = task.input.name;
      recorder.record_saved(std::move(label), std::move(set), is_photo);
      if (batch.running == 1)
        progress.show(static_cast<double>(line) / saved.lines.size(), concat("frame ", line));
    }
  } while (batch.options.loop && !is_photo && !is_interrupted());
  progress.clear();

  const Tally tally = recorder.tally();
  const std::string frames = count_of(tally.frames, "frame", "frames");
  std::cerr << concat(task.input.name, ": ", frames, " of saved poses; ", tally.summary(), "\n");
  if (is_interrupted() && batch.options.writes_results())
    fail("it was stopped before its end; read ", frames);
  if (!saved.damage.empty()) fail(saved.damage, "; read ", frames);
}

}  // namespace sinew::tools
