// Views of many rounds' input.
#pragma once

#include <cstdint>
#include <memory>

#include "fastcb/input/columns.hpp"
#include "fastcb/input/context.hpp"

namespace fastcb {

// A dense row-major matrix, CSR when `row_starts` is set, or else the rows of `by_column`.
//
// A table with a value for each round and action lies flat, round after round, in `cells`: rounds
// of `n_actions` cells each, or of varying length when `cell_starts` is set.
struct Contexts {
  const void* values = nullptr;
  fcb_dtype dtype = FCB_FLOAT64;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  const std::int64_t* row_starts = nullptr;
  const std::int32_t* indices = nullptr;

  std::int64_t n_actions = 0;  // 0 stands for the learner's count
  const std::int64_t* cell_starts = nullptr;

  // A flag and a row for each cell or, if shared, for those of one round that all rounds repeat.
  const std::uint8_t* available = nullptr;
  bool available_shared = false;
  const void* action_features = nullptr;
  bool action_features_shared = false;
  fcb_dtype action_dtype = FCB_FLOAT64;
  std::int64_t n_action_features = 0;

  // The same for values and costs.
  const double *action_values = nullptr, *costs = nullptr;
  bool action_values_shared = false, costs_shared = false;

  // In place of `available`: a list of actions for each round, one after another.
  const std::int64_t *offered = nullptr, *offer_starts = nullptr;

  // It holds the last rows read, so one thread at a time may use such a view and its copies.
  std::shared_ptr<Columns> by_column = nullptr;

  // What `action_features` points at, if they are sparse.
  std::shared_ptr<const fcb_sparse_row[]> sparse_candidates = nullptr;

  static Contexts of(const Columns& columns) {
    Contexts contexts{nullptr, FCB_FLOAT64, columns.rows(), columns.width()};
    contexts.by_column = std::make_shared<Columns>(columns);
    return contexts;
  }

  // Whether one sweep shows that every row holds features that a learner takes.
  bool all_plain() const {
    if (by_column) return by_column->first_faulty() < 0;
    if (!row_starts) return all_features(values, dtype, rows * columns);
    for (std::int64_t i = 0; i < rows; ++i) {
      const std::int64_t start = row_starts[i], size = row_starts[i + 1] - start;
      if (size < 0 || !columns_rise(indices + start, size, columns)) return false;
    }
    return all_features(skip(values, dtype, row_starts[0]), dtype,
                        row_starts[rows] - row_starts[0]);
  }

  bool has_terms() const { return action_values || costs; }

  // Whether the rows bring nothing but their features.
  bool is_bare() const { return !available && !offer_starts && !action_features && !has_terms(); }

  std::int64_t first_cell(std::int64_t row) const {
    return cell_starts ? cell_starts[row] : row * n_actions;
  }
  std::int64_t cells_in(std::int64_t row) const { return first_cell(row + 1) - first_cell(row); }
  std::int64_t cells() const { return first_cell(rows); }

  // A row without what is on offer.
  [[gnu::always_inline]] Context features(std::int64_t row) const {
    const std::int64_t start = row_starts ? row_starts[row] : row * columns;
    Context x{};
    x.values = by_column ? by_column->row(row) : skip(values, dtype, start);
    x.indices = row_starts ? indices + start : nullptr;
    x.size = row_starts ? row_starts[row + 1] - start : columns;
    x.dtype = dtype;
    return x;
  }

  // Hardware follows a row that is being read, but would not fetch the next during a round.
  [[gnu::always_inline]] void prefetch(std::int64_t row) const {
    if (row >= rows || by_column || row_starts) return;
    const char* const first = static_cast<const char*>(skip(values, dtype, row * columns));
    const char* const end = static_cast<const char*>(skip(first, dtype, columns));
    for (const char* line = first; line < end; line += 64) __builtin_prefetch(line);
  }

  [[gnu::always_inline]] Context operator[](std::int64_t row) const {
    Context x = features(row);
    if (available) {
      x.available = available + (available_shared ? 0 : first_cell(row));
      x.n_flags = cells_in(row);
    }
    if (offer_starts) {
      x = fcb_with_offered(x, offered + offer_starts[row],
                           offer_starts[row + 1] - offer_starts[row]);
    }
    if (has_terms()) {
      if (action_values)
        x.action_values = action_values + (action_values_shared ? 0 : first_cell(row));
      if (costs) x.costs = costs + (costs_shared ? 0 : first_cell(row));
      x.n_terms = cells_in(row);
    }
    if (action_features) {
      const std::int64_t first = action_features_shared ? 0 : first_cell(row);
      x.action_features = Candidates{action_features, action_dtype, n_action_features}.from(first);
      x.action_dtype = action_dtype;
      x.n_candidates = cells_in(row);
      x.n_action_features = n_action_features;
    }
    return x;
  }
};

// A reward for each cell.
struct RewardMatrix {
  const void* values = nullptr;
  fcb_dtype dtype = FCB_FLOAT64;

  double operator[](std::int64_t cell) const {
    return with_typed(values, dtype, [&](const auto* typed) -> double { return typed[cell]; });
  }
};

}  // namespace fastcb
