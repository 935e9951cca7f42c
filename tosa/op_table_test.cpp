// spirv/spirv_test.cpp checks the opcodes and operands against the SPIR-V grammar.

#include "tosa/op_table.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <set>
#include <tuple>

namespace tosac {
namespace {

TEST(OpTable, FindsEachRowByItsNumbers) {
  ASSERT_EQ(all_ops().size(), 75);
  int with_opcode = 0;
  for (const OpInfo& row : all_ops()) {
    EXPECT_EQ(&info(row.op), &row) << row.name;
    EXPECT_EQ(find_op_by_number(static_cast<uint32_t>(row.op)), &row) << row.name;
    if (!row.spirv_opcode()) continue;
    ++with_opcode;
    EXPECT_EQ(find_op_by_spirv_opcode(*row.spirv_opcode()), &row) << row.name;
  }
  EXPECT_EQ(with_opcode, 66);
  for (const uint32_t number : {0U, 76U, UINT32_MAX}) EXPECT_EQ(find_op_by_number(number), nullptr);
  for (const uint32_t opcode : {66U, UINT32_MAX})
    EXPECT_EQ(find_op_by_spirv_opcode(opcode), nullptr);
}

// What the code that loops over rows relies on.
TEST(OpTable, RowsAreWellFormed) {
  for (const OpInfo& row : all_ops()) {
    SCOPED_TRACE(row.name);
    EXPECT_TRUE(std::ranges::is_partitioned(row.operands, is_attribute, &Operand::kind));
    std::set<int> fields;
    for (size_t i = 0; i < row.operands.size(); ++i) {
      const Operand& operand = row.operands[i];
      EXPECT_EQ(row.position(operand.arg), i);
      EXPECT_TRUE(operand.kind != Kind::List || i + 1 == row.operands.size());
      EXPECT_TRUE(operand.field < 0 || fields.insert(operand.field).second);
      // Plain tensors come before the parameters and shapes.
      if (operand.kind == Kind::Tensor && i > row.attribute_count()) {
        EXPECT_EQ(row.operands[i - 1].kind, Kind::Tensor);
      }
    }
    std::set<std::tuple<DType, DType, DType, DType>> signatures;
    for (const Signature& s : row.signatures) signatures.emplace(s.in, s.out, s.weight, s.acc);
    EXPECT_EQ(signatures.size(), row.signatures.size());
    if (row.fusion != Fusion::None) {
      EXPECT_EQ(row.result_count, 1);
      EXPECT_FALSE(row.has_effects() || row.signatures.empty());
    }
  }
}

}  // namespace
}  // namespace tosac
