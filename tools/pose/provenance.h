#pragma once

#include <string>

#include "tools/pose/descriptor.h"

// Tells what Sinew wrote from what it must not replace.

namespace sinew::tools {

/// A picture is a video or a photo.
enum class OutputKind { Picture, Poses, Events, Report };

/// For messages, as in `a pose file`.
const char* noun_for(OutputKind kind);

enum class Provenance {
  /// No regular file, or an empty one.
  Nothing,
  /// What Sinew made of a file, and so can make again.
  Result,
  /// Anything else, such as an original, a model, an edited result or what a camera saw.
  Other,
};

Provenance provenance_of(const std::string& path, OutputKind kind);

/// Ends a finished picture with a few bytes by which it is later known as a result. Players pass over them,
/// and a program that edits the file leaves them out. False, with the reason in errno, if that fails.
bool add_result_mark(const Descriptor& file, const std::string& extension);

}  // namespace sinew::tools
