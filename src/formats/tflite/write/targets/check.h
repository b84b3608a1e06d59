/* What a runtime would reject in a TFLite file, or leave to the CPU. */
#pragma once

#include "base/findings.h"
#include "base/os/file.h"
#include "formats/tflite/write/core/profile.h"

/* Notes each such operator, under the name of its first result. The large buffers may be missing from `bytes`. */
tauto_status tauto_lite_check(tauto_bytes bytes, lite_runtime runtime, tauto_findings *findings);
