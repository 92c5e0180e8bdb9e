#include "tools/terminal/public_name.h"

#include <gtest/gtest.h>

namespace sinew::tools {
namespace {

TEST(PublicName, HasNoPasswordOrToken) {
  const std::pair<const char*, const char*> names[] = {
      {"rtsp://admin:hunter2@camera:554/live", "rtsp://camera:554/live"},
      {"https://hunter2@host/a.mp4", "https://host/a.mp4"},
      {"http://admin:hunter2@[::1]:80/a@2x.mp4", "http://[::1]:80/a@2x.mp4"},
      {"rtsp://admin:hun@ter 2@camera", "rtsp://camera"},
      {"rtsp://admin:hun/ter#2?@camera/live", "rtsp://camera/live"},
      {"rtsp://admin:h@n!/ter2@camera/live", "rtsp://camera/live"},
      {"https://host/a.mp4?X-Amz-Signature=hunter2&t=hunter2#hunter2", "https://host/a.mp4"},
      {"https://host/a.mp4?hunter2", "https://host/a.mp4"},
      {"rtsp://camera/live?channel=2&pwd=12&subtype=0", "rtsp://camera/live?channel=2&subtype=0"},
      {"rtsp://camera/user=a&password=hunter2&stream=0.sdp",
       "rtsp://camera/user=a&password=***&stream=0.sdp"},
      {"http://admin:caf\xe9@host/caf\xe9.jpg", "http://host/caf\xe9.jpg"},
      {"gst:rtspsrc location=rtsp://admin:hunter2@camera/live ! decodebin",
       "gst:rtspsrc location=rtsp://camera/live ! decodebin"},
      {R"(gst:rtspsrc location="rtsp://admin:hunter 2@camera" user-pw="hunter 2" latency=0)",
       R"(gst:rtspsrc location="rtsp://camera" user-pw=*** latency=0)"}};
  for (const auto& [name, shown] : names) EXPECT_EQ(public_name(name), shown);
}

TEST(PublicName, KeepsWhatIsNoSecret) {
  for (const char* name : {"key=a@b?c#d.mp4", "https://host:8080/@scope/name/-/a@2.tgz", "http://[::1]/a@b",
                           "file:///videos/a.mp4", "gst:videotestsrc ! video/x-raw,width=64"})
    EXPECT_EQ(public_name(name), name);
}

TEST(PublicName, CleansWhatALibraryQuotes) {
  const std::string name = "http://admin:hunter%32@host/a b.mp4?t=abcdef";
  EXPECT_EQ(without_secrets("Not Found (404), URL: " + name + ", Redirect to: https://cdn/a?s=xyz.", name),
            "Not Found (404), URL: http://host/a b.mp4, Redirect to: https://cdn/a.");
  EXPECT_EQ(without_secrets("hunter2 was refused", name), "*** was refused");
  EXPECT_EQ(without_secrets("(see 'http://me:hunter2@proxy:3128')"), "(see 'http://proxy:3128')");
}

}  // namespace
}  // namespace sinew::tools
