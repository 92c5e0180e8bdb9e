// Many cameras in one process.

#include <atomic>
#include <future>
#include <thread>

#include "tests/gst-plugins/marker_fixture.h"
#include "tests/support/process.h"

namespace sinew::test {
namespace {

using ::testing::IsEmpty;
using ::testing::SizeIs;

class Cameras : public MarkerTest, public ::testing::WithParamInterface<const char*> {
 protected:
  std::string after_source() const {
    return chain("", concat("backend=cpu mode=", GetParam())) + kSink + " sync=false";
  }

  std::string camera() const {
    return "videotestsrc is-live=true ! video/x-raw,format=NV12,width=96,height=64,framerate=100/1 ! " +
           after_source();
  }

  static void expect_progress(const Pipeline& pipeline, const char* while_another) {
    const double goal = pipeline.stat("infer", "frames-inferred") + 10;
    wait_until([&] { return pipeline.stat("infer", "frames-inferred") >= goal; },
               [&] { return concat("no inference while another camera ", while_another); });
  }

  static std::string worker_count() {
    return output_of(concat("cat /proc/", getpid(), "/task/*/comm | grep -c sinew-session"));
  }
};

TEST_P(Cameras, OneThatStallsOrFailsDoesNotTouchTheOthers) {
  Pipeline healthy(camera());
  healthy.set_state(GST_STATE_PLAYING);

  FedPipeline silent(after_source());
  silent.feed_markers(kSize, 3);
  expect_progress(healthy, "sends nothing");

  Pipeline blocked(camera());
  std::promise<void> release;
  std::atomic<bool> is_blocked = false;
  blocked.watch("sink", [&, released = release.get_future().share()](GstBuffer* frame) {
    if (!gst::find<gst::PoseMeta>(frame)->poses->source_pts) return;
    is_blocked = true;
    released.wait();
  });
  blocked.set_state(GST_STATE_PLAYING);
  wait_until([&] { return is_blocked.load(); }, [] { return "no result reached the sink"; });
  expect_progress(healthy, "is blocked downstream");
  EXPECT_EQ(worker_count(), "1\n") << "all three share one session";

  {
    FedPipeline broken(after_source());
    broken.feed_markers(kSize, 3);
    // Live frames are not looked at until the model is ready.
    const std::jthread feeder([&](const std::stop_token& stop) {
      for (; !stop.stop_requested(); g_usleep(10000))
        broken.feed(gst::Buffer(gst_buffer_new_allocate(nullptr, 16, nullptr)));
    });
    broken.wait();
    EXPECT_THAT(broken.errors(), SizeIs(1));
    expect_progress(healthy, "has failed");
  }
  expect_progress(healthy, "has been removed");

  release.set_value();
  expect_progress(blocked, "runs, after its own stall");
  gst_element_send_event(healthy.get(), gst_event_new_eos());
  healthy.wait();
  EXPECT_THAT(healthy.errors(), IsEmpty());
  EXPECT_THAT(healthy.warnings(), IsEmpty());
  healthy.set_state(GST_STATE_NULL);
  expect_progress(blocked, "that loaded the model has stopped");
  blocked.set_state(GST_STATE_NULL);
}

INSTANTIATE_TEST_SUITE_P(Modes, Cameras, ::testing::Values("live", "every-frame"));

}  // namespace
}  // namespace sinew::test
