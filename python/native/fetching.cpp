#include <string>

#include "python/native/values.h"
#include "tools/fetch/fetcher.h"

namespace sinew::python {
namespace {

/// Only an OSError leads on to the next source. Anything else, such as Ctrl-C, ends the fetch.
tools::Downloader to_downloader(nb::handle download) {
  return [download](const std::string& url, const tools::Route& route, const std::string& title) {
    try {
      const nb::object result =
          download(to_str(url), to_str(route.proxy), to_str(route.ca_file), to_str(title));
      const auto content = nb::cast<nb::bytes>(result[0]);
      return tools::Download{{content.c_str(), content.size()}, to_string(result[1])};
    } catch (const nb::python_error& error) {
      if (!error.matches(PyExc_OSError)) throw;
      fail(to_string(nb::str(error.value())));
    }
  };
}

nb::list fetch(nb::handle name, nb::handle download, nb::handle say) {
  tools::Fetcher fetcher(to_downloader(download), [say](const std::string& news) { say(to_str(news)); });
  nb::list paths;
  for (const std::string& path : fetcher.fetch(to_string(name))) paths.append(to_str(path));
  return paths;
}

}  // namespace

void bind_fetching(nb::module_& module) {
  module.attr("MAX_DOWNLOAD_BYTES") = tools::kMaxDownloadBytes;
  module.def("fetch", fetch);
}

}  // namespace sinew::python
