#pragma once

#include <vector>

#include "tosa/graph.h"

namespace tosac::api {

struct Affine {
  int32_t scale;
  int32_t bias;
};

inline constexpr Affine kFirstAffine = {2, 1};

// Four segments: operators, the shader "affine", the shader "mirror", and operators again. The
// shaders reach ports as a uniform buffer, an image and a tensor of bytes. "affine" has push
// constants, which start as kFirstAffine.
Graph shader_model();

std::vector<Tensor> shader_model_inputs(int seed);
std::vector<Tensor> shader_model_outputs(int seed, Affine affine);

}  // namespace tosac::api
