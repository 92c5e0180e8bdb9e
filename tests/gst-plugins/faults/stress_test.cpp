// Random state changes, seeks, flushes, caps and branches on one thread, and random properties on another.
// SINEW_TEST_SEEDS sets the rounds for each platform, SINEW_TEST_FIRST_SEED where they start, and
// SINEW_TEST_PATIENCE the seconds after which a step has hung.

#include <atomic>
#include <condition_variable>
#include <map>
#include <thread>

#include "tests/core/image/frame.h"
#include "tests/gst-plugins/faults/platform.h"
#include "tests/support/environment.h"

namespace sinew::test {
namespace {

using namespace std::chrono_literals;
using Texts = std::vector<std::string>;

/// `@` stands for the model and the back end. Frames are counted as they enter `last`. A `branch` comes and
/// goes at the tee named `fork`.
struct Layout {
  std::string elements;
  std::string branch;
};

// No sink behind a tee prerolls. In any pipeline, a pause can fill one branch before the other has a frame.
const std::vector<Layout> kLayouts{
    {"tensorconvert ! infer name=infer @ ! poseparse ! poseoverlay name=last ! fakesink"},
    {"tensorconvert ! Q ! infer name=infer @ ! Q ! poseparse ! Q ! poseoverlay name=last ! posejson ! "
     "fakesink"},
    {"tensorconvert ! tee name=fork ! Q ! infer name=infer @ ! poseparse ! poseoverlay name=last ! fakesink "
     "async=false fork. ! Q ! infer @ ! tensorjson ! fakesink async=false",
     "infer @ ! poseparse ! posejson"},
    {"posedetect name=infer @ ! poseoverlay name=last ! fakesink"},
    {"tensorconvert ! infer name=infer @ ! identity name=last ! tee name=fork ! Q ! tensorvideo ! fakesink "
     "async=false fork. ! Q ! tensorjson ! fakesink async=false",
     "poseparse mirrored=true ! poseoverlay draw-mask=true"}};

/// Keeps a list of what was done, and ends the program with it if the pipeline's driver gets stuck.
class Watchdog {
 public:
  void note(const std::string& action, bool is_progress = true) {
    const std::lock_guard lock(mutex_);
    actions_ += action + "\n";
    if (is_progress) progress_ = std::chrono::steady_clock::now();
  }

  std::string actions() const {
    const std::lock_guard lock(mutex_);
    return actions_;
  }

 private:
  void watch(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    const std::chrono::seconds patience(number_from("SINEW_TEST_PATIENCE", 120));
    while (std::chrono::steady_clock::now() - progress_ < patience) {
      if (woken_.wait_for(lock, stop, 1s, [&] { return stop.stop_requested(); })) return;
    }
    std::cerr << "This has hung:\n" << actions_ << std::flush;
    std::abort();
  }

  mutable std::mutex mutex_;
  std::condition_variable_any woken_;
  std::string actions_;
  std::chrono::steady_clock::time_point progress_ = std::chrono::steady_clock::now();
  std::jthread thread_{[this](const std::stop_token& stop) { watch(stop); }};
};

/// Every writable property of a pipeline's Sinew elements.
class Knobs {
 public:
  /// For each property that takes text, or of which not every choice works.
  using Choices = std::map<std::string, Texts>;

  Knobs(const Pipeline& pipeline, Choices good) : good_(std::move(good)) {
    for (const GList* child = GST_BIN_CHILDREN(pipeline.get()); child; child = child->next) {
      guint count = 0;
      g_autofree GParamSpec** all = g_object_class_list_properties(G_OBJECT_GET_CLASS(child->data), &count);
      for (GParamSpec* property : std::span(all, count)) {
        if (!g_str_has_prefix(g_type_name(property->owner_type), "Sinew")) continue;
        if (!(property->flags & G_PARAM_WRITABLE)) continue;
        knobs_.push_back({G_OBJECT(child->data), property});
        knobs_.back().initial = text_of(knobs_.back());
      }
    }
  }

  void turn_one(Dice& dice, bool badly, Watchdog& log) const {
    const Knob chosen = dice.between(0, 3) == 0 ? major(dice) : dice.one_of(knobs_);
    const std::string value = dice.one_of(badly ? bad_values(chosen.property) : good_values(chosen.property));
    log.note(concat("  ", GST_OBJECT_NAME(chosen.element), " ", chosen.property->name, "=", value), false);
    gst_util_set_object_arg(chosen.element, chosen.property->name, value.c_str());
    text_of(dice.one_of(knobs_));
  }

  void restore() const {
    for (const Knob& knob : knobs_)
      gst_util_set_object_arg(knob.element, knob.property->name, knob.initial.c_str());
  }

 private:
  struct Knob {
    GObject* element;
    GParamSpec* property;
    std::string initial;
  };

  /// These change the most, so they get more turns.
  Knob major(Dice& dice) const {
    const std::string name = dice.one_of<std::string>({"model", "model", "backend", "mode"});
    return *std::ranges::find_if(knobs_, [&](const Knob& knob) { return knob.property->name == name; });
  }

  static std::string text_of(const Knob& knob) {
    g_auto(GValue) value = G_VALUE_INIT;
    g_object_get_property(knob.element, knob.property->name, &value);
    g_autofree char* text =
        G_VALUE_HOLDS_STRING(&value) ? g_value_dup_string(&value) : gst_value_serialize(&value);
    return text ? text : "";
  }

  Texts good_values(GParamSpec* property) const {
    if (good_.contains(property->name)) return good_.at(property->name);
    if (G_IS_PARAM_SPEC_STRING(property)) ADD_FAILURE() << "list some values for " << property->name;
    return all_values(property);
  }

  Texts bad_values(GParamSpec* property) const {
    if (property->name == std::string("backend")) return good_values(property);
    return G_IS_PARAM_SPEC_STRING(property) ? Texts{"", "absent", "0", "1,2", "nan", "\xff,,", "99999x1"}
                                            : all_values(property);
  }

  static Texts all_values(GParamSpec* property) {
    if (G_IS_PARAM_SPEC_INT(property)) {
      const GParamSpecInt& range = *G_PARAM_SPEC_INT(property);
      // The most threads or tiles would only be slow.
      const int most = range.maximum <= 256 ? 3 : range.maximum;
      return {concat(range.minimum), concat(range.default_value), "2", concat(most)};
    }
    if (G_IS_PARAM_SPEC_DOUBLE(property)) {
      const GParamSpecDouble& range = *G_PARAM_SPEC_DOUBLE(property);
      return {concat(range.minimum), concat(range.default_value), "0.5", concat(range.maximum)};
    }
    if (!G_IS_PARAM_SPEC_ENUM(property)) return {"true", "false"};
    const GEnumClass& choices = *G_PARAM_SPEC_ENUM(property)->enum_class;
    Texts names;
    for (const GEnumValue& choice : std::span(choices.values, choices.n_values))
      names.emplace_back(choice.value_nick);
    return names;
  }

  Choices good_;
  std::vector<Knob> knobs_;
};

/// Does to a pipeline what an application may, and waits only for what must follow.
class Driver {
 public:
  Driver(const std::string& elements, std::string branch, Texts formats, Watchdog& log)
      : pipeline(elements), branch_text_(std::move(branch)), formats_(std::move(formats)), log_(log) {
    gst_bus_set_sync_handler(GST_ELEMENT_BUS(pipeline.get()), on_message, this, nullptr);
    gst_pad_add_probe(source_pad(), GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM, on_query, this, nullptr);
    // An unpaced source would take the processor from the threads that meddle.
    pipeline.watch("upload", [](GstBuffer*) { g_usleep(500); });
    pipeline.watch("last", [this](GstBuffer*) { ++frames_; });
  }
  ~Driver() { pipeline.set_state(GST_STATE_NULL); }

  void act(Dice& dice) {
    const GstClockTime position = dice.between(0, 20) * GST_MSECOND;
    switch (dice.between(0, 10)) {
      case 0:
        return stop(dice.flip() ? GST_STATE_NULL : GST_STATE_READY);
      case 1:
        return set_state(GST_STATE_PAUSED);
      case 2:
      case 3:
        return set_state(GST_STATE_PLAYING);
      case 4:
        return seek(GST_SEEK_FLAG_FLUSH, position);
      case 5:
        // This and the end of the stream wait for a paused sink, in any pipeline.
        if (play()) seek(GST_SEEK_FLAG_NONE, position);
        return;
      case 6:
        return flush(dice.flip());
      case 7:
        if (play()) end_stream();
        return dice.flip() ? seek(GST_SEEK_FLAG_FLUSH, 0) : stop(GST_STATE_READY);
      case 8:
        return change_caps(dice);
      case 9:
        return toggle_branch();
      default:
        if (play()) await("frames", [this, goal = frames_ + 3] { return frames_ >= goal; });
    }
  }

  void stop(GstState state) {
    set_state(state);
    failed_ = ended_ = false;
  }

  /// How many frames of a new, short stream come through.
  int play_anew(int frames) {
    pipeline.set("source", "num-buffers", concat(frames));
    frames_ = 0;
    set_state(GST_STATE_PLAYING);
    await("the end", [this] { return ended_.load(); });
    return frames_;
  }

  bool has_failed() const { return failed_; }

  Pipeline pipeline;

 private:
  GstPad* source_pad() const { return GST_PAD(pipeline.element("source")->srcpads->data); }
  bool is_started() const { return GST_STATE_TARGET(pipeline.get()) > GST_STATE_READY; }

  /// GStreamer 1.22 itself can get stuck if a change to PAUSED or PLAYING overlaps a flush or another one.
  void settle() {
    await("the state", [this] {
      return gst_element_get_state(pipeline.get(), nullptr, nullptr, 0) != GST_STATE_CHANGE_ASYNC;
    });
  }

  void set_state(GstState state) {
    if (state > GST_STATE_READY) settle();
    log_.note(gst_element_state_get_name(state));
    pipeline.set_state(state);
  }

  bool await(const char* what, const std::function<bool()>& condition) {
    log_.note(concat("wait for ", what));
    while (!failed_ && !condition()) g_usleep(500);
    return !failed_;
  }

  bool play() {
    set_state(GST_STATE_PLAYING);
    return await("the state", [this] {
      return gst_element_get_state(pipeline.get(), nullptr, nullptr, 0) == GST_STATE_CHANGE_SUCCESS;
    });
  }

  void seek(GstSeekFlags flags, GstClockTime position) {
    if (!is_started()) return;
    settle();
    log_.note(flags & GST_SEEK_FLAG_FLUSH ? "seek" : "seek without flushing");
    if (!gst_element_seek_simple(pipeline.get(), GST_FORMAT_TIME, flags, position) && ended_)
      stop(GST_STATE_READY);
    ended_ = false;
  }

  void flush(bool reset_time) {
    if (!is_started()) return;
    settle();
    log_.note("flush");
    // A live pipeline takes its own lock on a reset, and that must come before the source's.
    GST_STATE_LOCK(pipeline.get());
    gst_element_send_event(pipeline.element("source"), gst_event_new_flush_start());
    gst_element_send_event(pipeline.element("source"), gst_event_new_flush_stop(reset_time));
    GST_STATE_UNLOCK(pipeline.get());
  }

  void end_stream() {
    log_.note("end the stream");
    gst_element_send_event(pipeline.get(), gst_event_new_eos());
    await("the end", [this] { return ended_.load(); });
  }

  void change_caps(Dice& dice) {
    const std::string caps = concat("video/x-raw,framerate=500/1,format=", dice.one_of(formats_),
                                    ",width=", dice.between(17, 99), ",height=", dice.between(17, 99));
    log_.note(caps);
    const std::lock_guard lock(caps_mutex_);
    caps_ = caps;
    gst_pad_mark_reconfigure(source_pad());
  }

  void toggle_branch() {
    if (branch_text_.empty()) return;
    log_.note(branch_ ? "remove the branch" : "add the branch");
    GstElement* fork = pipeline.element("fork");
    if (GstElement* old = std::exchange(branch_, nullptr)) {
      gst_element_release_request_pad(fork, gst::Object<GstPad>(gst_pad_get_peer(sink_pad_of(old))).get());
      gst_element_set_locked_state(old, true);
      gst_element_set_state(old, GST_STATE_NULL);
      gst_bin_remove(GST_BIN(pipeline.get()), old);
      return;
    }
    branch_ = gst_parse_bin_from_description(branch_text_.c_str(), true, nullptr);
    gst_bin_add(GST_BIN(pipeline.get()), branch_);
    gst_element_sync_state_with_parent(branch_);
    const gst::Object<GstPad> outlet(gst_element_request_pad_simple(fork, "src_%u"));
    gst_pad_link_full(outlet.get(), sink_pad_of(branch_), GST_PAD_LINK_CHECK_NOTHING);
  }

  static GstPad* sink_pad_of(GstElement* element) { return GST_PAD(element->sinkpads->data); }

  /// A capsfilter that changed would refuse the frames already on their way.
  static GstPadProbeReturn on_query(GstPad*, GstPadProbeInfo* info, gpointer data) {
    Driver& self = *static_cast<Driver*>(data);
    GstQuery* query = GST_PAD_PROBE_INFO_QUERY(info);
    if (GST_QUERY_TYPE(query) != GST_QUERY_CAPS) return GST_PAD_PROBE_OK;
    const std::lock_guard lock(self.caps_mutex_);
    gst_query_set_caps_result(query, gst::Caps(gst_caps_from_string(self.caps_.c_str())).get());
    return GST_PAD_PROBE_HANDLED;
  }

  static GstBusSyncReply on_message(GstBus*, GstMessage* raw, gpointer data) {
    Driver& self = *static_cast<Driver*>(data);
    const gst::Message message(raw);
    if (raw->type == GST_MESSAGE_EOS) self.ended_ = true;
    if (raw->type != GST_MESSAGE_ERROR) return GST_BUS_DROP;
    g_autoptr(GError) error = nullptr;
    g_autofree char* details = nullptr;
    gst_message_parse_error(raw, &error, &details);
    self.log_.note(
        concat("error from ", GST_MESSAGE_SRC_NAME(raw), ": ", error->message, " ", details ? details : ""),
        false);
    self.failed_ = true;
    return GST_BUS_DROP;
  }

  const std::string branch_text_;
  const Texts formats_;
  Watchdog& log_;
  GstElement* branch_ = nullptr;
  std::mutex caps_mutex_;
  std::string caps_ = "video/x-raw,framerate=500/1,format=NV12,width=96,height=64";
  std::atomic<int> frames_ = 0;
  std::atomic<bool> failed_ = false;
  std::atomic<bool> ended_ = false;
};

class Stress : public PlatformTest {
 protected:
  /// The seed also picks the layout, whether the source is live, and whether some values are bad.
  void play_round(int seed) {
    const Layout& layout = kLayouts[seed % kLayouts.size()];
    const bool is_live = seed % 2;
    const bool is_hostile = seed / 10 % 2;
    const bool is_whole = layout.elements.starts_with("posedetect");
    const std::string model = is_whole ? two_stages_ : follower_;
    const std::string elements = concat("videotestsrc name=source pattern=ball is-live=", is_live,
                                        " ! testupload name=upload ! ", filled_in(layout.elements, model));
    // After a crash, this is the last line.
    std::cout << "seed " << seed << std::endl;
    Watchdog log;
    log.note(concat("seed ", seed, ": ", elements));

    Texts formats{"NV12", "RGBA"};
    if (is_whole && !platform_.open_store) formats.emplace_back("ARGB64");
    const std::string branch = filled_in("Q ! " + layout.branch + " ! fakesink async=false", model);
    Driver driver(elements, layout.branch.empty() ? "" : branch, formats, log);
    const Knobs knobs(driver.pipeline, good_values(model));
    meddle(driver, knobs, seed, is_hostile, log);

    driver.stop(GST_STATE_READY);
    knobs.restore();
    EXPECT_EQ(driver.play_anew(4), 4) << log.actions();
    EXPECT_FALSE(driver.has_failed()) << log.actions();
    if (!is_live) {
      EXPECT_EQ(driver.pipeline.stat("infer", "frames-inferred"), 4) << log.actions();
    }
  }

 private:
  void meddle(Driver& driver, const Knobs& knobs, int seed, bool is_hostile, Watchdog& log) const {
    // On a software driver, each new plan takes far longer.
    const int pace = platform_.is_cpu() ? 1 : 20;
    const std::jthread turner([&](const std::stop_token& stop) {
      for (Dice dice(seed + 1000000); !stop.stop_requested(); g_usleep(pace * dice.between(0, 3000))) {
        knobs.turn_one(dice, is_hostile && dice.between(0, 9) == 0, log);
        driver.pipeline.stat("infer", "frames-seen");
      }
    });
    Dice dice(seed);
    for (int step = 0; step < (platform_.is_cpu() ? 80 : 20); ++step) {
      driver.act(dice);
      g_usleep(dice.between(0, 3000));
      if (!driver.has_failed()) continue;
      ASSERT_TRUE(is_hostile) << log.actions();
      driver.stop(GST_STATE_NULL);
      knobs.restore();
    }
  }

  std::string filled_in(const std::string& text, const std::string& model) const {
    std::string result;
    for (const char letter : text) {
      result += letter == '@'   ? concat("model=", model, " backend=", platform_.backend)
                : letter == 'Q' ? "queue max-size-buffers=2"
                                : std::string(1, letter);
    }
    return result;
  }

  Knobs::Choices good_values(const std::string& model) const {
    return {{"model", {model, model_, follower_}},
            {"backend", {platform_.backend, platform_.backend, "cpu"}},
            {"precision", {"auto", "fp32"}},
            {"input", {"", "image"}},
            {"input-size", {"", "64x64"}},
            {"outputs", {"", "brightness", "heatmaps,brightness"}},
            {"tensors", {"brightness"}},
            {"tensor", {"", "heatmaps"}},
            {"mean", {"", "10", "1,2,3"}},
            {"std", {"", "200"}},
            {"roi-type", {"", "", "person"}},
            {"stream-id", {"", "door"}},
            {"angles", {"", "left_knee"}},
            {"provider", {""}},
            {"parts", {""}}};
  }

  const std::string follower_ = write_following_marker_model(folder_);
  const std::string two_stages_ = concat(write_centre_detector(folder_), ",", follower_);
};

TEST_P(Stress, NothingThatAnApplicationDoesHangsOrBreaksAPipeline) {
  // Between them, the GPUs go through every layout twice.
  const int place =
      static_cast<int>(std::ranges::find(platforms(), platform_.name, &Platform::name) - platforms().begin());
  const int first = number_from("SINEW_TEST_FIRST_SEED", 2 * place);
  const int rounds = number_from("SINEW_TEST_SEEDS", platform_.is_cpu() ? 20 : 2);
  for (int seed = first; seed < first + rounds && !HasFailure(); ++seed) play_round(seed);
}

INSTANTIATE_TEST_SUITE_P(, Stress, ::testing::ValuesIn(platforms()), ::testing::PrintToStringParamName());

}  // namespace
}  // namespace sinew::test
