#pragma once

#include "gst-plugins/element/element.h"

namespace sinew::gst {

const ElementSpec& tensorconvert_spec();
const ElementSpec& infer_spec();
const ElementSpec& poseparse_spec();
const ElementSpec& posedetect_spec();
const ElementSpec& poseoverlay_spec();
const ElementSpec& poseevents_spec();
const ElementSpec& posejson_spec();
const ElementSpec& tensorjson_spec();
const ElementSpec& tensorvideo_spec();

}  // namespace sinew::gst
