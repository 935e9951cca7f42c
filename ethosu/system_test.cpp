#include "ethosu/system.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <random>

#include "base/file.h"
#include "base/text.h"

namespace tosac::ethosu {
namespace {

const Accelerator& u55() { return *find_accelerator("ethos-u55-128"); }
const Accelerator& u65() { return *find_accelerator("ethos-u65-512"); }

constexpr std::string_view kBoard = R"([System_Config.Base]
core_clock=400e6
axi0_port=Sram
axi1_port=Dram
Sram_clock_scale=0.5
Dram_read_latency=100
[System_Config.Board]
inherit=System_Config.Base
Dram_read_latency=7
[Memory_Mode.Mode]
const_mem_area=Axi1
arena_mem_area=Axi1
arena_cache_size=1000
)";

Result<System> from_text(std::string_view text, SystemOptions options = {{}, "Board", "Mode"}) {
  const std::string path = fmt::format("{}{}-board.ini", testing::TempDir(), ::getpid());
  CHECK(write_file(path, bytes_of(text)).has_value());
  options.configs.push_back(path);
  Result<System> system = load_system(u65(), options);
  std::filesystem::remove(path);
  return system;
}

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  for (size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size()) {
    text.replace(at, from.size(), to);
  }
  return text;
}

TEST(System, DefaultsAreMliasProfiles) {
  const System small = default_system(u55());
  EXPECT_EQ(small.ports[small.arena_port].bytes_per_cycle * small.clock_hz, 4e9);
  EXPECT_EQ(small.ports[small.constants_port].bytes_per_cycle * small.clock_hz, 0.5e9);
  EXPECT_FALSE(small.has_fast_scratch());
  EXPECT_FALSE(small.cache_bytes);

  const System large = default_system(u65());
  EXPECT_EQ(large.ports[large.cache_port].bytes_per_cycle * large.clock_hz, 16e9);
  EXPECT_EQ(large.ports[large.arena_port].bytes_per_cycle * large.clock_hz, 3.75e9);
  EXPECT_TRUE(large.has_fast_scratch());
  EXPECT_EQ(large.cache_bytes, 393216);
}

TEST(System, EachU85HasMliasProfile) {
  struct Profile {
    const char* name;
    double sram_bytes_per_second, dram_bytes_per_second;
    int dram_reads, dram_writes;
  };
  for (const Profile& profile :
       {Profile{"ethos-u85-128", 16e9, 3.75e9, 24, 12},
        Profile{"ethos-u85-256", 32e9, 12e9, 64, 32}, Profile{"ethos-u85-512", 32e9, 12e9, 64, 32},
        Profile{"ethos-u85-1024", 64e9, 24e9, 128, 64},
        Profile{"ethos-u85-2048", 64e9, 24e9, 128, 64}}) {
    SCOPED_TRACE(profile.name);
    const System system = default_system(*find_accelerator(profile.name));
    const Memory& dram = system.ports[system.arena_port];
    EXPECT_EQ(system.ports[system.cache_port].bytes_per_cycle * system.clock_hz,
              profile.sram_bytes_per_second);
    EXPECT_EQ(dram.bytes_per_cycle * system.clock_hz, profile.dram_bytes_per_second);
    EXPECT_EQ(dram.reads_in_flight, profile.dram_reads);
    EXPECT_EQ(dram.writes_in_flight, profile.dram_writes);
    EXPECT_EQ(system.cache_bytes, 393216);
  }
}

TEST(System, OnlyVelasDedicatedSramHasNoLimit) {
  EXPECT_EQ(load_system(u65(), {.memory_mode = "Dedicated_Sram"})->cache_bytes, 393216);
  EXPECT_FALSE(load_system(u65(), {{"Arm/vela.ini"}, "", "Dedicated_Sram"})->cache_bytes);
  EXPECT_EQ(load_system(u65(), {.arena_cache_bytes = 0})->cache_bytes, 0);
}

TEST(System, SramOnlyUsesOnePort) {
  const System system = load_system(u55(), {.memory_mode = "Sram_Only"}).value();
  EXPECT_EQ(system.ports[system.constants_port].name, "Sram");
  EXPECT_FALSE(system.has_fast_scratch());
}

TEST(System, ReadsInheritanceAndAnyEditorsText) {
  const std::string plain(kBoard);
  for (const std::string& text :
       {plain, "\xef\xbb\xbf" + replaced(plain, "\n", "\r\n"), replaced(plain, "=", " : "),
        replaced(plain, "\n", "  ; why\n\n # more\n"), replaced(plain, "Sram_c", "SRAM_C"),
        lower_case(plain), replaced(plain, "=System_Config", "=SYSTEM_CONFIG"),
        replaced(plain, "\n", "\r")}) {
    const Result<System> system = from_text(text);
    ASSERT_TRUE(system) << system.error().text();
    EXPECT_EQ(system->clock_hz, 400e6);
    EXPECT_EQ(system->ports[0].bytes_per_cycle, 8);
    EXPECT_EQ(system->ports[1].read_latency, 7);
    EXPECT_EQ(system->cache_bytes, 1000);
    EXPECT_TRUE(system->has_fast_scratch());
  }
}

TEST(System, ALaterFileChangesAnEarlierOnesKeys) {
  const System system =
      from_text("[System_Config.Ethos_U65_High_End]\ncore_clock=5", {{"Arm/vela.ini"}}).value();
  EXPECT_EQ(system.clock_hz, 5);
  EXPECT_EQ(system.ports[1].read_latency, 500);
}

TEST(System, SectionsStayApartUnlessTheirKindIsInAnotherCase) {
  const SystemOptions usual = {{"Arm/vela.ini"}, "Ethos_U65_High_End"};
  EXPECT_EQ(from_text("[System_Config.ETHOS_U65_HIGH_END]\ncore_clock=5", usual).value().clock_hz,
            1e9);
  EXPECT_EQ(from_text("[SYSTEM_CONFIG.ETHOS_U65_HIGH_END]\ncore_clock=5", usual).value().clock_hz,
            5);

  constexpr std::string_view kDerived =
      "[Memory_Mode.Dedicated_SRAM]\ninherit=Memory_Mode.Dedicated_Sram\narena_cache_size=7";
  EXPECT_EQ(from_text(kDerived, {{"Arm/vela.ini"}, "", "Dedicated_SRAM"}).value().cache_bytes, 7);
  EXPECT_FALSE(from_text(kDerived, {{"Arm/vela.ini"}, "", "Dedicated_Sram"}).value().cache_bytes);
  EXPECT_FALSE(from_text(kDerived, {{"Arm/vela.ini"}, "", "dedicated_sram"}));
}

TEST(System, ErrorsNameTheLine) {
  const std::array<const char*, 3> cases[] = {
      {"400e6", "fast", "board.ini:2: core_clock is 'fast', but must be a number"},
      {"400e6", "nan", "board.ini:2: core_clock is 'nan'"},
      {"=1000", "=1 MB", "board.ini:13: arena_cache_size is '1 MB', but must be a whole number"},
      {"=1000", "=-1", "board.ini:13: arena_cache_size is '-1'"},
      {"cache_size", "cache_sise", "board.ini:13: there is no setting 'arena_cache_sise'"},
      {"=Dram", "=Disk", "board.ini:4: axi1_port is 'Disk', but must be one of Sram, Dram"},
      {"=System_Config.Base", "=Base", "board.ini:8: there is no section 'Base'"},
      {"core_clock=400e6", "inherit=System_Config.Board", "board.ini:2: 'System_Config.Board' inh"},
      {"Board]", "Base]", "board.ini:7: the file already has a section"},
      {"Board]", "Board", "board.ini:7: the heading"},
      {"axi1_port", "axi0_port", "board.ini:4: the section already sets 'axi0_port'"},
      {"axi1_port=", "", "board.ini:4: 'Dram' is neither"},
      {"[System_Config.Base]", "", "board.ini:2: 'core_clock' comes before any"},
      {"Memory_Mode.Mode", "DEFAULT", "board.ini:10: [DEFAULT] is not read"},
      {"Config.Board]", "Config.Bored]", "choose one of Base, Bored"},
      {"=Dram", "=OffChipFlash", "puts the arena in the OffChipFlash of 'Board'"},
      {"=Sram", "=Dram", "puts the cache in the Dram of 'Board'"},
  };
  for (const auto& [from, to, expected] : cases) {
    const Result<System> system = from_text(replaced(std::string(kBoard), from, to));
    ASSERT_FALSE(system) << to;
    EXPECT_TRUE(system.error().text().contains(expected)) << system.error().text();
  }
}

TEST(System, SurvivesDamage) {
  std::mt19937 random(1);
  int refused = 0;
  for (int trial = 0; trial < 200; ++trial) {
    std::string text(kBoard);
    text[random() % text.size()] = static_cast<char>(random());
    if (!from_text(text)) ++refused;
  }
  EXPECT_GT(refused, 150);
}

}  // namespace
}  // namespace tosac::ethosu
