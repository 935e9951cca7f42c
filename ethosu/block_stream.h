#pragma once

#include "base/bytes.h"
#include "base/result.h"
#include "ethosu/executable.h"

// The data of an ExecuTorch delegate for Ethos-U. Use containers.h, which also checks the ports.
namespace tosac::ethosu {

bool is_block_stream(Bytes file);
Result<Executable> read_block_stream(const SharedBytes& file);
Result<Pieces> write_block_stream(const Executable& executable);

}  // namespace tosac::ethosu
