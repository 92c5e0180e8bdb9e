#include "tools/pose/sound.h"

#include <algorithm>

#include "core/base/error.h"
#include "tools/pose/probes.h"

namespace sinew::tools {
namespace {

// Bits of a channel mask, as GstAudioChannelPosition numbers them.
constexpr guint64 kOnTheLeft = 0x5451451;
constexpr guint64 kOnTheRight = kOnTheLeft << 1;
constexpr guint64 kUsualSurround = 0xfff;

/// In the syntax of audioconvert's `mix-matrix`. Channels without places go left and right in turn.
std::string stereo_matrix(int channels, guint64 places) {
  std::vector<std::string> rows;
  for (const int side : {0, 1}) {
    std::vector<bool> is_heard;
    for (guint64 rest = places; std::ssize(is_heard) < channels; rest &= rest - 1) {
      const guint64 place = rest & -rest;
      is_heard.push_back(places ? !(place & (side ? kOnTheLeft : kOnTheRight))
                                : std::ssize(is_heard) % 2 == side);
    }
    const auto count = static_cast<double>(std::ranges::count(is_heard, true));
    std::vector<std::string> gains;
    for (const bool each : is_heard) gains.push_back(concat("(float)", each ? 1 / count : 0.0));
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
    // A video camera records a channel for each microphone. Those have no places to be mixed by. And
    // audioconvert would drop those of speakers that are overhead or wide.
    if (places == 0 || places > kUsualSurround)
      gst_util_set_object_arg(G_OBJECT(mixer), "mix-matrix", stereo_matrix(channels, places).c_str());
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
