#include "analysis/inspect/view/layout.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace tosac::inspect {
namespace {

constexpr Footprint kNode = {100, 40};

struct Sketch {
  std::vector<Footprint> nodes = {kNode};
  std::vector<Link> links;

  size_t add(const std::vector<size_t>& sources) {
    for (const size_t source : sources) links.push_back({source, 0, nodes.size()});
    nodes.push_back(kNode);
    return nodes.size() - 1;
  }
  size_t chain(size_t from, size_t length) {
    for (; length > 0; --length) from = add({from});
    return from;
  }
  [[nodiscard]] Layout drawn() const { return lay_out(nodes, links); }
};

// Of any sizes, with some links that are long and some nodes that have none.
Sketch random_graph(unsigned seed) {
  std::mt19937 random(seed);
  const auto below = [&](size_t limit) { return static_cast<int>(random() % limit); };
  Sketch graph = {{}};
  for (size_t to = 0, count = 1 + below(40); to < count; ++to) {
    graph.nodes.push_back({20 + 2 * below(100), 10 + below(60), 1 + below(3)});
    for (int sources = to == 0 ? 0 : below(4); sources > 0; --sources) {
      const size_t from = to - 1 - below(below(3) == 0 ? to : std::min<size_t>(to, 3));
      graph.links.push_back({from, static_cast<size_t>(below(graph.nodes[from].ports)), to});
    }
  }
  return graph;
}

// Forks that join again, one within another, with shortcuts.
size_t add_nested(Sketch& graph, size_t from, int depth, std::mt19937& random) {
  if (depth == 0) return graph.chain(from, 1 + random() % 3);
  if (random() % 3 == 0)
    return add_nested(graph, add_nested(graph, from, depth - 1, random), depth - 1, random);
  std::vector<size_t> ends;
  for (size_t branches = 1 + random() % 3; branches > 0; --branches)
    ends.push_back(add_nested(graph, graph.add({from}), depth - 1, random));
  if (random() % 2 == 0) ends.push_back(from);
  return graph.add(ends);
}

// Links from one port share their way, so they do not count.
int crossings(const Sketch& graph) {
  struct Step {
    Point from, to;
    size_t source;
  };
  std::vector<Step> steps;
  for (size_t link = 0; const std::vector<Point>& route : graph.drawn().routes) {
    for (size_t i = 1; i < route.size(); ++i)
      steps.push_back({route[i - 1], route[i], graph.links[link].from});
    ++link;
  }
  const auto splits = [](const Step& a, const Step& b) {
    const auto turn = [&](Point p) {
      return int64_t{a.to.x - a.from.x} * (p.y - a.from.y) -
             int64_t{a.to.y - a.from.y} * (p.x - a.from.x);
    };
    return turn(b.from) * turn(b.to) < 0;
  };
  int count = 0;
  for (const Step& a : steps) {
    for (const Step& b : steps) count += a.source < b.source && splits(a, b) && splits(b, a);
  }
  return count;
}

TEST(Layout, NothingOverlapsAndEveryLinkRunsDownFromItsPortToItsNode) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    SCOPED_TRACE(seed);
    const Sketch graph = random_graph(seed);
    const Layout layout = graph.drawn();
    const auto nodes_within = [&](Point a, Point b) {
      int count = 0;
      for (size_t i = 0; const Point corner : layout.corners) {
        const Footprint& node = graph.nodes[i++];
        count += std::min(a.x, b.x) <= corner.x + node.width && std::max(a.x, b.x) >= corner.x &&
                 a.y < corner.y + node.height && b.y > corner.y;
      }
      return count;
    };
    for (size_t i = 0; const Point corner : layout.corners) {
      const Point end = {corner.x + graph.nodes[i].width, corner.y + graph.nodes[i].height};
      ASSERT_EQ(nodes_within(corner, end), 1);
      ASSERT_TRUE(corner.x >= 0 && corner.y >= 0 && end.x <= layout.width &&
                  end.y <= layout.height);
      ++i;
    }
    ASSERT_EQ(layout.routes.size(), graph.links.size());
    for (size_t i = 0; const auto& [from, port, to] : graph.links) {
      const std::vector<Point>& route = layout.routes[i++];
      const Footprint& source = graph.nodes[from];
      ASSERT_EQ(route[0].y, layout.corners[from].y + source.height);
      ASSERT_EQ((route[0].x - layout.corners[from].x) * source.ports / source.width, port);
      ASSERT_EQ(route.back().y, layout.corners[to].y);
      ASSERT_GT(route.back().x, layout.corners[to].x);
      ASSERT_LT(route.back().x, layout.corners[to].x + graph.nodes[to].width);
      for (size_t step = 1; step < route.size(); ++step) {
        ASSERT_GT(route[step].y, route[step - 1].y);
        ASSERT_EQ(nodes_within(route[step - 1], route[step]), 0);
        ASSERT_TRUE(route[step].x >= 0 && route[step].x <= layout.width);
      }
    }
  }
}

TEST(Layout, AResidualNetworkIsOneStraightLine) {
  Sketch graph;
  for (size_t block = 0, x = 0; block < 10; ++block) x = graph.add({x, graph.chain(x, 3)});
  for (const Point corner : graph.drawn().corners) EXPECT_EQ(corner.x, 0);
  EXPECT_EQ(crossings(graph), 0);
}

TEST(Layout, EqualBranchesDoNotDriftSideways) {
  Sketch graph;
  for (size_t block = 0, x = 0; block < 10; ++block) {
    // The one that starts first ends last, and is the second to join.
    const size_t first = graph.add({x});
    const size_t second = graph.chain(x, 2);
    x = graph.add({second, graph.add({first})});
  }
  EXPECT_LT(graph.drawn().width, 3 * kNode.width);
}

TEST(Layout, OverlappingShortcutsCrossOnlyWhenTheyMust) {
  Sketch graph;
  graph.chain(0, 9);
  graph.links.insert(graph.links.end(), {{0, 0, 5}, {2, 0, 7}});
  EXPECT_EQ(crossings(graph), 0);
  graph.links.push_back({4, 0, 9});
  EXPECT_EQ(crossings(graph), 1);
}

TEST(Layout, NestedBranchesDoNotCross) {
  for (unsigned seed = 0; seed < 60; ++seed) {
    std::mt19937 random(seed);
    Sketch graph;
    add_nested(graph, 0, 3, random);
    EXPECT_EQ(crossings(graph), 0) << seed;
  }
}

TEST(Layout, AnInputSitsByItsUser) {
  Sketch graph;
  const size_t late = graph.add({});
  const size_t last = graph.chain(0, 20);
  graph.add({last, late});
  EXPECT_EQ(graph.drawn().corners[late].y, graph.drawn().corners[last].y);
}

// With a dummy node in each layer, this would have a hundred million.
TEST(Layout, LongShortcutsStaySmall) {
  constexpr size_t kDepth = 10'000;
  Sketch graph;
  size_t x = graph.chain(0, kDepth);
  for (size_t skip = kDepth; skip-- > 0;) x = graph.add({x, skip});
  const Layout layout = graph.drawn();
  EXPECT_LE(std::ranges::max(layout.routes, {}, &std::vector<Point>::size).size(), 5U);
  // The longer a shortcut, the further out.
  for (size_t link = kDepth + 3; link < graph.links.size(); link += 2)
    ASSERT_GT(layout.routes[link].end()[-2].x, layout.routes[link - 2].end()[-2].x) << link;
}

TEST(Layout, NoNodesTakeNoRoom) { EXPECT_EQ(lay_out({}, {}).height, 0); }

}  // namespace
}  // namespace tosac::inspect
