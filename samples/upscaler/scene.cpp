#include "scene.h"

#include <algorithm>
#include <cmath>

namespace upscaler {
namespace {

struct Vec {
  float x, y, z;

  Vec operator+(Vec b) const { return {x + b.x, y + b.y, z + b.z}; }
  Vec operator-(Vec b) const { return {x - b.x, y - b.y, z - b.z}; }
  Vec operator*(Vec b) const { return {x * b.x, y * b.y, z * b.z}; }
  Vec operator*(float s) const { return {x * s, y * s, z * s}; }
};

float dot(Vec a, Vec b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
Vec unit(Vec a) { return a * (1 / std::sqrt(dot(a, a))); }
Vec mix(Vec a, Vec b, float t) { return a + (b - a) * t; }
float fraction(float value) { return value - std::floor(value); }

struct Ball {
  float x, z, radius;  // It rests on the floor, at y = 0.
  Vec colour;
  float mirror;
  Vec stripe_axis;  // Its length is the number of stripes per radius.

  [[nodiscard]] Vec centre() const { return {x, radius, z}; }
};

constexpr Ball kBalls[] = {
    {0.1F, 6.6F, 1.25F, {0.8F, 0.82F, 0.88F}, 0.85F, {}},
    {-2.25F, 5.4F, 0.85F, {0.75F, 0.05F, 0.04F}, 0.06F, {1.5F, 2.6F, 0.6F}},
    {2.3F, 5.2F, 0.75F, {0.02F, 0.2F, 0.62F}, 0.06F, {-3.6F, 2.2F, 1.2F}},
    {-0.85F, 3.9F, 0.36F, {0.95F, 0.55F, 0.04F}, 0.25F, {}},
    {0.85F, 3.7F, 0.28F, {0.03F, 0.42F, 0.2F}, 0.06F, {0.6F, 2.4F, -0.8F}},
    {-5.4F, 12, 1.1F, {0.35F, 0.08F, 0.5F}, 0.15F, {}},
    {5.6F, 13, 1.3F, {0.9F, 0.3F, 0.03F}, 0.06F, {0, 4, 0}},
};
constexpr Vec kSun = {-0.55F, 0.68F, -0.485F};
constexpr Vec kHaze = {0.9F, 0.76F, 0.62F};
constexpr Vec kCream = {0.86F, 0.82F, 0.72F};

struct Hit {
  float distance = INFINITY;
  const Ball* ball = nullptr;
};

Hit nearest_ball(Vec origin, Vec direction) {
  Hit hit;
  for (const Ball& ball : kBalls) {
    const Vec offset = ball.centre() - origin;
    const float along = dot(offset, direction);
    const float depth = along * along - dot(offset, offset) + ball.radius * ball.radius;
    if (along <= 0 || depth <= 0) continue;
    const float distance = along - std::sqrt(depth);
    if (distance > 1e-3F && distance < hit.distance) hit = {distance, &ball};
  }
  return hit;
}

Vec sky(Vec direction) {
  const Vec blue = mix({0.1F, 0.27F, 0.66F}, kHaze, std::exp(-6 * std::abs(direction.y)));
  return dot(direction, kSun) > 0.995F ? Vec{14, 13, 11} : blue;
}

// Two tones with gold lines between. They fade to their mean before they can alias.
Vec floor_colour(Vec point, float distance) {
  constexpr Vec kSlate = {0.035F, 0.05F, 0.075F};
  const float u = fraction((point.x + 0.6F * point.z) * 0.55F);
  const float v = fraction((point.z - 0.6F * point.x) * 0.55F);
  const bool on_line = fraction(2 * u) < 0.04F || fraction(2 * v) < 0.04F;
  const Vec tile = on_line ? Vec{0.7F, 0.4F, 0.08F} : (u < 0.5F) == (v < 0.5F) ? kCream : kSlate;
  return mix(mix(kCream, kSlate, 0.5F), tile, std::exp(-distance * distance / 900));
}

// How much of the sky the balls leave in sight.
float openness(Vec point, Vec normal) {
  float open = 1;
  for (const Ball& ball : kBalls) {
    const Vec offset = ball.centre() - point;
    const float cover = ball.radius * ball.radius / dot(offset, offset);
    open *= 1 - cover * std::max(0.0F, dot(normal, unit(offset)));
  }
  return open;
}

Vec trace(Vec origin, Vec direction, int bounces) {
  Hit hit = nearest_ball(origin, direction);
  if (hit.ball == nullptr && direction.y > -1e-4F) return sky(direction);
  if (hit.ball == nullptr) hit.distance = -origin.y / direction.y;
  const Vec point = origin + direction * hit.distance;
  const Vec normal = hit.ball != nullptr ? unit(point - hit.ball->centre()) : Vec{0, 1, 0};

  Vec colour = kCream;
  if (hit.ball == nullptr) {
    colour = floor_colour(point, hit.distance);
  } else if (fraction(dot(normal, hit.ball->stripe_axis)) < 0.7F) {
    colour = hit.ball->colour;
  }
  const float sun =
      nearest_ball(point, kSun).ball != nullptr ? 0 : std::max(0.0F, dot(normal, kSun));
  colour =
      colour * (Vec{1, 0.92F, 0.78F} * sun + Vec{0.26F, 0.31F, 0.42F} * openness(point, normal));

  if (bounces > 0) {
    const float facing = -dot(direction, normal);
    const float grazing = (1 - facing) * (1 - facing) * (1 - facing);
    const float mirror = hit.ball != nullptr ? hit.ball->mirror : 0.06F;
    const Vec reflected = trace(point, unit(direction + normal * (2 * facing)), bounces - 1);
    colour = mix(colour, reflected, mirror + (1 - mirror) * 0.3F * grazing);
  }
  return mix(kHaze, colour, std::exp(-hit.distance * hit.distance / 2500));
}

}  // namespace

Picture render_scene(int width, int height) {
  constexpr int kSamples = 5;
  constexpr Vec kEye = {0, 1.75F, -0.6F};
  const auto display = [](float light) { return std::sqrt(std::clamp(light, 0.0F, 1.0F)); };
  Picture picture(width, height);
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) {
      Vec sum = {};
      for (int i = 0; i < kSamples; ++i) {
        // No two samples share a row or a column of the pixel.
        const float right = x + (i + 0.5F) / kSamples - width / 2.0F;
        const float down = y + (2 * i % kSamples + 0.5F) / kSamples - height * 0.26F;
        const Vec light = trace(kEye, unit({right, -down, 0.85F * width}), 2);
        sum = sum + Vec{display(light.x), display(light.y), display(light.z)};
      }
      const Vec mean = sum * (255.0F / kSamples);
      uint8_t* pixel = picture.at(x, y);
      for (const float sample : {mean.x, mean.y, mean.z}) *pixel++ = std::lround(sample);
    }
  }
  return picture;
}

}  // namespace upscaler
