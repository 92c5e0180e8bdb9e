#pragma once

// GStreamer's analytics library, as far as this version has it. The build defines SINEW_HAVE_ANALYTICS.

#include <gst/gst.h>

#ifdef SINEW_HAVE_ANALYTICS
#define GST_USE_UNSTABLE_API
#include <gst/analytics/analytics.h>
#if GST_CHECK_VERSION(1, 26, 0)
#define SINEW_HAVE_TENSOR_META
#endif
#if GST_CHECK_VERSION(1, 28, 0)
#define SINEW_HAVE_TENSOR_CAPS
#endif
// It comes with 1.30, and is in the development releases before that.
#if __has_include(<gst/analytics/gstanalyticskeypointmtd.h>)
#define SINEW_HAVE_KEYPOINT_META
#endif
#endif
