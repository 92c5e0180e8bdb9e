#pragma once

// GStreamer's analytics library, as far as this version has it. The build defines SINEW_HAVE_ANALYTICS.

#include <gst/gst.h>

#ifdef SINEW_HAVE_ANALYTICS
#define GST_USE_UNSTABLE_API
#include <gst/analytics/analytics.h>
#if GST_CHECK_VERSION(1, 26, 0)
#define SINEW_HAVE_TENSOR_META
#endif
#endif
