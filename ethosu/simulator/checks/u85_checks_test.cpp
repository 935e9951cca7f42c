#include <gtest/gtest.h>

#include <functional>

#include "ethosu/simulator/checks/checks.h"

namespace tosac::ethosu {
namespace {

constexpr Extent kImage = {16, 8, 16};
constexpr int64_t kBytes = 2048;  // Of an image.
constexpr int64_t kInput = 0, kMiddle = kBytes, kOutput = 2 * kBytes, kBuffer = 3 * kBytes;
constexpr int64_t kSpare = 4 * kBytes;

const Accelerator& npu() { return *find_accelerator("ethos-u85-256"); }
const Microblock* microblock(int code) {
  return &*std::ranges::find(npu().u85.microblocks, code, &Microblock::code);
}

FeatureMap dense(int64_t address, Extent extent = kImage, int bytes = 1) {
  return {.region = kScratchRegion,
          .type = {bytes},
          .extent = extent,
          .bases = {address},
          .left_width = extent.width,
          .upper_left_height = extent.height,
          .stride_y = extent.width * extent.depth * bytes,
          .stride_x = extent.depth * bytes,
          .stride_c = int64_t{16} * bytes};
}

FeatureMap chained(int buffer) {
  return {.storage = Storage::Chain, .region = buffer, .extent = kImage};
}

Kernel kernel_of(KernelKind kind, const FeatureMap& ifm, const FeatureMap& ofm) {
  const bool is_pool = kind > KernelKind::Conv && kind < KernelKind::Mul;
  return {.kind = kind,
          .ifm = ifm,
          .ofm = ofm,
          .global_scale = Scale(),
          .block = {2, 8, 16},
          .microblock = microblock(is_pool ? 1 : 3)};
}

// A sound stream: buffered weights, a convolution chained to an addition, a pool with a table, and
// the buffer's reuse.
struct Sample {
  enum Step { LoadWeights, LoadTable, WaitForDmas, Conv, Add, Pool, WaitForChain, Reload };
  std::vector<Operation> steps;
  Executable executable = {.constants = SharedBytes(std::vector<uint8_t>(1 << 16)),
                           .scratch_bytes = 1 << 20,
                           .fast_scratch_bytes = 0,
                           .inputs = {{.shape = {1, 1, 1, 16, 8, 16}, .offset_bytes = kInput}},
                           .outputs = {{.shape = {1, 1, 1, 16, 8, 16}, .offset_bytes = kOutput}}};

  Sample() {
    Kernel conv = kernel_of(KernelKind::Conv, dense(kInput), chained(0));
    conv.global_scale.reset();
    conv.streams = {{{kScratchRegion, kBuffer + 160, 256}, {kScratchRegion, kBuffer, 160}}};
    Kernel add = kernel_of(KernelKind::Add, chained(0), dense(kMiddle));
    add.ifm2 = dense(kInput);
    Kernel pool = kernel_of(KernelKind::MaxPool, dense(kMiddle), dense(kOutput));
    pool.table = {kOnChipRegion, 256, 256};
    pool.blockdep = 7;
    const Dma weights = {{kConstantsRegion, 0, 416}, {kScratchRegion, kBuffer, 416}};
    const Dma table = {{kConstantsRegion, 512, 256}, *pool.table};
    steps = {{0, weights}, {1, table}, {2, DmaWait{0}},    {3, conv},
             {4, add},     {5, pool},  {6, KernelWait{1}}, {7, weights}};
  }

  Kernel& kernel(int step) { return std::get<Kernel>(steps[step].action); }
  Dma& dma(int step) { return std::get<Dma>(steps[step].action); }
  void erase(int step) { steps.erase(steps.begin() + step); }
  void insert(int step, decltype(Operation::action) action) {
    steps.insert(steps.begin() + step, {steps[step - 1].word, std::move(action)});
  }
  // In place of the pool, a kernel from the constants to spare memory.
  Kernel& alone(KernelKind kind, Extent from, Extent to, int bytes = 1) {
    executable.outputs.clear();
    kernel(Pool) = kernel_of(kind, dense(0, from, bytes), dense(kSpare, to));
    kernel(Pool).ifm.region = kConstantsRegion;
    return kernel(Pool);
  }
};
using enum Sample::Step;
using enum u85::Transpose;

void expect(std::string_view words, const std::function<void(Sample&)>& change) {
  Sample sample;
  change(sample);
  const Result<> checked = check_program({&npu(), sample.steps}, sample.executable);
  const std::string verdict = checked ? "sound" : checked.error().text();
  EXPECT_TRUE(verdict.contains(words)) << verdict << "\nlacks: " << words;
}

TEST(U85Checks, CountFourDmasAndAChainAsOneKernel) {
  expect("sound", [](Sample&) {});
  for (const int later : {3, 4}) {
    expect(later == 3 ? "a DMA_WAIT is missing: the table" : "sound", [&](Sample& s) {
      s.erase(WaitForDmas);
      for (int64_t i = 0; i < later; ++i) {
        s.insert(WaitForDmas,
                 Dma{{kConstantsRegion, 0, 16}, {kScratchRegion, kSpare + 16 * i, 16}});
      }
    });
  }
  expect("a KERNEL_WAIT is missing: the destination", [](Sample& s) { s.erase(WaitForChain); });
}

TEST(U85Checks, FindABlockdepThatIsTooLarge) {
  expect("BLOCKDEP is 7, but at more than 4", [](Sample& s) { s.kernel(Pool).block.height = 3; });
  expect("at more than 0 the IFM", [](Sample& s) {
    Kernel copy = kernel_of(KernelKind::SumPool, dense(kInput), dense(kMiddle));
    copy.reverse = u85::Reverse::Height;
    s.insert(Pool, copy);
  });
  expect("at more than 0 the IFM", [](Sample& s) {
    Kernel copy = kernel_of(KernelKind::SumPool, dense(kInput), dense(kMiddle));
    copy.transpose = Cwh;
    s.insert(Pool, copy);
  });
  // A later kernel of a chain starts as early as the first.
  expect("ADD at word 4: BLOCKDEP is 1, but at more than 0 the IFM2", [](Sample& s) {
    s.kernel(Conv).blockdep = s.kernel(Add).blockdep = 1;
    s.kernel(Add).ifm2 = dense(kSpare);
    Kernel copy = kernel_of(KernelKind::SumPool, dense(kInput), dense(kSpare));
    copy.block.height = 16;
    s.insert(Conv, copy);
  });
  // Its second row comes from the input's fifteenth.
  expect("at more than 1 the IFM", [](Sample& s) {
    Kernel& resize = s.alone(KernelKind::Nearest, kImage, {2, 8, 16});
    resize.ifm = dense(kMiddle);
    resize.global_scale->shift = 16;
    resize.block.height = 1;
    resize.resize_y.denominator = 14;
    resize.blockdep = 2;
  });
}

TEST(U85Checks, FindBrokenChains) {
  expect("reads a chaining buffer that holds nothing", [](Sample& s) { s.erase(Conv); });
  expect("nothing takes the result that CONV at word 3", [](Sample& s) { s.erase(Add); });
  expect("nothing takes the result that CONV", [](Sample& s) { s.steps.resize(Add); });
  expect("reads chaining buffer 1, but", [](Sample& s) { s.kernel(Add).ifm.region = 1; });
  expect("writes chaining buffer 2, but", [](Sample& s) { s.kernel(Conv).ofm.region = 2; });
  expect("the block changes within", [](Sample& s) { s.kernel(Add).block.height = 4; });
  expect("the microblock is not", [](Sample& s) { s.kernel(Add).microblock = microblock(2); });
  expect("extent is not", [](Sample& s) { s.kernel(Add).ofm.extent.height = 8; });
  expect("is broadcast, or", [](Sample& s) { s.kernel(Add).ifm.extent.depth = 1; });
  expect("as wide as the int32", [](Sample& s) { s.kernel(Conv).ofm.type.bytes = 4; });
  expect("BLOCKDEP changes", [](Sample& s) { s.kernel(Add).blockdep = 1; });
  expect("cannot be transposed or", [](Sample& s) { s.kernel(Add).transpose = Hcw; });
  expect("cannot start a chain", [](Sample& s) { s.kernel(Conv).kind = KernelKind::NullPool; });
  expect("it interrupts the chain", [](Sample& s) { s.insert(Add, KernelWait{0}); });
  expect("sound", [](Sample& s) { s.insert(Add, DmaWait{0}); });
  expect("the OFM overwrites the IFM at", [](Sample& s) { s.kernel(Add).ofm = dense(kInput); });
  expect("IFM_REGION must be set again", [](Sample& s) {
    s.kernel(Pool).oldest_format_write = {.word = 3, .command = Command::IfmRegion};
  });

  const auto lengthen = [](int count, KernelKind kind) {
    return [=](Sample& s) {
      s.kernel(Add).ifm.region = count;
      for (int i = 0; i < count; ++i) {
        s.insert(Add + i, kernel_of(kind, chained(i), chained(i + 1)));
        if (kind == KernelKind::Add) s.kernel(Add + i).ifm2 = dense(kInput);
      }
    };
  };
  expect("sound", lengthen(2, KernelKind::Abs));
  expect("more than 4 kernels", lengthen(3, KernelKind::Abs));
  expect("sound", lengthen(1, KernelKind::Add));
  expect("more than 3 feature maps", lengthen(2, KernelKind::Add));
}

TEST(U85Checks, FollowTheAccumulators) {
  const auto split = [](const std::function<void(Kernel&, Kernel&)>& change) {
    return [=](Sample& s) {
      s.kernel(Pool).block.height = 16;
      s.kernel(Pool).blockdep = 0;
      Kernel first = s.kernel(Pool);
      first.ofm.storage = Storage::None;
      s.kernel(Pool).accumulator_input = u85::AccumulatorInput::Keep;
      change(first, s.kernel(Pool));
      s.insert(Pool, first);
    };
  };
  expect("sound", split([](Kernel&, Kernel&) {}));
  expect("more than one block", split([](Kernel& a, Kernel&) { a.block.height = 8; }));
  expect("hold nothing", split([](Kernel& a, Kernel&) { a.ofm = dense(kSpare); }));
  expect("nothing takes", split([](Kernel&, Kernel& b) { b.accumulator_input = {}; }));
  expect("width is not", split([](Kernel& a, Kernel&) { a.accumulator = Accumulator::Int48; }));
  expect("has no accumulators", split([](Kernel&, Kernel& b) { b.kind = KernelKind::Abs; }));
}

TEST(U85Checks, FindBlocksThatDoNotFit) {
  const auto with_block = [](Extent block, int taps = 1) {
    return [=](Sample& s) {
      s.kernel(Conv).block = s.kernel(Add).block = block;
      s.kernel(Conv).y.span = taps;
      s.kernel(Pool).blockdep = 0;
    };
  };
  expect("sound", with_block({16, 8, 16}));
  expect("needs 18432 bytes of the IFM RAM, which has 16384", with_block({16, 8, 16}, 3));
  expect("needs 18432 bytes of the accumulator RAM", with_block({2, 8, 144}));
  expect("limit is 128x128x1024", with_block({2, 130, 16}));
  expect("height, 3, is not a multiple of 2", with_block({3, 8, 16}));
  expect("depth, 8, is not a multiple of 16", with_block({2, 8, 8}));
  expect("the microblock of 2x2x8 cannot",
         [](Sample& s) { s.kernel(Pool).microblock = microblock(3); });
  expect("the microblock of 1x2x16 cannot",
         [](Sample& s) { s.kernel(Conv).microblock = microblock(1); });
  expect("needs 17408 bytes of the accumulator RAM",
         [](Sample& s) { s.kernel(Pool).block = {2, 8, 272}; });
  expect("needs 18432 bytes of the IFM RAM", [](Sample& s) {
    Kernel& pool = s.alone(KernelKind::MaxPool, {15, 48, 16}, {8, 41, 16});
    pool.y.span = pool.x.span = 8;
    pool.block = {1, 64, 16};
  });
  expect("of the output buffer, which has 2048",
         [](Sample& s) { s.alone(KernelKind::Abs, kImage, kImage).block = {2, 18, 128}; });
  for (const Extent other : {Extent{16, 8, 1}, Extent{1, 8, 16}}) {
    expect("of a chaining buffer, which has 256", [&](Sample& s) {
      Kernel& add = s.alone(KernelKind::Add, kImage, kImage);
      add.ifm2 = dense(kInput, other);
      add.block.width = 10;
    });
  }
}

TEST(U85Checks, KnowTheLimitsOfResizing) {
  const auto resize = [](const std::function<void(Kernel&)>& change) {
    return [=](Sample& s) {
      Kernel& kernel = s.alone(KernelKind::Bilinear, kImage, {32, 16, 16});
      kernel.resize_y.numerator = kernel.resize_x.numerator = 2;
      kernel.global_scale->shift = 18;
      kernel.block = {1, 29, 16};
      change(kernel);
    };
  };
  expect("sound", resize([](Kernel&) {}));
  expect("272 bytes of a chaining buffer", resize([](Kernel& k) { k.block.width = 30; }));
  expect("limit is 1x128x16", resize([](Kernel& k) { k.block.height = 2; }));
  expect("a global scale of 1", resize([](Kernel& k) { k.global_scale->multiplier = 3; }));
  expect("cannot be transposed", resize([](Kernel& k) { k.transpose = Whc; }));
  expect("cannot be upscaled", resize([](Kernel& k) { k.upscale = Upscale::Nearest; }));
  expect("the OFM overwrites the IFM", resize([](Kernel& k) { k.ifm = k.ofm; }));
}

TEST(U85Checks, KnowTheLimitsOfReordering) {
  expect("only to HCW or CHW",
         [](Sample& s) { s.alone(KernelKind::Abs, kImage, kImage).transpose = Whc; });
  expect("cannot be reversed",
         [](Sample& s) { s.alone(KernelKind::Abs, kImage, kImage).reverse = u85::Reverse::Width; });
  expect("both transposed and reversed", [](Sample& s) {
    s.kernel(Pool).transpose = Whc;
    s.kernel(Pool).reverse = u85::Reverse::Width;
  });
  expect("limit is 128x128x16", [](Sample& s) {
    s.kernel(Pool).reverse = u85::Reverse::Channels;
    s.kernel(Pool).block.depth = 32;
  });
  expect("limit is 128x1024x128", [](Sample& s) {
    s.kernel(Pool).transpose = Hcw;
    s.kernel(Pool).block.depth = 144;
  });
  expect("width, 8, is not a multiple of 16", [](Sample& s) {
    s.kernel(Pool).transpose = Hcw;
    s.kernel(Pool).ofm.bricks = true;
  });
  expect("the OFM overwrites the IFM", [](Sample& s) {
    s.kernel(Pool).ofm = dense(kMiddle);
    s.kernel(Pool).reverse = u85::Reverse::Width;
  });
}

TEST(U85Checks, KnowTheLimitsOfOperands) {
  expect("limit is 16 bits", [](Sample& s) { s.alone(KernelKind::SumPool, kImage, kImage, 4); });
  expect("of another width", [](Sample& s) { s.kernel(Add).ifm2->type.bytes = 2; });
  expect("32 bits cannot start from int8", [](Sample& s) { s.kernel(Pool).ifm2 = dense(kInput); });
  expect("the limit is 32", [](Sample& s) {
    s.alone(KernelKind::ReduceSum, kImage, {16, 8, 1}).accumulator = Accumulator::Int48;
  });
  expect("a side of 8",
         [](Sample& s) { s.alone(KernelKind::AveragePool, kImage, kImage).y.span = 9; });
  expect("a side of 32768",
         [](Sample& s) { s.alone(KernelKind::ArgmaxX, kImage, kImage).x.span = 32769; });
  expect("only a CONV with", [](Sample& s) { s.kernel(Pool).sparse_weights = true; });
  expect("a window of 1x1 and a global",
         [](Sample& s) { s.kernel(Conv).weights_from_ifm2 = true; });
  expect("length, 240, is not a multiple of 32", [](Sample& s) {
    s.kernel(Conv).fast_weights = true;
    s.kernel(Conv).streams[0].weights.bytes = 240;
  });
  expect("but 16 channels need 160", [](Sample& s) {
    s.kernel(Conv).ofm.extent.depth = s.kernel(Conv).ifm.extent.depth = 3;
    s.kernel(Conv).streams[0].scales.bytes = 32;
    s.kernel(Add).ifm.extent.depth = 3;
  });
  expect("bytes 2048 to 2303 of the on-chip RAM",
         [](Sample& s) { s.dma(LoadTable).destination.address = 2048; });
}

TEST(U85Checks, FollowStridedAndIndexedDmas) {
  // Sixteen rows of the input make the output.
  const auto rows = [](const std::function<void(Dma&)>& change) {
    return [=](Sample& s) {
      Dma dma = {
          {kScratchRegion, kInput, 128}, {kScratchRegion, kOutput, 128}, 16, 1, {128}, {128}};
      dma.indices = {{kConstantsRegion, 0, 64}, true, 15};
      change(dma);
      s.steps = {{0, dma}};
    };
  };
  expect("sound", rows([](Dma&) {}));
  expect("source includes byte 2048", rows([](Dma& d) { d.indices->highest = 16; }));
  expect("source covers bytes 0 to", rows([](Dma& d) {
           d.indices->highest = UINT32_MAX;
           d.source_strides.row = int64_t{1} << 38;
         }));
  expect("index list includes",
         rows([](Dma& d) { d.indices->range = {kScratchRegion, kSpare, 64}; }));
  expect("index list's address, 2,", rows([](Dma& d) { d.indices->range.address = 2; }));
  expect("write byte 4216 of scratch twice", rows([](Dma& d) { d.destination_strides.row = 120; }));
  expect("output 0: the tensor includes byte 4224",
         rows([](Dma& d) { d.destination_strides.row = 256; }));
  expect("output 0: the tensor includes byte 4096",
         rows([](Dma& d) { d.indices->on_source = false; }));
  expect("fills a table with", rows([](Dma& d) { d.destination = {kOnChipRegion, 0, 128}; }));
}

TEST(U85Checks, FollowBranches) {
  // The pool comes first in the stream, but runs last.
  const auto jumble = [](Sample& s) {
    const std::vector<Operation> o = s.steps;
    const Operation kernels = {9, KernelWait{0}};
    s.steps = {{8, Branch{false, 4}}, o[Pool], kernels, {10, Branch{false, 11}}};
    s.steps.append_range(std::span(o).first(Pool));
    s.steps.append_range(std::array{kernels, Operation{11, Branch{false, 1}}});
  };
  expect("sound", jumble);
  expect("BRANCH at word 11: a KERNEL_WAIT is missing", [&](Sample& s) {
    jumble(s);
    s.steps[9].action = KernelWait{1};
  });
  expect("MAX_POOL at word 5: the IFM includes byte 2048", [&](Sample& s) {
    jumble(s);
    s.steps[0].action = Branch{true, 4};
  });
  for (const bool conditional : {false, true}) {
    expect(conditional ? "sound" : "no way through the branches leads to STOP", [&](Sample& s) {
      s.steps.push_back({8, KernelWait{0}});
      s.steps.push_back({9, DmaWait{0}});
      s.steps.push_back({10, Branch{conditional, 0}});
    });
  }
}

}  // namespace
}  // namespace tosac::ethosu
