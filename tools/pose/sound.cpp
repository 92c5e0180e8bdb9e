#include "tools/pose/sound.h"

#include "core/base/error.h"
#include "tools/pose/probes.h"

namespace sinew::tools {
namespace {

/// Odd channels go left and even ones right, in the syntax of audioconvert's `mix-matrix`.
std::string stereo_matrix(int channels) {
  std::vector<std::string> rows;
  for (const int side : {0, 1}) {
    const int count = (channels + 1 - side) / 2;
    std::vector<std::string> gains;
    for (int channel = 0; channel < channels; ++channel)
      gains.push_back(concat("(float)", channel % 2 == side ? 1.0 / count : 0.0));
    rows.push_back(concat("<", join(gains), ">"));
  }
  return concat("<", join(rows), ">");
}

void mix_down(GstElement* mixer, GstElement* filter) {
  on_caps(pad_of(mixer, "sink").get(), [mixer, filter](const GstStructure* caps) {
    int channels = 0;
    guint64 places = 0;
    gst_structure_get_int(caps, "channels", &channels);
    gst_structure_get(caps, "channel-mask", GST_TYPE_BITMASK, &places, nullptr);
    if (channels <= 2 || (channels == 6 && places != 0)) return;
    gst_util_set_object_arg(G_OBJECT(filter), "caps", "audio/x-raw,channels=2,channel-mask=(bitmask)3");
    // A video camera records a channel for each microphone. Those have no places to be mixed by.
    if (places == 0) gst_util_set_object_arg(G_OBJECT(mixer), "mix-matrix", stereo_matrix(channels).c_str());
  });
}

}  // namespace

Element make_sound_encoder(const std::string& encoder) {
  // The muxer takes no sound until the video encoder has caught up, and the demuxer must not wait for that.
  Element bin =
      make_bin(concat("audioconvert name=mixer ! capsfilter name=channels ! audioconvert ! audioresample ! ",
                      encoder, " ! queue max-size-buffers=0 max-size-time=0 max-size-bytes=0"));
  mix_down(child(bin.get(), "mixer").get(), child(bin.get(), "channels").get());
  return bin;
}

}  // namespace sinew::tools
