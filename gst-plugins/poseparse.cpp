#include "core/base/limits.h"
#include "core/pose/host_output.h"
#include "core/pose/parser.h"
#include "core/pose/pose_json.h"
#include "gst-plugins/elements.h"
#include "gst-plugins/interop/people.h"
#include "gst-plugins/links/guidance.h"
#include "gst-plugins/links/needs.h"
#include "gst-plugins/links/pose_message.h"
#include "gst-plugins/memory/frame_memory.h"
#include "gst-plugins/video/video_stream.h"

namespace sinew::gst {
namespace {

using std::chrono::milliseconds;

constexpr ParserOptions kDefaults;

int in_milliseconds(Time time) { return static_cast<int>(time / milliseconds(1)); }

const auto kMinScore = real_property(
    "min-score", "People who score less are left out (-1 = the model family's default)", {-1, 1, -1});
const auto kMaxPoses =
    int_property("max-poses", "The most people in a frame", {1, kMaxPeople, kDefaults.max_poses});
const auto kMaxAge = int_property("max-age", "Milliseconds for which a result is shown on later frames",
                                  {0, G_MAXINT, in_milliseconds(kDefaults.max_age)});
const auto kSmoothing =
    flag_property("smoothing", "Steady each person's joints over time", kDefaults.smoothing);
const auto kPrediction =
    flag_property("prediction", "Move an older result forward to each frame's time, instead of holding it",
                  kDefaults.prediction);
const auto kMirrored =
    flag_property("mirrored", "The input is a mirror image; left and right stay anatomical", false);
const auto kMasks =
    flag_property("masks", "Compute masks even if no element downstream asks for them", false);
const auto kSearchInterval =
    int_property("search-interval", "Milliseconds between a resting detector's searches for newcomers",
                 {0, G_MAXINT, in_milliseconds(kDefaults.search_interval)});
const auto kStandardMetas =
    flag_property("standard-metas", "Also describe each person in GStreamer's own metas", true);
const auto kPostMessages =
    flag_property("post-messages", "Post each frame's poses on the bus, as a sinew-poses message", false);

void add_signals(GstElementClass* shell_class) {
  g_signal_new("poses", G_TYPE_FROM_CLASS(shell_class), G_SIGNAL_RUN_LAST, 0, nullptr, nullptr, nullptr,
               G_TYPE_NONE, 1, GST_TYPE_BUFFER | G_SIGNAL_TYPE_STATIC_SCOPE);
}

bool has_pose_tensors(const Inference& inference) {
  const auto is_computed = [&](const std::string& name) { return host_output(inference, name) != nullptr; };
  return inference.selection.crops.empty() || std::ranges::all_of(inference.model->pose_tensors, is_computed);
}

class PoseParse final : public Element {
 public:
  using Element::Element;

 private:
  void start() override { downstream_needs_.clear(); }

  void stop() override {
    forget_everyone();
    stream_ = {};
  }

  void property_changed(const PropertySpec& property) override {
    if (&property == &kMirrored || &property == &kMasks) say_needs();
  }

  bool masks_wanted() const { return get(kMasks) || downstream_needs_.merged().masks; }

  void say_needs() {
    send_needs(sink_pad(), [this] {
      Needs needs = downstream_needs_.merged();
      needs.poses = true;
      needs.masks |= get(kMasks);
      needs.mirrored |= get(kMirrored);
      return needs;
    });
  }

  bool sink_event(Event event) override {
    stream_.observe(event.get());
    if (starts_afresh(event.get())) forget_everyone();
    if (needs_are_due(event.get())) say_needs();
    return Element::sink_event(std::move(event));
  }

  bool src_event(Event event) override {
    if (!downstream_needs_.note(event.get())) return Element::src_event(std::move(event));
    say_needs();
    return true;
  }

  bool sink_query(GstQuery* query) override {
    auto* question = question_in<GuidanceQuestion>(query);
    // Read first: a frame may show this to be a first stage, and then its news is no answer.
    const Bulletin::News news = bulletin_->read();
    if (!question || is_first_stage_) return Element::sink_query(query);
    question->bulletin = bulletin_;
    question->news = news;
    return true;
  }

  GstFlowReturn chain(Buffer frame) override {
    const TensorMeta* found = find<TensorMeta>(frame.get());
    if (!found) {
      fail(
          "frames reach poseparse without tensors; put tensorconvert ! infer model=FILE before it, with no "
          "flip or crop between them");
    }
    const TensorMeta tensors = *found;
    if (downstream_needs_.forget_departed()) say_needs();
    ParserOptions options = read_options();
    update(tensors, options);
    options.max_age -= tensors.hidden_age;
    bulletin_->post({parser_ ? parser_->guidance() : nullptr, tensors.frame.time, std::nullopt});

    frame = with_writable_metas(std::move(frame), tensors.counters.get());
    if (!tensors.keep) detach(frame.get(), find<TensorMeta>(frame.get()));
    if (const auto* earlier = find<PoseMeta>(frame.get())) detach(frame.get(), earlier);
    const std::shared_ptr<const PoseSet> poses = poses_for(frame.get(), tensors.frame, options);
    attach(frame.get(), PoseMeta{poses, tensors.counters});
    if (is_first_stage_ || !parser_)
      attach(frame.get(), ProposalMeta{parser_ ? parser_->proposals() : nullptr});
    if (!is_first_stage_) publish(frame.get(), poses);
    const GstFlowReturn flow = push(std::move(frame));
    bulletin_->post_flow(flow);
    return flow;
  }

  void publish(GstBuffer* frame, const std::shared_ptr<const PoseSet>& poses) {
    const Size size = stream_.format().stored_size(frame);
    if (get(kStandardMetas)) standard_metas_.attach(frame, size, *poses);
    g_signal_emit_by_name(shell(), "poses", frame);
    if (!get(kPostMessages)) return;
    GstStructure* content = wrap_parcel(std::make_shared<PoseMessage>(PoseMessage{poses}));
    const std::string json = pose_json_line({pts_of(frame), size, stream_.orientation()}, *poses);
    gst_structure_set(content, "pts", G_TYPE_UINT64, GST_BUFFER_PTS(frame), "json", G_TYPE_STRING,
                      json.c_str(), nullptr);
    gst_element_post_message(shell(), gst_message_new_element(GST_OBJECT(shell()), content));
  }

  ParserOptions read_options() const {
    ParserOptions options;
    if (const double score = get(kMinScore); score >= 0) options.min_score = static_cast<float>(score);
    options.max_poses = get(kMaxPoses);
    options.max_age = milliseconds(get(kMaxAge));
    options.smoothing = get(kSmoothing);
    options.prediction = get(kPrediction);
    options.masks = masks_wanted();
    options.search_interval = milliseconds(get(kSearchInterval));
    return options;
  }

  void update(const TensorMeta& tensors, const ParserOptions& options) {
    const auto& model = tensors.inference ? tensors.inference->model : tensors.model;
    if (model && model != model_) {
      parser_ = std::make_unique<PoseParser>(model);
      model_ = model;
      standard_metas_ = {};
      is_first_stage_ = model->role == Role::Detector;
    }
    if (!tensors.inference || tensors.inference->sequence == last_sequence_) return;
    last_sequence_ = tensors.inference->sequence;
    // A parser that joins a playing pipeline first sees results that were planned without it.
    if (has_pose_tensors(*tensors.inference)) parser_->update(*tensors.inference, options);
  }

  std::shared_ptr<const PoseSet> poses_for(GstBuffer* frame, const FrameStamp& stamp,
                                           const ParserOptions& options) const {
    auto poses = std::make_shared<PoseSet>(parser_ ? parser_->poses_at(stamp, options) : PoseSet());
    const FrameGeometry now = stream_.format().geometry_of(frame);
    if (now.stored != stamp.geometry.stored) transform(*poses, scale_between(stamp.geometry, now));
    return poses;
  }

  void forget_everyone() {
    model_.reset();
    parser_.reset();
    last_sequence_ = 0;
    bulletin_->post({});
  }

  VideoStream stream_;
  NeedsBook downstream_needs_;
  std::shared_ptr<const ModelDescription> model_;
  std::unique_ptr<PoseParser> parser_;
  StandardMetas standard_metas_;
  uint64_t last_sequence_ = 0;
  std::atomic<bool> is_first_stage_ = false;
  const std::shared_ptr<Bulletin> bulletin_ = std::make_shared<Bulletin>();
};

}  // namespace

const ElementSpec& poseparse_spec() {
  static const ElementSpec spec{
      .name = "poseparse",
      .type_name = "SinewPoseParse",
      .title = "Tensors to poses",
      .classification = "Filter/Analyzer/Video",
      .description = "Decodes, tracks and smooths the people that a pose model finds",
      .sink_caps = kAnyVideoCaps,
      .properties = {&kMinScore, &kMaxPoses, &kMaxAge, &kSmoothing, &kPrediction, &kMirrored, &kMasks,
                     &kSearchInterval, &kStandardMetas, &kPostMessages},
      .create = create_element<PoseParse>,
      .extend_class = add_signals};
  return spec;
}

}  // namespace sinew::gst
