// The default models: linear, with a step size for each weight.
#pragma once

#include "fastcb/models/regression.hpp"

namespace fastcb {

using DiagonalModel = Regression<PerAction<>, DiagonalSolver>;

}  // namespace fastcb
