#include <algorithm>

#include "core/describe/catalog.h"
#include "gst-plugins/detect/chain.h"
#include "gst-plugins/detect/turns.h"
#include "gst-plugins/elements.h"
#include "gst-plugins/inference/setup.h"

namespace sinew::gst {
namespace {

/// Which stages of a two-stage model a property is meant for.
enum class Reach { First, Last, Both };

constexpr std::array kFirstStageProperties{"tiles", "tiles-per-pass", "fit"};
/// Those that describe one model, or the poses that leave. All the others go to both stages.
constexpr std::array kLastStageProperties{
    "input",     "mean",       "std",   "channel-order",  "outputs",       "input-size", "roi-type",
    "smoothing", "prediction", "masks", "standard-metas", "post-messages", "stats"};

constexpr Rect kTrialPicture{0, 0, 1280, 720};

Reach reach_of(std::string_view property) {
  const auto in = [&](const auto& names) { return std::count(names.begin(), names.end(), property) > 0; };
  return in(kFirstStageProperties) ? Reach::First : in(kLastStageProperties) ? Reach::Last : Reach::Both;
}

std::string as_utf8(const std::string& text) {
  g_autofree char* valid = g_utf8_make_valid(text.c_str(), -1);
  return valid;
}

std::string text_of(const Stage& stage, const char* property) {
  g_autofree char* text = nullptr;
  g_object_get(stage.owner_of(property), property, &text, nullptr);
  return text ? text : "";
}

GstStructure* stats_of(const Stage& stage) {
  GstStructure* stats = nullptr;
  g_object_get(stage.infer(), "stats", &stats, nullptr);
  return stats;
}

/// Throws what the stage would find wrong with the model.
void try_out(const Stage& stage, const std::string& path) {
  if (path.empty()) return;
  Setup::make(LoadedModel::load({path}), {.backend = {.name = "cpu", .threads = 1},
                                          .outputs = split_list(text_of(stage, "outputs")),
                                          .input_size = text_of(stage, "input-size"),
                                          .needs = {.poses = true},
                                          .picture = kTrialPicture});
}

class PoseDetect {
 public:
  explicit PoseDetect(GstBin* bin) : shell_(GST_ELEMENT(bin)), chain_(bin, [this] { await_model(); }) {}

  const Chain& chain() const { return chain_; }

  void set(std::string_view property, const GValue& value) {
    if (property == "model") {
      const char* model = g_value_get_string(&value);
      return change_model(model ? model : kDefaultModel);
    }
    turns_.run([&] {
      const Reach reach = reach_of(property);
      if (reach != Reach::Last) forward(chain_.detector(), property, value);
      if (reach != Reach::First) forward(chain_.last(), property, value);
      if (reach == Reach::First) share_first_stage_properties();
    });
    if (property == "roi-type") change_model(std::nullopt);
  }

  void get(std::string_view property, GValue& value) {
    if (property == "stats") return g_value_take_boxed(&value, stats());
    if (property == "model") return turns_.run([&] { g_value_set_string(&value, model_.c_str()); });
    const Stage& stage = reach_of(property) == Reach::First ? chain_.detector() : chain_.last();
    g_object_get_property(stage.owner_of(property.data()), property.data(), &value);
  }

  bool start() {
    turns_.run([&] {
      failed_ = false;
      try {
        use(stages_for(model_));
        chain_.start();
        running_ = true;
      } catch (const std::exception& error) {
        GST_ELEMENT_ERROR(shell_, RESOURCE, NOT_FOUND, ("%s", as_utf8(error.what()).c_str()), (nullptr));
      }
    });
    return running_;
  }

  /// Once no data flows.
  void stop() {
    turns_.run([&] { running_ = false; });
    chain_.stop();
  }

  /// What the application should hear in place of a child's message, if anything.
  Message translate(Message message) {
    // Both stages fail alike on a missing device.
    if (GST_MESSAGE_TYPE(message.get()) == GST_MESSAGE_ERROR && failed_.exchange(true)) return nullptr;
    if (!gst_message_has_name(message.get(), "sinew-stats")) return message;
    if (GST_MESSAGE_SRC(message.get()) != GST_OBJECT(chain_.last().infer())) return nullptr;
    return Message(gst_message_new_element(GST_OBJECT(shell_), stats()));
  }

 private:
  static void forward(const Stage& stage, std::string_view property, const GValue& value) {
    g_object_set_property(stage.owner_of(property.data()), property.data(), &value);
  }

  /// The detector's stage keeps their values, and the last stage has them only while it is the first too.
  void share_first_stage_properties() const {
    for (const char* property : kFirstStageProperties) {
      GObject* keeper = chain_.detector().owner_of(property);
      g_auto(GValue) value = G_VALUE_INIT;
      g_object_get_property(keeper, property, &value);
      if (chain_.has_detector())
        g_param_value_set_default(g_object_class_find_property(G_OBJECT_GET_CLASS(keeper), property), &value);
      forward(chain_.last(), property, value);
    }
  }

  ModelStages stages_for(const std::string& model) const {
    const bool given_regions = !text_of(chain_.last(), "roi-type").empty();
    return find_stages(model, {.finder = !given_regions});
  }

  void use(const ModelStages& stages) {
    chain_.use(stages);
    share_first_stage_properties();
  }

  /// With no model, it finds the stages of the present one again.
  void change_model(const std::optional<std::string>& model) {
    const auto task = [this, model] { check_and_use(model.value_or(model_)); };
    running_ ? turns_.run_in_background(task) : turns_.run(task);
  }

  /// In every-frame mode a new model holds from the next frame on, so that results repeat.
  void await_model() {
    if (!turns_.is_busy_in_background()) return;
    g_autoptr(GstStructure) stats = stats_of(chain_.last());
    if (g_strcmp0(gst_structure_get_string(stats, "mode"), "live") != 0) turns_.run([] {});
  }

  /// Each infer would refuse a bad model by itself, but the stages must change together or not at all.
  void check_and_use(const std::string& model) {
    try {
      if (running_) {
        const ModelStages stages = stages_for(model);
        if (stages.paths.size() > 1) try_out(chain_.detector(), stages.paths[0]);
        try_out(chain_.last(), stages.paths.back());
        use(stages);
      }
      model_ = model;
    } catch (const std::exception& error) {
      const std::string text = as_utf8(concat(error.what(), "\nCarrying on with ", model_));
      GST_ELEMENT_WARNING(shell_, RESOURCE, NOT_FOUND, ("%s", text.c_str()), (nullptr));
    }
  }

  GstStructure* stats() const {
    GstStructure* all = stats_of(chain_.last());
    if (!chain_.has_detector()) return all;
    g_autoptr(GstStructure) detector = stats_of(chain_.detector());
    for (int i = 0; i < gst_structure_n_fields(detector); ++i) {
      const char* field = gst_structure_nth_field_name(detector, i);
      gst_structure_set_value(all, concat("detector-", field).c_str(),
                              gst_structure_get_value(detector, field));
    }
    return all;
  }

  GstElement* shell_;
  Chain chain_;
  std::string model_ = kDefaultModel;
  std::atomic<bool> running_ = false;
  std::atomic<bool> failed_ = false;
  /// For `model_`, and for every change to the stages. It comes last, as it waits for its thread.
  Turns turns_;
};

/// The GObject, and the C callbacks that lead from it to its PoseDetect.
struct BinShell {
  GstBin parent;
  PoseDetect* self;

  static PoseDetect& of(gpointer shell) { return *static_cast<BinShell*>(shell)->self; }
  static GstBinClass* base_class() { return GST_BIN_CLASS(g_type_class_peek(GST_TYPE_BIN)); }

  static void init(GTypeInstance* instance, gpointer) {
    auto* shell = reinterpret_cast<BinShell*>(instance);
    shell->self = new PoseDetect(&shell->parent);
    const auto repeat =
        +[](GstElement*, GstBuffer* frame, gpointer bin) { g_signal_emit_by_name(bin, "poses", frame); };
    g_signal_connect(shell->self->chain().last().parser(), "poses", G_CALLBACK(repeat), shell);
  }

  static void finalize(GObject* object) {
    delete &of(object);
    G_OBJECT_CLASS(base_class())->finalize(object);
  }

  static GstStateChangeReturn change_state(GstElement* shell, GstStateChange change) {
    if (change == GST_STATE_CHANGE_READY_TO_PAUSED && !of(shell).start()) return GST_STATE_CHANGE_FAILURE;
    const GstStateChangeReturn result = GST_ELEMENT_CLASS(base_class())->change_state(shell, change);
    const bool never_started =
        change == GST_STATE_CHANGE_READY_TO_PAUSED && result == GST_STATE_CHANGE_FAILURE;
    if (change == GST_STATE_CHANGE_PAUSED_TO_READY || never_started) of(shell).stop();
    return result;
  }

  static void handle_message(GstBin* shell, GstMessage* from_child) {
    Message message(from_child);
    // Children already post while the constructor links them.
    if (PoseDetect* self = reinterpret_cast<BinShell*>(shell)->self)
      message = self->translate(std::move(message));
    if (message) base_class()->handle_message(shell, message.release());
  }

  static void install_properties(GObjectClass* object_class) {
    object_class->set_property = [](GObject* shell, guint, const GValue* value, GParamSpec* property) {
      of(shell).set(property->name, *value);
    };
    object_class->get_property = [](GObject* shell, guint, GValue* value, GParamSpec* property) {
      of(shell).get(property->name, *value);
    };
    guint id = 0;
    g_object_class_install_property(
        object_class, ++id,
        g_param_spec_string("model", "model",
                            "A name from `sinew fetch --list`, an ONNX or TFLite file, a MediaPipe .task "
                            "bundle, or DETECTOR,LANDMARKS",
                            kDefaultModel,
                            static_cast<GParamFlags>(G_PARAM_READWRITE | GST_PARAM_MUTABLE_PLAYING)));
    for (const ElementSpec* spec : Stage::specs()) {
      for (const PropertySpec* property : spec->properties) {
        if (!g_object_class_find_property(object_class, property->name))
          g_object_class_install_property(object_class, ++id, property->make());
      }
    }
  }

  static void init_class(gpointer shell_class, gpointer) {
    G_OBJECT_CLASS(shell_class)->finalize = finalize;
    GST_BIN_CLASS(shell_class)->handle_message = handle_message;
    install_properties(G_OBJECT_CLASS(shell_class));

    GstElementClass* element_class = GST_ELEMENT_CLASS(shell_class);
    element_class->change_state = change_state;
    gst_element_class_set_static_metadata(element_class, "Pose detector", "Filter/Analyzer/Video",
                                          "Finds and tracks people's poses, with any pose model",
                                          "The Sinew authors");
    Chain::add_pad_templates(element_class);
    poseparse_spec().extend_class(element_class);
  }
};

}  // namespace

bool register_posedetect(GstPlugin* plugin) {
  const GTypeInfo info{.class_size = sizeof(GstBinClass),
                       .class_init = BinShell::init_class,
                       .instance_size = sizeof(BinShell),
                       .instance_init = BinShell::init};
  return gst_element_register(plugin, "posedetect", GST_RANK_NONE,
                              g_type_register_static(GST_TYPE_BIN, "SinewPoseDetect", &info, GTypeFlags{}));
}

}  // namespace sinew::gst
