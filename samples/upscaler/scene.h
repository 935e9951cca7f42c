#pragma once

#include "picture.h"

namespace upscaler {

// Ray-traced balls on a chequered floor: curved edges, thin lines and detail that fades away.
Picture render_scene(int width, int height);

}  // namespace upscaler
