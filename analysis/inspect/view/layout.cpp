#include "analysis/inspect/view/layout.h"

#include <algorithm>
#include <array>
#include <climits>
#include <cstdint>
#include <list>
#include <map>
#include <queue>
#include <ranges>
#include <set>

#include "base/result.h"

// The usual layered method has a dummy node wherever a link crosses a layer, which is quadratic.
// Here all the long links of one port share one vertical wire. Nodes and wires are joined into
// straight columns, the columns get one order from left to right, and that is packed.
namespace tosac::inspect {
namespace {

constexpr int kColumnGap = 24;
constexpr int kLayerGap = 14;
constexpr int kMaxLayerGap = 160;
constexpr int kArrivalGap = 24;
// These bound the search for a column's place.
constexpr size_t kMaxHosts = 4;
constexpr int kMaxCounted = 32;
constexpr size_t kNone = SIZE_MAX;

// A node, under its own index, or a wire.
struct Item {
  int first = 0;  // Layers.
  int last = 0;
  int width = 0;
  size_t column = kNone;
};

// From one item to another, across the gap above `layer`.
struct Hop {
  size_t from = 0;
  size_t to = 0;
  int layer = 0;
  int weight = 0;  // The most nodes on a path through it.
};

enum Side { kLeft, kRight };

struct Column {
  std::vector<size_t> items;
  std::vector<std::pair<size_t, int>>
      neighbours;                             // A column, and the layer of a hop to or from it.
  std::array<std::map<int, size_t>, 2> hops;  // By side and layer, those placed so far.
  size_t host = kNone;                        // The column that it was put beside.
  int x = 0;
};

// A sequence that takes insertions anywhere, and compares positions in constant time.
class Order {
 public:
  explicit Order(size_t count) : places_(count), labels_(count) {}

  [[nodiscard]] bool has(size_t id) const { return labels_[id] != 0; }
  [[nodiscard]] Side side_of(size_t id, size_t other) const {
    return labels_[id] < labels_[other] ? kLeft : kRight;
  }
  [[nodiscard]] const std::list<size_t>& sequence() const { return sequence_; }

  // At the right end, without a host.
  void insert(size_t id, size_t host, Side side) {
    const auto before = host == kNone ? sequence_.end() : std::next(places_[host], side);
    auto first = places_[id] = sequence_.insert(before, id);
    auto end = std::next(first);
    // Spreads the labels over the smallest window that has ample room for them.
    for (uint64_t count = 1;;) {
      uint64_t label = first == sequence_.begin() ? 0 : labels_[*std::prev(first)];
      const uint64_t room = (end == sequence_.end() ? UINT64_MAX : labels_[*end]) - label;
      if (room > count * count) {
        for (; first != end; ++first) labels_[*first] = label += room / (count + 1);
        return;
      }
      for (uint64_t more = count; more > 0; --more) {
        if (first != sequence_.begin()) --first, ++count;
        if (end != sequence_.end()) ++end, ++count;
      }
    }
  }

 private:
  std::list<size_t> sequence_;
  std::vector<std::list<size_t>::iterator> places_;
  std::vector<uint64_t> labels_;
};

// How far out each layer is taken, as runs of layers.
class Skyline {
 public:
  [[nodiscard]] int reach(const Item& item) const {
    int most = 0;
    for (auto run = std::prev(runs_.upper_bound(item.first));
         run != runs_.end() && run->first <= item.last; ++run)
      most = std::max(most, run->second);
    return most;
  }

  void cover(const Item& item, int reach) {
    const int after = std::prev(runs_.upper_bound(item.last + 1))->second;
    runs_.erase(runs_.lower_bound(item.first), runs_.upper_bound(item.last));
    runs_[item.first] = reach;
    runs_[item.last + 1] = after;
  }

 private:
  std::map<int, int> runs_ = {{0, 0}};
};

class Layouter {
 public:
  Layouter(std::span<const Footprint> nodes, std::span<const Link> links)
      : nodes_(nodes), links_(links), sources_(nodes.size()), users_(nodes.size()) {
    for (const Link& link : links) {
      CHECK(link.from < link.to && link.to < nodes.size());
      sources_[link.to].insert(link.from);
      users_[link.from].insert(link.to);
    }
  }

  Layout run() && {
    assign_layers();
    form_columns(add_wires());
    pack_columns(order_columns());
    place_nodes();
    route_links();
    return std::move(out_);
  }

 private:
  void assign_layers() {
    // Whether it and all that it comes from can move down without stretching a link.
    std::vector<bool> is_loose(nodes_.size(), true);
    items_.resize(nodes_.size());
    for (size_t i = 0; i < nodes_.size(); ++i) {
      for (const size_t source : sources_[i]) {
        items_[i].first = std::max(items_[i].first, items_[source].first + 1);
        if (!is_loose[source] || users_[source].size() > 1) is_loose[i] = false;
      }
    }
    for (size_t i = nodes_.size(); i-- > 0;) {
      int layer = items_[i].first;
      if (!users_[i].empty() && (is_loose[i] || sources_[i].size() == 1)) {
        layer = INT_MAX;
        for (const size_t user : users_[i]) layer = std::min(layer, items_[user].first - 1);
      }
      items_[i] = {layer, layer, nodes_[i].width};
      layer_count_ = std::max(layer_count_, layer + 1);
    }
  }

  std::vector<Hop> add_wires() {
    std::vector<int> above(nodes_.size(), 1);
    std::vector<int> below(nodes_.size(), 1);
    for (size_t i = 0, j = nodes_.size() - 1; i < nodes_.size(); ++i, --j) {
      for (const size_t source : sources_[i]) above[i] = std::max(above[i], above[source] + 1);
      for (const size_t user : users_[j]) below[j] = std::max(below[j], below[user] + 1);
    }
    std::vector<Hop> hops;
    std::map<std::pair<size_t, size_t>, size_t> entries;  // By port: the hop onto its wire.
    for (const Link& link : links_) {
      const int first = items_[link.from].first + 1;
      const int layer = items_[link.to].first;
      const int weight = above[link.from] + below[link.to];
      size_t carrier = link.from;
      if (layer > first) {
        const auto [entry, is_new] = entries.try_emplace({link.from, link.port}, hops.size());
        if (is_new) {
          hops.push_back({link.from, items_.size(), first});
          items_.push_back({first, first});
        }
        Hop& onto = hops[entry->second];
        onto.weight = std::max(onto.weight, weight);
        carrier = onto.to;
        items_[carrier].last = std::max(items_[carrier].last, layer - 1);
      }
      carriers_.push_back(carrier);
      hops.push_back({carrier, link.to, layer, weight});
    }
    return hops;
  }

  // Per item, the one right below it. The paths with the most nodes are straightened first, and
  // each to its end: a choice among equals at each fork and join would drift sideways.
  [[nodiscard]] std::vector<size_t> straighten(std::vector<Hop> hops) const {
    std::ranges::stable_sort(hops, {},
                             [](const Hop& hop) { return std::pair(-hop.weight, hop.layer); });
    std::vector<std::vector<const Hop*>> leaving(items_.size());
    for (const Hop& hop : hops) leaving[hop.from].push_back(&hop);
    std::vector<size_t> next(items_.size(), kNone);
    std::vector<bool> follows(items_.size());
    for (const Hop& start : hops) {
      const auto is_open = [&](const Hop* hop) {
        return hop->weight == start.weight && next[hop->from] == kNone && !follows[hop->to] &&
               items_[hop->from].last + 1 == hop->layer;
      };
      for (const Hop* hop = is_open(&start) ? &start : nullptr; hop != nullptr;) {
        next[hop->from] = hop->to;
        follows[hop->to] = true;
        const auto onward = std::ranges::find_if(leaving[hop->to], is_open);
        hop = onward == leaving[hop->to].end() ? nullptr : *onward;
      }
    }
    return next;
  }

  void form_columns(const std::vector<Hop>& hops) {
    const std::vector<size_t> next = straighten(hops);
    std::vector<bool> follows(items_.size());
    for (const size_t item : next) {
      if (item != kNone) follows[item] = true;
    }
    for (size_t top = 0; top < items_.size(); ++top) {
      if (follows[top]) continue;
      Column& column = columns_.emplace_back();
      for (size_t item = top; item != kNone; item = next[item]) {
        column.items.push_back(item);
        items_[item].column = columns_.size() - 1;
      }
    }
    for (const Hop& hop : hops) {
      const size_t from = items_[hop.from].column;
      const size_t to = items_[hop.to].column;
      if (from == to) continue;
      columns_[from].neighbours.emplace_back(to, hop.layer);
      columns_[to].neighbours.emplace_back(from, hop.layer);
    }
  }

  [[nodiscard]] std::pair<int, int> span_of(size_t column) const {
    const std::vector<size_t>& items = columns_[column].items;
    return {items_[items.front()].first, items_[items.back()].last};
  }

  // Of putting a column right beside a host: the crossings, then how crowded that side is.
  [[nodiscard]] std::array<size_t, 3> cost_of(size_t id, size_t host, Side side,
                                              const Order& order) const {
    const auto [first, last] = span_of(id);
    const std::map<int, size_t>& hops = columns_[host].hops[side];
    size_t crossings = 0;
    size_t beside = 0;
    auto hop = hops.upper_bound(first);
    for (int i = 0; i < kMaxCounted && hop != hops.end() && hop->first <= last; ++i, ++hop)
      crossings += hop->second;
    for (const int end : {first, last + 1}) beside += hops.contains(end) ? hops.at(end) : 0;
    const auto [host_first, host_last] = span_of(host);
    for (const auto& [other, layer] : columns_[id].neighbours) {
      if (other == host || !order.has(other) || order.side_of(other, host) == side) continue;
      // It has to get past the host.
      crossings += layer > host_first && layer <= host_last ? 1 : 0;
      ++beside;
    }
    // Shortcuts go to the right, and what only feeds in goes to the left.
    const size_t top = columns_[id].items.front();
    const Side usual = top < nodes_.size() && sources_[top].empty() ? kLeft : kRight;
    return {crossings, beside, side == usual ? 0U : 1U};
  }

  void place_column(size_t id, Order& order) {
    Column& column = columns_[id];
    std::vector<size_t> hosts;
    for (const size_t other : std::views::keys(column.neighbours)) {
      if (hosts.size() < kMaxHosts && order.has(other) && !std::ranges::contains(hosts, other))
        hosts.push_back(other);
    }
    std::array<size_t, 3> least = {kNone};
    Side best = kRight;
    for (const size_t host : hosts) {
      for (const Side side : {kLeft, kRight}) {
        const std::array<size_t, 3> cost = cost_of(id, host, side, order);
        if (cost < least) std::tie(least, column.host, best) = std::tuple(cost, host, side);
      }
    }
    order.insert(id, column.host, best);
    for (const auto& [other, layer] : column.neighbours) {
      if (!order.has(other)) continue;
      ++column.hops[order.side_of(other, id)][layer];
      ++columns_[other].hops[order.side_of(id, other)][layer];
    }
  }

  // Each goes beside one that it is linked to. The longer go first, so that the shorter nest
  // inside.
  std::vector<size_t> order_columns() {
    // Whether it is linked to one that is placed, its length, and its index negated.
    std::priority_queue<std::tuple<bool, int, ptrdiff_t>> waiting;
    const auto enqueue = [&](size_t id, bool is_linked) {
      const auto [first, last] = span_of(id);
      waiting.emplace(is_linked, last - first, -static_cast<ptrdiff_t>(id));
    };
    for (size_t id = 0; id < columns_.size(); ++id) enqueue(id, false);
    spine_ = -std::get<2>(waiting.top());
    Order order(columns_.size());
    while (!waiting.empty()) {
      const size_t id = -std::get<2>(waiting.top());
      waiting.pop();
      if (order.has(id)) continue;
      place_column(id, order);
      for (const size_t other : std::views::keys(columns_[id].neighbours)) enqueue(other, true);
    }
    return {std::from_range, order.sequence()};
  }

  // Outwards from the longest column, so that both sides hug it.
  void pack_columns(const std::vector<size_t>& order) {
    const ptrdiff_t middle = std::ranges::find(order, spine_) - order.begin();
    for (const int sign : {-1, 1}) {
      Skyline skyline;
      for (ptrdiff_t i = middle; i >= 0 && i < std::ssize(order); i += sign) {
        Column& column = columns_[order[i]];
        int distance = column.host == kNone ? 0 : sign * columns_[column.host].x;
        const auto half = [&](size_t item) { return (items_[item].width + kColumnGap) / 2; };
        for (const size_t item : column.items) {
          if (i != middle) distance = std::max(distance, skyline.reach(items_[item]) + half(item));
        }
        for (const size_t item : column.items) skyline.cover(items_[item], distance + half(item));
        column.x = sign * distance;
      }
    }
    int left = 0;
    for (size_t i = 0; i < items_.size(); ++i) left = std::min(left, x_of(i) - items_[i].width / 2);
    for (Column& column : columns_) column.x -= left;
    for (size_t i = 0; i < items_.size(); ++i)
      out_.width = std::max(out_.width, x_of(i) + items_[i].width / 2);
  }

  [[nodiscard]] int x_of(size_t item) const { return columns_[items_[item].column].x; }

  void place_nodes() {
    std::vector<int> heights(layer_count_);
    for (size_t i = 0; i < nodes_.size(); ++i)
      heights[items_[i].first] = std::max(heights[items_[i].first], nodes_[i].height);
    // A hop that goes far sideways needs room to curve.
    std::vector<int> gaps(layer_count_, kLayerGap);
    const auto widen = [&](size_t from, size_t to) {
      const int sideways = std::abs(x_of(from) - x_of(to));
      int& gap = gaps[items_[to].first];
      if (sideways > 0 || (from < nodes_.size() && nodes_[from].ports > 1))
        gap = std::clamp(2 * kLayerGap + sideways / 10, gap, kMaxLayerGap);
    };
    for (size_t i = 0; i < links_.size(); ++i) {
      if (carriers_[i] != links_[i].from) widen(links_[i].from, carriers_[i]);
      widen(carriers_[i], links_[i].to);
    }
    for (int layer = 0; layer < layer_count_; ++layer) {
      tops_.push_back(layer == 0 ? 0 : bottoms_.back() + gaps[layer]);
      bottoms_.push_back(tops_.back() + heights[layer]);
    }
    out_.height = bottoms_.back();
    for (size_t i = 0; i < nodes_.size(); ++i)
      out_.corners.push_back({x_of(i) - nodes_[i].width / 2, tops_[items_[i].first]});
  }

  void route_links() {
    std::vector<std::vector<size_t>> arrivals(nodes_.size());
    for (size_t i = 0; const Link& link : links_) {
      const Footprint& from = nodes_[link.from];
      const Point corner = out_.corners[link.from];
      const int x =
          corner.x + static_cast<int>(from.width * (2 * link.port + 1) / (2 * from.ports));
      const int layer = items_[link.from].first;
      std::vector<Point> route;
      route.reserve(5);
      route.push_back({x, corner.y + from.height});
      route.push_back({x, bottoms_[layer]});
      if (const size_t wire = carriers_[i]; wire != link.from) {
        route.push_back({x_of(wire), tops_[layer + 1]});
        route.push_back({x_of(wire), bottoms_[items_[link.to].first - 1]});
      }
      route.erase(std::ranges::unique(route).begin(), route.end());
      out_.routes.push_back(std::move(route));
      arrivals[link.to].push_back(i++);
    }
    for (size_t node = 0; node < nodes_.size(); ++node) end_routes(node, arrivals[node]);
  }

  // Side by side in the order that they come from, and a straight one stays so.
  void end_routes(size_t node, std::vector<size_t>& links) {
    const auto x_before = [&](size_t link) { return out_.routes[link].back().x; };
    std::ranges::stable_sort(links, {}, x_before);
    const int centre = x_of(node);
    const int count = static_cast<int>(links.size());
    const auto straight = std::ranges::find(links, centre, x_before);
    const double middle = straight == links.end() ? (count - 1) / 2.0 : straight - links.begin();
    const double step = std::min<double>(
        kArrivalGap, nodes_[node].width / 2.0 / (std::max(middle, count - 1 - middle) + 1));
    for (int i = 0; i < count; ++i) {
      out_.routes[links[i]].push_back(
          {centre + static_cast<int>((i - middle) * step), out_.corners[node].y});
    }
  }

  std::span<const Footprint> nodes_;
  std::span<const Link> links_;
  std::vector<std::set<size_t>> sources_;
  std::vector<std::set<size_t>> users_;
  std::vector<Item> items_;
  std::vector<size_t> carriers_;  // Per link: its wire, or else the node that it comes from.
  std::vector<Column> columns_;
  size_t spine_ = 0;
  int layer_count_ = 0;
  std::vector<int> tops_;  // Per layer.
  std::vector<int> bottoms_;
  Layout out_;
};

}  // namespace

Layout lay_out(std::span<const Footprint> nodes, std::span<const Link> links) {
  return nodes.empty() ? Layout{} : Layouter(nodes, links).run();
}

}  // namespace tosac::inspect
