#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// Numbers as reports word them.
namespace tosac {

// "3,456,789"
std::string grouped(double number);
// "512 bytes", "12.3 kB" or "3.5 MB"
std::string size_text(int64_t bytes);
// "1 region" or "3 regions"
std::string counted(size_t count, std::string_view noun);
// "12.5%", of a share from 0 to 1.
std::string percent(double share);

}  // namespace tosac
