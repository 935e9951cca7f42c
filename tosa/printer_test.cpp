#include "tosa/printer.h"

#include <gtest/gtest.h>

#include "tosa/testing/parser.h"

namespace tosac {
namespace {

TEST(Printer, SpellsOutWhatTheParserLeavesImplicit) {
  EXPECT_EQ(print(parse(R"(graph(%x: int8[1,4,?,3]) {
              %y = conv2d(%x, int8[2,1,1,3]{1,2,3,4,5,6}, 7, -1, 0) stride=[3,1]
              return %y })")),
            "graph(%0: int8[1,4,?,3]) {\n"
            "  %1: int32[1,2,?,2] = conv2d(%0, int8[2,1,1,3]{1,2,3,4,5,6}, int32[1]{7}, "
            "int8[1]{-1}, int8[1]{0}) pad=[0,0,0,0] stride=[3,1] dilation=[1,1] acc_type=int32 "
            "local_bound=false\n"
            "  return %1\n}\n");
}

TEST(Printer, RegionsAndVariablesRoundTrip) {
  const std::string text = print(parse(R"(graph(%c: bool[], %x: fp32[2]) {
      variable 'state' fp32[2]{0.5,-inf}
      %y: fp32 = cond_if(%c, %x)
          graph(%a: fp32[2]) { %s: fp32 = variable_read() name='state'  return %s }
          graph(%a: fp32[2]) { variable_write(%a) name='state'  return %a }
      return %y })"));
  EXPECT_EQ(print(parse(text)), text);
  EXPECT_TRUE(text.contains("variable 'state' fp32[2]{0.5,-inf}")) << text;
}

}  // namespace
}  // namespace tosac
