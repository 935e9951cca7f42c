#pragma once

#include <cstdint>
#include <span>
#include <vector>

// The U85's fast weight format (FWD): a header, and then a code of one width for each weight.
namespace tosac::ethosu {

// For a stream that holds so many distinct values.
int fast_code_bits(int values);
int64_t fast_stream_bytes(int64_t weights, int code_bits);

// The weights lie between -255 and 255, and no two differ by more than 255. Those of a sparse
// filter always take a byte.
std::vector<uint8_t> encode_fast(std::span<const int16_t> weights, bool is_sparse);

}  // namespace tosac::ethosu
