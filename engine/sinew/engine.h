/* Sinew's engine without GStreamer, for render loops. pkg-config: sinew-engine-1.0
 *
 * A call that fails gives NULL, false or SINEW_FAILED, and sinew_last_error() says why. One thread at a time
 * uses a device and all that was made from it. They may be freed in any order, and freeing NULL does
 * nothing. Fill a structure with zeros first: zero is every field's default, and NULL options are all zeros.
 */
#ifndef SINEW_ENGINE_H
#define SINEW_ENGINE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define SINEW_ENGINE_API extern "C" __attribute__((visibility("default")))
#else
#define SINEW_ENGINE_API extern
#endif

typedef enum SinewStatus { SINEW_FAILED, SINEW_OK, SINEW_BUSY } SinewStatus;

/* The calling thread's last failure. The text lasts until its next one. */
SINEW_ENGINE_API const char* sinew_last_error(void);

/* ---- Devices. engine-vulkan.h, engine-cuda.h and engine-opencl.h take the application's own. */

typedef struct SinewDevice SinewDevice;

typedef enum SinewPrecision {
  SINEW_PRECISION_AUTO,
  SINEW_PRECISION_FP32,
  SINEW_PRECISION_FP16,
  /* On the CPU only. */
  SINEW_PRECISION_INT8
} SinewPrecision;

typedef struct SinewDeviceOptions {
  /* The longest that one slice of a submitted inference should hold a GPU. Zero means no slicing. */
  uint32_t slice_budget_us;
  /* On the CPU. Zero means one for each big core. */
  uint32_t threads;
  SinewPrecision precision;
  void* reserved[4];
} SinewDeviceOptions;

/* Opens a device of Sinew's own: "cpu", "vulkan", "opencl" or "cuda". "auto" becomes the one that is fastest
 * for the first model opened on it, and is the CPU until then. */
SINEW_ENGINE_API SinewDevice* sinew_device_open(const char* backend, const SinewDeviceOptions* options);
SINEW_ENGINE_API void sinew_device_free(SinewDevice* device);
/* Where it runs: one of the four back ends, and the processor's name. They last as long as the device. */
SINEW_ENGINE_API const char* sinew_device_backend(const SinewDevice* device);
SINEW_ENGINE_API const char* sinew_device_name(const SinewDevice* device);

/* ---- Tracked poses */

typedef struct SinewTracker SinewTracker;

/* What must be done to a frame to show it upright. */
typedef enum SinewRotation {
  SINEW_ROTATE_NONE,
  SINEW_ROTATE_RIGHT,
  SINEW_ROTATE_180,
  SINEW_ROTATE_LEFT
} SinewRotation;

typedef struct SinewTrackerOptions {
  /* Zero means 150, and the model's own threshold. */
  uint32_t max_people;
  float min_score;
  /* A result from a frame older than this shows nobody. Zero means 1000. */
  uint32_t max_age_ms;
  SinewRotation rotation;
  /* The frames are mirror images, so left and right must be told apart accordingly. */
  bool mirrored;
  bool no_smoothing;
  /* Hold the newest result, instead of moving it forward to the time that is asked for. */
  bool no_prediction;
  /* Search for small people in this many tiles along the longer side. Zero is automatic, and 1 is off. */
  size_t tiles;
  /* Compute SinewPeople.masks too. It fails for a model that has none. */
  bool masks;
  /* For recordings: submitting a frame waits for its result, so none is passed over. */
  bool every_frame;
  /* Each frame is a photo: it is searched whole, nobody is followed, and submitting it waits. */
  bool photos;
  /* What to find beside each body, such as "hands,face". It is read while the tracker opens. */
  const char* parts;
  void* reserved[1];
} SinewTrackerOptions;

/* Named by their bytes in memory. Alpha is ignored. */
typedef enum SinewPixelFormat {
  SINEW_PIXELS_RGBA,
  SINEW_PIXELS_BGRA,
  SINEW_PIXELS_RGB,
  SINEW_PIXELS_BGR,
  SINEW_PIXELS_NV12,
  SINEW_PIXELS_I420,
  SINEW_PIXELS_YUY2
} SinewPixelFormat;

typedef struct SinewPixels {
  SinewPixelFormat format;
  uint32_t width;
  uint32_t height;
  const void* planes[3];
  /* Bytes from one row to the next. Zero means that nothing lies between rows. */
  uint32_t strides[3];
  /* YUV is BT.601 with levels from 16 to 235, unless these say otherwise. */
  bool bt709;
  bool full_range;
  void* reserved[4];
} SinewPixels;

/* In pixels of the frame as stored. z is depth on the scale of x, for models that give it. */
typedef struct SinewJoint {
  float x, y, z, score;
} SinewJoint;

typedef struct SinewBone {
  int from, to;
} SinewBone;

/* A hand or a face. */
typedef struct SinewPart {
  /* "left_hand", "right_hand" or "face". Sides are the person's own. */
  const char* name;
  float score;
  size_t joint_count;
  const SinewJoint* joints;
  const char* const* joint_names;
  /* A face's are the outlines of its features. */
  size_t bone_count;
  const SinewBone* bones;
  void* reserved[4];
} SinewPart;

typedef struct SinewPerson {
  /* From 1, and the same from frame to frame. */
  int id;
  float score;
  float left, top, width, height;
  /* SinewPeople.joint_count of them. */
  const SinewJoint* joints;
  /* x, y and z of each joint, in metres from the middle of the hips. NULL unless the model is 3D. */
  const float* world;
  /* Those that were asked for and are seen. In a close-up of them alone, the body's joints all score 0. */
  size_t part_count;
  const SinewPart* parts;
  void* reserved[2];
} SinewPerson;

/* Where a person is, or where anyone is, as the model has it. */
typedef struct SinewMask {
  uint32_t width, height;
  /* Row by row, with 255 for fully inside. */
  const uint8_t* coverage;
  /* (x, y) of the mask lies at (m[0] x + m[1] y + m[2], m[3] x + m[4] y + m[5]) of the frame. */
  float to_frame[6];
} SinewMask;

typedef struct SinewPeople {
  size_t count;
  const SinewPerson* people;
  size_t joint_count;
  const char* const* joint_names;
  size_t bone_count;
  const SinewBone* bones;
  /* How many results there have been, and the time of the frame that the newest came from. */
  uint64_t results;
  int64_t source_time_ns;
  size_t mask_count;
  const SinewMask* masks;
} SinewPeople;

/* `model` is a file, a name from `sinew fetch`, a MediaPipe bundle or "FINDER,LANDMARKS". NULL or "auto" is
 * the best that is installed. It is planned for frames of this size, and others are fitted to that. Opening
 * takes long, so do it before the loop. */
SINEW_ENGINE_API SinewTracker* sinew_tracker_open(SinewDevice* device, const char* model, uint32_t width,
                                                  uint32_t height, const SinewTrackerOptions* options);
/* Waits for the inference that is running. */
SINEW_ENGINE_API void sinew_tracker_free(SinewTracker* tracker);

/* Offers a frame, which is read before the call returns. SINEW_BUSY means that it was passed over. Times
 * are on any one clock, and one that goes backwards starts afresh. */
SINEW_ENGINE_API SinewStatus sinew_tracker_submit(SinewTracker* tracker, const SinewPixels* pixels,
                                                  int64_t time_ns);
/* The people as they should look at that time, without waiting. They last until the next poll. */
SINEW_ENGINE_API const SinewPeople* sinew_tracker_poll(SinewTracker* tracker, int64_t time_ns);
/* The oldest warning that has not been read, such as that max_people has left someone out, or NULL. Each is
 * given once, and its text lasts until the next call. */
SINEW_ENGINE_API const char* sinew_tracker_next_warning(SinewTracker* tracker);

/* ---- Any model, on tensors */

typedef struct SinewPlan SinewPlan;
typedef struct SinewBuffer SinewBuffer;
typedef struct SinewCommands SinewCommands;

typedef struct SinewInputShape {
  const char* name;
  size_t rank;
  const int64_t* sides;
} SinewInputShape;

typedef struct SinewPlanOptions {
  /* Any of the model's tensors, inner ones too. None means the model's own outputs. */
  size_t output_count;
  const char* const* outputs;
  /* For inputs with free sides. */
  size_t shape_count;
  const SinewInputShape* shapes;
  void* reserved[4];
} SinewPlanOptions;

/* An input or an output: dense and row-major, in the model's own layout. */
typedef struct SinewPort {
  const char* name;
  /* As NumPy names it, such as "float32". */
  const char* dtype;
  size_t rank;
  const int64_t* sides;
  size_t bytes;
  /* An output's newest result on the host, until the next submission. Otherwise NULL. */
  const void* data;
} SinewPort;

/* `model` is an ONNX or TFLite file, or a name from `sinew fetch`. */
SINEW_ENGINE_API SinewPlan* sinew_plan_open(SinewDevice* device, const char* model,
                                            const SinewPlanOptions* options);
/* Waits for the inference that is running. */
SINEW_ENGINE_API void sinew_plan_free(SinewPlan* plan);
/* NULL past the last. Where shapes depend on data, an output has none until there is a result. */
SINEW_ENGINE_API const SinewPort* sinew_plan_input(const SinewPlan* plan, size_t index);
SINEW_ENGINE_API const SinewPort* sinew_plan_output(const SinewPlan* plan, size_t index);

/* Names the application's memory, which is copied at each submission. For inputs only. */
SINEW_ENGINE_API SinewBuffer* sinew_buffer_from_host(const void* data, size_t bytes);
/* Frees only the name. Commands and submissions that were given it go on using the memory. */
SINEW_ENGINE_API void sinew_buffer_free(SinewBuffer* buffer);

/* Starts an inference, with a buffer for each input, unless the last one has yet to be polled. With no
 * `outputs`, the results come to the host, in SinewPort.data. Otherwise there is one on the device for each.
 * Buffers on the device are in use until a poll says that it is over. */
SINEW_ENGINE_API SinewStatus sinew_plan_submit(SinewPlan* plan, SinewBuffer* const* inputs,
                                               SinewBuffer* const* outputs);
/* How the last submission went: SINEW_BUSY while it runs. The first never waits, and the second does. */
SINEW_ENGINE_API SinewStatus sinew_plan_poll(SinewPlan* plan);
SINEW_ENGINE_API SinewStatus sinew_plan_wait(SinewPlan* plan);

/* The whole inference between these buffers on the device, for the application to run as often as it likes.
 * It fails if any part of the plan needs the CPU. */
SINEW_ENGINE_API SinewCommands* sinew_plan_record(SinewPlan* plan, SinewBuffer* const* inputs,
                                                  SinewBuffer* const* outputs);
/* The device must be done with them. */
SINEW_ENGINE_API void sinew_commands_free(SinewCommands* commands);

#endif
