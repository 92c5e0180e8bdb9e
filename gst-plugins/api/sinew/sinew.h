/* Reads the poses, masks and tensors that Sinew's elements put on buffers. pkg-config: sinew-1.0 */
#ifndef SINEW_SINEW_H
#define SINEW_SINEW_H

#include <gst/gst.h>

G_BEGIN_DECLS

#define SINEW_API __attribute__((visibility("default")))

/**
 * SinewPoses:
 *
 * The people in one frame. Like #SinewPose and #SinewTensor it never changes, may be used from any thread,
 * and stays valid after its buffer is gone.
 */
typedef struct _SinewPoses SinewPoses;

/**
 * SinewPose:
 *
 * One person. Coordinates are pixels of the buffer as stored.
 */
typedef struct _SinewPose SinewPose;

/**
 * SinewTensor:
 *
 * A dense, row-major array in host memory.
 */
typedef struct _SinewTensor SinewTensor;

SINEW_API GType sinew_poses_get_type(void);
SINEW_API GType sinew_pose_get_type(void);
SINEW_API GType sinew_tensor_get_type(void);
SINEW_API void sinew_poses_free(SinewPoses* poses);
SINEW_API void sinew_pose_free(SinewPose* pose);
SINEW_API void sinew_tensor_free(SinewTensor* tensor);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SinewPoses, sinew_poses_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SinewPose, sinew_pose_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SinewTensor, sinew_tensor_free)

/**
 * sinew_want:
 * @element: an element with a sink pad, downstream of `poseparse` or `infer`, such as an `appsink`
 * @masks: whether to compute masks
 * @tensors: (array zero-terminated=1) (nullable): the names of any of the model's tensors
 *
 * Says what is read at @element beyond poses. Only what someone wants is computed. A call replaces the last
 * one for that element, and may be made at any time.
 *
 * Returns: %FALSE if the element has no sink pad
 */
SINEW_API gboolean sinew_want(GstElement* element, gboolean masks, const char* const* tensors);

/**
 * sinew_poses_from_buffer:
 *
 * Returns: (transfer full) (nullable): %NULL if the buffer has not passed `poseparse`
 */
SINEW_API SinewPoses* sinew_poses_from_buffer(GstBuffer* buffer);

/**
 * sinew_poses_from_message:
 *
 * Returns: (transfer full) (nullable): %NULL unless it is a `sinew-poses` message
 */
SINEW_API SinewPoses* sinew_poses_from_message(GstMessage* message);

/**
 * sinew_poses_get_source_pts:
 *
 * Returns: the timestamp of the frame that was inferred, or %GST_CLOCK_TIME_NONE
 */
SINEW_API GstClockTime sinew_poses_get_source_pts(const SinewPoses* poses);

/**
 * sinew_poses_get_skeleton:
 *
 * Returns: (nullable): such as `coco-17`, or %NULL while the model loads
 */
SINEW_API const char* sinew_poses_get_skeleton(const SinewPoses* poses);

/**
 * sinew_poses_get_joint_names:
 *
 * Returns: (transfer full) (array zero-terminated=1): in the order of the keypoints
 */
SINEW_API char** sinew_poses_get_joint_names(const SinewPoses* poses);

/**
 * sinew_poses_get_people:
 *
 * Returns: (transfer full) (element-type SinewPose): a list for g_autolist(SinewPose)
 */
SINEW_API GList* sinew_poses_get_people(const SinewPoses* poses);

/**
 * sinew_poses_get_masks:
 *
 * Each is `uint8` [height, width], where 255 is inside; see sinew_tensor_to_frame(). There is one for each
 * person or one for all, as the model has it, and none unless masks are wanted.
 *
 * Returns: (transfer full) (element-type SinewTensor): a list for g_autolist(SinewTensor)
 */
SINEW_API GList* sinew_poses_get_masks(const SinewPoses* poses);

/**
 * sinew_pose_get_id:
 *
 * Returns: a number from 1 that stays with the person from frame to frame
 */
SINEW_API int sinew_pose_get_id(const SinewPose* pose);
SINEW_API float sinew_pose_get_score(const SinewPose* pose);

/**
 * sinew_pose_get_box:
 * @x: (out):
 * @y: (out):
 * @width: (out):
 * @height: (out):
 */
SINEW_API void sinew_pose_get_box(const SinewPose* pose, float* x, float* y, float* width, float* height);

/**
 * sinew_pose_get_joint:
 * @name: such as `left_knee`
 * @x: (out):
 * @y: (out):
 * @score: (out):
 *
 * Returns: %FALSE if the skeleton has no such joint
 */
SINEW_API gboolean sinew_pose_get_joint(const SinewPose* pose, const char* name, float* x, float* y,
                                        float* score);

/**
 * sinew_pose_get_keypoints:
 *
 * Returns: (transfer full): `float32` [joints, 3], as x, y and score
 */
SINEW_API SinewTensor* sinew_pose_get_keypoints(const SinewPose* pose);

/**
 * sinew_pose_get_world:
 *
 * Returns: (transfer full) (nullable): `float32` [joints, 3] in metres from the hips, if the model is 3D
 */
SINEW_API SinewTensor* sinew_pose_get_world(const SinewPose* pose);

/**
 * sinew_pose_get_part:
 * @name: `left_hand`, `right_hand` or `face`, as `posedetect parts=hands,face` finds them
 * @score: (out) (optional): how surely it is there
 *
 * Returns: (transfer full) (nullable): `float32` [points, 3], as x, y and score, or %NULL if it is not seen
 */
SINEW_API SinewTensor* sinew_pose_get_part(const SinewPose* pose, const char* name, float* score);

/**
 * sinew_pose_get_part_depth:
 * @name: as for sinew_pose_get_part()
 *
 * Returns: (transfer full) (nullable): `float32` [points], on the scale of x and growing away from the camera
 */
SINEW_API SinewTensor* sinew_pose_get_part_depth(const SinewPose* pose, const char* name);

/**
 * sinew_pose_get_part_joint_names:
 * @name: as for sinew_pose_get_part()
 *
 * Returns: (transfer full) (array zero-terminated=1): in the order of its points, and empty if it is not seen
 */
SINEW_API char** sinew_pose_get_part_joint_names(const SinewPose* pose, const char* name);

/**
 * sinew_tensors_from_buffer:
 * @name: a tensor that is wanted, or that `outputs` names
 *
 * Gives the newest result of the nearest `infer` that has this tensor, in the model's own layout: one for
 * each crop that the model looked at. There is none before the first result.
 *
 * Returns: (transfer full) (element-type SinewTensor): a list for g_autolist(SinewTensor)
 */
SINEW_API GList* sinew_tensors_from_buffer(GstBuffer* buffer, const char* name);

/**
 * sinew_tensor_get_dtype:
 *
 * Returns: the element type as NumPy names it, such as `float32`
 */
SINEW_API const char* sinew_tensor_get_dtype(const SinewTensor* tensor);

/**
 * sinew_tensor_get_shape:
 * @rank: (out):
 *
 * Returns: (array length=rank) (transfer none): the sides
 */
SINEW_API const gint64* sinew_tensor_get_shape(const SinewTensor* tensor, gsize* rank);

/**
 * sinew_tensor_get_data:
 * @size: (out): in bytes
 *
 * Returns: (array length=size) (element-type guint8) (transfer none): the elements
 */
SINEW_API gconstpointer sinew_tensor_get_data(const SinewTensor* tensor, gsize* size);

/**
 * sinew_tensor_to_frame:
 * @frame_x: (out):
 * @frame_y: (out):
 *
 * Maps a point to pixels of the frame: from a mask's own grid, or for a model's output from the pixels of the
 * model's input.
 */
SINEW_API void sinew_tensor_to_frame(const SinewTensor* tensor, float x, float y, float* frame_x,
                                     float* frame_y);

G_END_DECLS

#endif
