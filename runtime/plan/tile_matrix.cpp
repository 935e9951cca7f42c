#include "runtime/plan/layer.h"
#include "runtime/plan/tiles.h"

namespace tosac::plan {
namespace {

// The batch, the block of positions, the phases as one, and the block of channels. Positions run on
// through the batch only where an item has too few to fill tiles.
Shape workgroup_grid(const Contraction& form, const MatrixTile& tile) {
  const int64_t total = form.positions() * form.weight_batches();
  const bool apart = form.batch_stride != 0 || total / form.batches >= 16 * tile.rows();
  const int64_t batches = apart ? form.batches : 1;
  return {batches, ceil_div(total / batches, tile.rows()), element_count(form.phases()),
          ceil_div(form.channels, tile.columns())};
}

class MatrixKernel {
 public:
  MatrixKernel(Kernel& kernel, const Contraction& form, const MatrixTile& tile,
               const Invocation& self)
      : kernel_(kernel),
        b_(kernel.builder()),
        form_(form),
        tile_(tile),
        lane_(self.lane),
        lanes_(tile.subgroups * tile.subgroup_size),
        grid_(workgroup_grid(form, tile)),
        group_(unflatten(self.workgroup, grid_)),
        layer_(kernel, form, Arithmetic::Matrix, kernel.task().targets.front(), weight_set()),
        positions_{form.batches / grid_[0]},
        depth_words_(ceil_div(form.depth, per_word(form.input_type))) {
    for (const Axis& axis : form.axes) {
      positions_.push_back(axis.positions);
      taps_.push_back(axis.taps());
    }
    if (form.constant) table_ = kernel.add_words(layer_.take_rows().words);
  }

  void emit() {
    stage(0, tile_.rows(), [&](const Index& row, const Index& tap, const Index& word) {
      return layer_.input(position(row), unflatten(tap, taps_), word * per_word(form_.input_type));
    });
    stage(tile_.rows(), tile_.columns(),
          [&](const Index& column, const Index& tap, const Index& word) {
            const Index source = clamp(channel(column), 0, form_.channels - 1);
            if (!form_.constant) {
              return layer_.run_time_weight(unflatten(tap, taps_),
                                            word * per_word(form_.input_type), source);
            }
            const Index row = layer_.set_in_rows() * form_.channels + source;
            return kernel_.lookup(table_, (row * form_.taps() + tap) * depth_words_ + word);
          });
    for (int64_t first = 0; first < tile_.rows() * tile_.columns() / 4; first += lanes_) {
      finish_quad(lane_ + first);
    }
  }

 private:
  [[nodiscard]] Coord weight_set() const {
    Coord set = unflatten(group_[2], form_.phases());
    set.insert(set.begin(), form_.batch_stride != 0 ? group_[0] : 0);
    return set;
  }

  [[nodiscard]] Index offset(const Index& row) const { return group_[1] * tile_.rows() + row; }

  [[nodiscard]] Coord position(const Index& row) const {
    Coord at = unflatten(clamp(offset(row), 0, element_count(positions_) - 1), positions_);
    at[0] = at[0] + group_[0];
    return at;
  }

  [[nodiscard]] Index channel(const Index& column) const {
    return group_[3] * tile_.columns() + column;
  }

  // Fills `count` rows of the shared factors in each step, a quad at a time. Each step stores what
  // the one before fetched, so that loads are in flight while the matrices multiply.
  template <typename Fetch>
  void stage(int64_t first_row, int64_t count, const Fetch& fetch) {
    const int64_t words = form_.taps() * depth_words_;
    const Index trip(b_.counter(Stage::Step, ceil_div(words, tile_.step_words)));
    const int64_t quads_per_row = tile_.step_words / 4;
    for (int64_t first = 0; first < count * quads_per_row; first += lanes_) {
      const Index quad = clamp(lane_ + first, 0, count * quads_per_row - 1);
      const Index row = quad / quads_per_row;
      for (int64_t i = 0; i < 4; ++i) {
        const auto word_in = [&](const Index& step) {
          const Index wanted = step * quads_per_row + quad % quads_per_row;
          const Index word = clamp(wanted, 0, ceil_div(words, 4) - 1) * 4 + i;
          const Index tap = clamp(word / depth_words_, 0, form_.taps() - 1);
          return select(below(b_, wanted * 4 + i, words), fetch(row, tap, word % depth_words_), 0);
        };
        Expr word = word_in(0);
        if (!trip.is_constant()) {
          word = b_.accumulator(word);
          b_.accumulate(word, word_in(trip + 1));
        }
        const Index place = (row + first_row) * tile_.pitch_words() + quad % quads_per_row * 4 + i;
        b_.make(Fn::Share, Type::Bool,
                {place.expr(b_), word, below(b_, lane_ + first, count * quads_per_row)});
      }
    }
  }

  void finish_quad(const Index& quad) {
    const Index row = quad / (tile_.columns() / 4);
    const Type type = is_float(form_.input_type) ? Type::Float : Type::Int;
    // The skeleton takes off each zero point's products, and so twice the product of the two.
    int64_t excess = 0;
    if (type == Type::Int && !form_.constant) {
      excess = -form_.zero_points->input * form_.zero_points->weight * form_.taps() * form_.depth;
    }
    std::vector<Layer::Element> elements(4);
    for (int64_t i = 0; i < 4; ++i) {
      const Index own = channel(quad % (tile_.columns() / 4) * 4 + i);
      const Expr sum = b_.call("matrix_sum", type, {(quad * 4 + i).expr(b_)});
      elements[i] = {position(row), own, layer_.finish(sum, own, excess),
                     below(b_, offset(row), element_count(positions_))};
    }
    layer_.store(elements);
  }

  Kernel& kernel_;
  ExprBuilder& b_;
  const Contraction& form_;
  const MatrixTile& tile_;
  Index lane_;
  int64_t lanes_;
  Shape grid_;
  Coord group_;
  Layer layer_;
  Shape positions_;
  Shape taps_;
  int64_t depth_words_;
  Table table_;
};

}  // namespace

Launch matrix_launch(const Contraction& form, const MatrixTile& tile) {
  const Shape grid = workgroup_grid(form, tile);
  return {.workgroups = element_count(grid),
          .lanes = tile.subgroups * tile.subgroup_size,
          .workgroups_per_batch = element_count(grid) / grid[0]};
}

Definitions matrix_definitions(const Contraction& form, const MatrixTile& tile) {
  return {{"FACTOR_BYTES", size_bytes(form.input_type)},
          {"M", tile.shape.m},
          {"N", tile.shape.n},
          {"K", tile.shape.k},
          {"SUBGROUPS", tile.subgroups},
          {"ROW_FRAGMENTS", tile.row_fragments},
          {"COLUMN_FRAGMENTS", tile.column_fragments},
          {"STEP_WORDS", tile.step_words},
          {"PITCH_WORDS", tile.pitch_words()},
          // With constant weights, this one's products are known while planning.
          {"INPUT_ZP", form.constant ? 0 : form.zero_points->input},
          {"WEIGHT_ZP", form.zero_points->weight}};
}

void emit_matrix(Kernel& kernel, const Contraction& form, const MatrixTile& tile,
                 const Invocation& self) {
  MatrixKernel(kernel, form, tile, self).emit();
}

}  // namespace tosac::plan
