#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "analysis/inspect/diff/comparable.h"

// An outline as the matcher sees it: hashes of what each operator is, and of what lies around it.
// None depends on a name or on the order of the operators.
namespace tosac::diff {

// How much of an operator a hash covers, from most to least.
enum Detail : uint8_t {
  kExact,   // Every value.
  kLayout,  // Its attributes and the types of its tensors, or a port's position.
  kShape,   // The shapes of its results and weights.
  kType,
  kDetails,
};

enum Direction : uint8_t { kUp, kDown };

// A hash of a vertex and of those up to `radius` steps from it in one direction.
struct Context {
  Detail detail;
  int radius;       // 0 for no limit.
  bool skips_glue;  // Sees through what quantisation and layout add: RESCALE, RESHAPE and so on.
};

enum ContextName : uint8_t {
  kExactNear,
  kExactAll,
  kLayoutNext,
  kLayoutNear,
  kLayoutFar,
  kLayoutAll,
  kSkeletonNext,
  kSkeletonNear,
  kSkeletonAll,
  kTypesNear,
  kContexts,
};

struct Link {
  static constexpr uint32_t kParent = UINT32_MAX;  // The slot that ties a region to its operator.

  uint32_t vertex = 0;
  uint32_t slot = 0;    // The reader's operand. It is 0 for both of a commutative operator.
  uint32_t result = 0;  // Of the writer.
};

struct Vertex {
  std::array<std::vector<Link>, 2> links;  // Per direction.
  std::array<uint64_t, kDetails> labels = {};
  std::array<std::array<uint64_t, kContexts>, 2> contexts = {};
  // The signs of some of its weights, or else of the nearest ones in each direction. They survive
  // quantisation and fine-tuning.
  std::array<uint64_t, 2> signs = {};
  uint32_t nesting = 0;
  bool is_glue = false;
  bool is_commutative = false;
  bool has_fingerprint = false;  // It has constants too varied to recur by chance.
};

constexpr uint64_t mix(uint64_t a, uint64_t b) {
  uint64_t x = (a ^ (a >> 29)) * 0xbf58476d1ce4e5b9 + b + 0x9e3779b97f4a7c15;
  x = (x ^ (x >> 32)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

// The inputs, then the operators, then the outputs.
std::vector<Vertex> vertices_of(const Outline& outline);

// Per vertex, a hash of its place in the whole graph. Isomorphic graphs get the same ones.
std::vector<uint64_t> colours_of(const std::vector<Vertex>& vertices, Detail detail);

}  // namespace tosac::diff
