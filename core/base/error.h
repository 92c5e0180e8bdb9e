#pragma once

#include <sstream>
#include <stdexcept>
#include <string>

namespace sinew {

/// What went wrong, for a program that reacts to it. The elements report each as a GStreamer error code.
enum class ErrorKind {
  Other,
  /// A file or a catalog entry is not there.
  NotFound,
  /// A file is there, but cannot be read.
  Unreadable,
  /// A model is damaged, unsupported or not of the kind that is needed.
  Model,
  /// A property or an option has a value that cannot work.
  Settings,
  /// A frame is of a kind or size that cannot be used.
  Frame,
  /// A back end does not open, or has failed.
  Device,
  /// An element lacks another that it works with.
  Pipeline,
};

/// A failure that the user can act on. Its message names the cause and, where there is one, the cure.
class Error : public std::runtime_error {
 public:
  explicit Error(const std::string& message, ErrorKind kind = ErrorKind::Other)
      : std::runtime_error(message), kind_(kind) {}

  ErrorKind kind() const { return kind_; }

 private:
  ErrorKind kind_;
};

/// A node that may well be valid ONNX, but that Sinew cannot run or cannot write back. Another runtime may
/// take it.
class Unsupported : public Error {
 public:
  explicit Unsupported(const std::string& message) : Error(message, ErrorKind::Model) {}
};

/// A reference to anything printable. With its type erased, one function joins the parts of every message,
/// where a template would be compiled again for each list of types.
class Printable {
 public:
  template <typename T>
  explicit Printable(const T& value)
      : value_(&value),
        print_([](std::ostream& out, const void* erased) { out << *static_cast<const T*>(erased); }) {}
  template <size_t kLength>
  explicit Printable(const char (&text)[kLength])  // NOLINT(*-avoid-c-arrays): the type of a string literal
      : value_(text), print_(print_text) {}

  void print(std::ostream& out) const { print_(out, value_); }

 private:
  static void print_text(std::ostream& out, const void* text) { out << static_cast<const char*>(text); }

  const void* value_;
  void (*print_)(std::ostream&, const void*);
};

[[gnu::noinline]] inline std::string concat_parts(std::initializer_list<Printable> parts) {
  std::ostringstream text;
  text.imbue(std::locale::classic());
  for (const Printable& part : parts) part.print(text);
  return text.str();
}

/// Joins anything printable, with a decimal point whatever the host program's locale.
template <typename... Parts>
std::string concat(const Parts&... parts) {
  return concat_parts({Printable(parts)...});
}

template <typename Range>
std::string join(const Range& items, std::string_view separator = ", ") {
  std::string text;
  std::string_view lead;
  for (const auto& item : items) {
    text += concat(lead, item);
    lead = separator;
  }
  return text;
}

template <typename... Parts>
[[noreturn, gnu::cold]] void fail(const Parts&... parts) {
  throw Error(concat(parts...));
}

template <typename... Parts>
[[noreturn, gnu::cold]] void fail(ErrorKind kind, const Parts&... parts) {
  throw Error(concat(parts...), kind);
}

template <typename... Parts>
[[noreturn, gnu::cold]] void fail_as_unsupported(const Parts&... parts) {
  throw Unsupported(concat(parts...));
}

/// Calls `work`, and gives this kind to an Error from it that has none yet.
template <typename Work>
decltype(auto) failing_as(ErrorKind kind, Work&& work) {
  try {
    return work();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::Other) throw;
    throw Error(error.what(), kind);
  }
}

}  // namespace sinew
