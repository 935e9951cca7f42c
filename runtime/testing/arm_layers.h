#pragma once

#include <optional>
#include <string>

namespace tosac::runtime {

// The files of Arm's converter get this from validation 1.4.341 too. It takes SPIR-V's signless
// integers for unsigned ones, and so objects to signed constants.
inline constexpr const char* kSignedConstantMessage = "VUID-RuntimeSpirv-pNext-09921";

// Sets an environment variable for its own lifetime.
class ScopedVariable {
 public:
  ScopedVariable(const char* name, const std::string& value);
  ScopedVariable(const ScopedVariable&) = delete;
  ~ScopedVariable();

 private:
  const char* name_;
  std::optional<std::string> old_;
};

// While it lives, a new instance gets only the toolchain's lavapipe, if this build has one.
class ToolchainDriver {
 public:
  ToolchainDriver();

 private:
  std::optional<ScopedVariable> files_;
};

// While it lives, a new instance gets Arm's emulation layers, which a system's driver may be too
// old for.
class ArmLayers {
 public:
  // Whether they are missing. In CI they never are, so that the test fails instead.
  static bool should_skip();

  explicit ArmLayers(bool validate = true);

 private:
  ScopedVariable path_;
  ScopedVariable order_;
  ToolchainDriver driver_;
};

}  // namespace tosac::runtime
