#include "core/stream/planner.h"

#include <utility>

#include "core/describe/model_stages.h"
#include "core/describe/part_models.h"

namespace sinew {
namespace {

bool is_automatic(const PlanConfig& config) {
  return config.naming != Naming::OneModel && (config.model.name.empty() || config.model.name == "auto");
}

ModelStages stages_named(const PlanConfig& config) {
  const std::string& name = config.model.name;
  if (config.naming != Naming::OneModel)
    return find_stages(name, {.masks = config.outputs.masks, .finder = config.naming == Naming::PoseStages});
  if (name.empty())
    fail(ErrorKind::Settings, "no model is set; give one with model=FILE.onnx or model=FILE.tflite");
  return {name, {find_model(name)}};
}

std::vector<std::pair<PartRole, LoadedModel>> load_parts(const ModelSettings& settings) {
  std::vector<std::pair<PartRole, LoadedModel>> loaded;
  for (const PartModels& models : find_parts(settings.parts, settings.name)) {
    const auto add = [&](PartStep step, const std::string& path) {
      if (!path.empty()) loaded.emplace_back(PartRole{models.kind, step}, LoadedModel::load_part(path));
    };
    add(PartStep::Finder, models.finder);
    add(PartStep::Refiner, models.refiner);
    add(PartStep::Landmarks, models.landmarks);
  }
  return loaded;
}

/// What describes one model is meant for the body's landmark model. The others only have to find things.
PlanConfig for_other_stages(PlanConfig config) {
  config.model.outputs.clear();
  config.model.input_size.clear();
  config.outputs = {.poses = true};
  config.supplied.clear();
  return config;
}

}  // namespace

void Planner::start(const PlanConfig& config) {
  stop();
  const std::lock_guard lock(mutex_);
  config_ = accepted_.config = config;
  is_settled_ = false;
  thread_ = std::thread(&Planner::work, this);
  worker_ = thread_.get_id();
}

void Planner::stop() {
  std::unique_lock lock(mutex_);
  config_.reset();
  changed_.notify_all();
  lock.unlock();
  if (thread_.joinable()) thread_.join();
  loaded_ = accepted_ = {};
  lock.lock();
  plans_ = {};
}

void Planner::configure(const PlanConfig& config) {
  const std::lock_guard lock(mutex_);
  if (!config_ || config_ == config) return;
  config_ = config;
  is_settled_ = false;
  changed_.notify_all();
}

Plans Planner::newest() const {
  const std::lock_guard lock(mutex_);
  return plans_;
}

Plans Planner::settled() const {
  std::unique_lock lock(mutex_);
  // The observer may ask from the planner's own thread.
  changed_.wait(lock, [&] { return !config_ || is_settled_ || std::this_thread::get_id() == worker_; });
  return plans_;
}

void Planner::work() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] { return !config_ || !is_settled_; });
    if (!config_) return;
    const PlanConfig config = *config_;
    lock.unlock();

    Plans plans;
    try {
      plans = failing_as(ErrorKind::Model, [&] { return plan_or_refuse(config); });
    } catch (const std::exception& error) {
      observer_.on_error(error);
    }

    lock.lock();
    std::swap(plans_, plans);
    is_settled_ = config_ == config;
    changed_.notify_all();
    // Freeing a model takes long enough to delay a frame that waits for the lock.
    lock.unlock();
    plans = {};
    lock.lock();
  }
}

Plans Planner::plan_or_refuse(const PlanConfig& config) {
  try {
    return plan(config);
  } catch (const Error& error) {
    // First the model's settings are taken back, and if they have not changed, what the consumers ask for.
    PlanConfig kept = config;
    kept.model = accepted_.config.model;
    const bool refuses_model = kept != config || config.generation != accepted_.config.generation;
    if (!refuses_model) {
      kept.naming = accepted_.config.naming;
      kept.outputs = accepted_.config.outputs;
      kept.supplied = accepted_.config.supplied;
      if (kept == config || !accepted_.last) throw;
    }
    accepted_.config.generation = config.generation;
    loaded_ = accepted_;
    Plans plans = plan_or_refuse(kept);
    if (refuses_model) observer_.on_refusal(config.model, kept.model);
    observer_.on_warning(Error(concat(error.what(), "\nCarrying on with ", loaded_.name), error.kind()));
    return plans;
  }
}

bool Planner::has_loaded(const PlanConfig& config) const {
  const PlanConfig& old = loaded_.config;
  // Until the stream has started, a wish for masks may still change which model is the best.
  const bool chooses_again = is_automatic(config) && !old.stream && old.outputs.masks != config.outputs.masks;
  return loaded_.last && !chooses_again && old.model.name == config.model.name &&
         old.naming == config.naming && old.generation == config.generation;
}

// A change of parts alone leaves the body's models, and so everyone's ids, as they are.
void Planner::load(const PlanConfig& config) {
  if (!has_loaded(config)) {
    const auto [name, paths] = stages_named(config);
    loaded_ = {.name = is_automatic(config) ? name : config.model.name,
               .last = LoadedModel::load(paths.back())};
    if (paths.size() > 1) {
      LoadedModel finder = LoadedModel::load(paths.front());
      finder.description = as_finder(finder.description);
      loaded_.finder = std::move(finder);
    }
  }
  if (loaded_.config.model.parts != config.model.parts) loaded_.parts = load_parts(config.model);
  loaded_.config = config;
}

Plans Planner::plan(const PlanConfig& config) {
  load(config);
  const LoadedModel& last = loaded_.last.value();
  Plans plans{.role = last.description->role};
  if (!config.stream) return plans;

  plans.last = StagePlan::make(last, config, sessions_);
  if (loaded_.finder) plans.finder = StagePlan::make(*loaded_.finder, for_other_stages(config), sessions_);
  for (const auto& [role, model] : loaded_.parts)
    plans.parts.push_back({role, StagePlan::make(model, for_other_stages(config), sessions_)});
  announce(plans);
  accepted_ = loaded_;
  return plans;
}

void Planner::announce(const Plans& plans) {
  const ModelDescription& model = *plans.last->model.description;
  const bool is_new = !accepted_.last || accepted_.last->description.get() != &model;
  if (is_new && is_automatic(loaded_.config)) observer_.on_choice(loaded_.name);
  std::vector all{plans.finder, plans.last};
  for (const PartPlan& part : plans.parts) all.push_back(part.plan);
  for (const auto& plan : all) {
    if (!plan) continue;
    observer_.on_plan(*plan);
    if (!plan->gpu_failure.empty())
      observer_.on_warning(Error(plan->gpu_failure + kOnWithTheCpu, ErrorKind::Device));
  }
  const auto wants_masks = [](const PlanConfig& config) {
    return config.outputs.poses && config.outputs.masks;
  };
  if (wants_masks(loaded_.config) && (is_new || !wants_masks(accepted_.config)) &&
      model.mask_tensors.empty()) {
    observer_.on_warning(
        Error(concat("masks are wanted, but ", loaded_.name, " gives none; blazepose-full and bodypix do"),
              ErrorKind::Settings));
  }
}

}  // namespace sinew
