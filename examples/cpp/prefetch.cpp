// A storage engine that learns which block to read ahead, with no Python anywhere. Its client
// switches without warning among scans of several strides, and sometimes jumps at random.
#include <array>
#include <cstdio>
#include <fastcb/learners/inverse_gap.hpp>
#include <fastcb/models/diagonal.hpp>
#include <memory>
#include <random>

constexpr std::array kStrides = {1, -1, 2, 8};
constexpr int kActions = kStrides.size();
constexpr int kReads = 200'000;

int main() {
  const fastcb::Shape shape(kActions, /*features=*/kActions);
  // FastCB in its loss form, over a logistic model.
  fastcb::InverseGapWeighting learner(
      {shape, /*seed=*/0}, std::make_shared<fastcb::DiagonalModel>(shape, fastcb::Link::kLogistic),
      {fastcb::GapScale::kLoss, /*gamma=*/30, /*gamma_exponent=*/0.5});

  std::mt19937 client(0);
  std::array<double, kActions> recent{};  // how much each stride was seen of late
  const fastcb::Context x = fastcb::dense(recent.data(), recent.size());
  int scan = kStrides[0], hits = 0, next_block_hits = 0;
  for (int read = 0; read < kReads; ++read) {
    const auto [action, prob] = learner.choose(x);

    if (client() % 50 == 0) scan = kStrides[client() % kActions];
    const int step = client() % 10 == 0 ? 1000 : scan;

    const bool hit = kStrides[action] == step;
    learner.update(x, action, hit, prob);
    hits += hit;
    next_block_hits += step == 1;
    for (int i = 0; i < kActions; ++i) recent[i] = 0.5 * recent[i] + (kStrides[i] == step);
  }
  std::printf("hit rate, FastCB: %.3f\n", 1.0 * hits / kReads);
  std::printf("hit rate, always the next block: %.3f\n", 1.0 * next_block_hits / kReads);
}
