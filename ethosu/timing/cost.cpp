#include "ethosu/timing/cost.h"

#include <bit>

namespace tosac::ethosu::timing {
namespace {

constexpr double kBlocksInFlight = 4;
constexpr double kCyclesPerOperation = 16;  // Assumed: Arm gives no figure.
constexpr double kRecordBufferBytes = 256;
// The share of its buffer, and of a memory's queue, that a U85's channel keeps full.
constexpr double kOccupancy = 0.8;

// The bytes that each reading Channel can wait for, from the U85-128 to the U85-2048.
constexpr int kU85BufferBytes[][kChannels - 1] = {{1024, 1024, 2048, 2048, 1664, 256},
                                                  {1664, 1664, 2048, 2048, 2048, 256},
                                                  {2048, 2048, 4096, 4096, 2048, 256},
                                                  {4096, 4096, 6656, 3328, 4096, 256},
                                                  {4096, 4096, 8192, 4096, 4096, 256}};

// A channel can move no more in one latency than it can have on its way.
double latency_per_byte(const Accelerator& npu, const Memory& memory, Channel channel) {
  if (!npu.is_u85()) {
    return channel == Channel::Records ? memory.read_latency / kRecordBufferBytes : 0;
  }
  const auto queue_bytes = [&](int bursts) { return kOccupancy * bursts * memory.burst_bytes; };
  if (channel == Channel::Write) {
    return memory.write_latency / (kOccupancy * queue_bytes(memory.writes_in_flight));
  }
  const int size_class = std::countr_zero(static_cast<unsigned>(npu.macs_per_core / 128));
  const double buffer_bytes = kU85BufferBytes[size_class][std::to_underlying(channel)];
  return memory.read_latency /
         (kOccupancy * std::min(buffer_bytes, queue_bytes(memory.reads_in_flight)));
}

}  // namespace

Cost chain(const Cost& first, const Cost& second) {
  Cost cost = first;
  cost.macs += second.macs;
  cost.mac_cycles += second.mac_cycles;
  cost.output_cycles += second.output_cycles;
  cost.block_cycles = std::max(first.block_cycles, second.block_cycles);
  cost.ramp_cycles += second.ramp_cycles;
  cost.fixed_cycles += second.fixed_cycles;
  for (size_t port = 0; port < cost.ports.size(); ++port) {
    PortUse& use = cost.ports[port];
    const PortUse& more = second.ports[port];
    use = {use.read_bytes + more.read_bytes, use.written_bytes + more.written_bytes,
           use.busy_cycles + more.busy_cycles, std::max(use.channel_cycles, more.channel_cycles)};
  }
  return cost;
}

Machine::Machine(const System& system, Records records)
    : beat_bytes_(system.accelerator->port_bytes) {
  const Accelerator& npu = *system.accelerator;
  const Memory& constants = system.ports.at(system.constants_port);
  for (size_t index = 0; index < ports_.size(); ++index) {
    const Memory& memory = system.ports.at(index);
    Port& port = ports_.at(index);
    port = {1 / memory.bytes_per_cycle,
            {},
            1.0 * memory.burst_bytes,
            1.0 * memory.read_latency,
            1.0 * memory.write_latency};
    for (size_t channel = 0; channel < kChannels; ++channel) {
      port.channel_cycles_per_byte.at(channel) =
          latency_per_byte(npu, memory, static_cast<Channel>(channel));
    }
  }
  if (npu.is_u85() && records == Records::AsVela) records_port_ = system.constants_port;
  cycles_per_word_ = std::max(1.0, sizeof(uint32_t) / constants.bytes_per_cycle);
}

double Machine::move(const Traffic& traffic, size_t index, Cost& cost) const {
  if (index == kOnChip || traffic.bytes == 0) return 0;
  const Port& port = ports_[index];
  PortUse& use = cost.ports[index];
  const bool writes = traffic.channel == Channel::Write;
  // A short burst takes as long as a full one.
  const double waste = std::max(
      {1.0, port.burst_bytes / traffic.run_bytes, traffic.fragments * beat_bytes_ / traffic.bytes});
  const double slots = traffic.bytes * waste;
  (writes ? use.written_bytes : use.read_bytes) += traffic.bytes;
  use.busy_cycles += slots * port.cycles_per_byte;
  const double waiting = slots * port.channel_cycles_per_byte[std::to_underlying(traffic.channel)];
  // Only the first two to be moved, which are the inputs, can share a channel.
  use.channel_cycles = traffic.channel == Channel::Stream ? use.channel_cycles + waiting
                                                          : std::max(use.channel_cycles, waiting);
  return (writes ? port.write_latency : port.read_latency) +
         traffic.block_bytes * waste * port.cycles_per_byte;
}

Cost Machine::kernel(const Work& work, const Ports& ports) const {
  Cost cost = {.macs = work.macs,
               .mac_cycles = work.mac_cycles,
               .output_cycles = work.output_cycles,
               .fixed_cycles = kCyclesPerOperation};
  const double second = move(work.ifm2, ports.ifm2, cost);
  const double fetch = std::max(second, move(work.ifm, ports.ifm, cost));
  const double store = move(work.ofm, ports.ofm, cost);
  move(work.weights, ports.weights, cost);
  move(work.records, ports.weights, cost);
  if (records_port_) {
    const auto& rates = ports_[*records_port_].channel_cycles_per_byte;
    double& slowest = cost.ports[*records_port_].channel_cycles;
    slowest = std::max(slowest, work.records.bytes * rates[std::to_underlying(Channel::Records)]);
  }
  cost.block_cycles =
      (std::max(fetch, store) * work.blocks + work.mac_cycles + work.output_cycles) /
      kBlocksInFlight;
  cost.ramp_cycles = fetch + std::min(work.mac_cycles, work.output_cycles) / work.blocks + store;
  return cost;
}

Cost Machine::dma(int64_t bytes, size_t from, size_t to, int64_t run_bytes) const {
  Cost cost = {.fixed_cycles = kCyclesPerOperation};
  Traffic traffic = {Channel::Dma, static_cast<double>(bytes)};
  if (run_bytes > 0 && run_bytes < bytes) traffic.run_bytes = static_cast<double>(run_bytes);
  const double read_latency = move(traffic, from, cost);
  traffic.channel = Channel::Write;
  cost.ramp_cycles = std::max(read_latency, move(traffic, to, cost));
  cost.block_cycles = std::max(cost.ports[0].access_cycles(), cost.ports[1].access_cycles());
  return cost;
}

}  // namespace tosac::ethosu::timing
