#pragma once

#include "base/bytes.h"
#include "base/result.h"
#include "ethosu/executable.h"

// What `vela --output-format raw` writes. Use containers.h, which also checks the ports.
namespace tosac::ethosu {

bool is_vela_npz(Bytes file);
// Members that it does not need stay unread, and so do the pickled *_quantization ones.
Result<Executable> read_npz(const SharedBytes& file);
// Every member of Vela's but those three, with the same types.
Result<Pieces> write_npz(const Executable& executable);

}  // namespace tosac::ethosu
