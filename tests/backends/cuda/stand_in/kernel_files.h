#pragma once

#include <dlfcn.h>
#include <glib.h>

#include <string>

// The stand-in's "machine code" is one line that names a shared object in a folder beside the libraries.

namespace sinew::stand_in {

inline constexpr const char* kImageFormat = "stand-in sm_%d %64s";

inline std::string own_folder() {
  Dl_info info{};
  dladdr(reinterpret_cast<void*>(&own_folder), &info);
  const g_autofree char* path = g_canonicalize_filename(info.dli_fname, nullptr);
  const g_autofree char* folder = g_path_get_dirname(path);
  return folder;
}

inline std::string checksum(const std::string& text) {
  const g_autofree char* digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text.c_str(), -1);
  return digest;
}

/// Named after the headers that kernels are built with, so that a change to those leaves nothing stale.
inline const std::string& kernel_folder() {
  static const std::string folder = [] {
    std::string headers;
    for (const char* name : {"/builtins.h", "/kernel_abi.h"}) {
      g_autofree char* text = nullptr;
      if (g_file_get_contents((own_folder() + name).c_str(), &text, nullptr, nullptr)) headers += text;
    }
    return own_folder() + "/kernels-" + checksum(headers).substr(0, 8);
  }();
  return folder;
}

}  // namespace sinew::stand_in
