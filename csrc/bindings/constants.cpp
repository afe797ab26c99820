// What `merge` must know of the models whose saved arrays it works on.
#include "bindings.hpp"
#include "fastcb/models/full_solver.hpp"
#include "fastcb/models/rare_weights.hpp"

namespace fastcb::bindings {

static const Registration constants(kParts, [](py::module_& module) {
  module.attr("MAX_CENTRED") = DiagonalSolver::kMostFeatures;
  module.attr("MAX_COVARYING") = FullSolver::kMostFeatures;
  module.attr("MAX_STATE_BYTES") = static_cast<std::int64_t>(kMaxStateBytes);
  module.attr("LARGEST_MOVE") = Frames::kLargestMove;
  module.attr("MAX_CODES") = Codes::kMost;
  Term in_no_row(0, 1), in_every_row(0, 1);
  in_every_row.share = 1;
  const RareCells cells;
  module.attr("RARE_PRIOR_PER_SHARE") = cells.prior(in_every_row) / cells.prior(in_no_row) - 1;
});

}  // namespace fastcb::bindings
