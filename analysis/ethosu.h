#pragma once

#include <span>
#include <vector>

#include "analysis/artifact.h"
#include "base/result.h"
#include "ethosu/compiler/compiler.h"
#include "ethosu/executable.h"

// Ethos-U executables in terms of tensors and models.
namespace tosac {

// The files record only the size of an element, so it is the signed integer of that size.
TensorType type_of(const ethosu::IoTensor& port);

// Whether the elements have the port's size and order. Dimensions of 1 may come and go.
bool fits(const Shape& shape, int element_bytes, const ethosu::IoTensor& port);

// Applies the static checks, and then runs the simulator. The outputs have type_of() their ports.
Result<std::vector<Tensor>> run_executable(const ethosu::Executable& executable,
                                           std::span<const Bytes> inputs);

// As validate_artifact(). `compiling` is for the search for a culprit, which compiles parts of the
// model. An executable may lack the inputs that the model never reads, as Vela's do.
Result<Validation> validate_executable(const Graph& model, const ethosu::Executable& executable,
                                       std::vector<Tensor> inputs,
                                       const ethosu::CompileOptions& compiling,
                                       const ArtifactOptions& options);

}  // namespace tosac
