// The feature map of a kernel: the Scaler's features, and then Bumps around some of its rows.
#pragma once

#include <algorithm>

#include "fastcb/features/bumps.hpp"
#include "fastcb/features/scaler.hpp"

namespace fastcb {

class Landmarks : public Scaler {
 public:
  Landmarks(int n_columns, Room room, HalfLife half_life, std::size_t capacity)
      : Scaler(n_columns, room, half_life), bumps_(capacity, 0) {}

  std::size_t size() const { return Scaler::size() + bumps_.count(); }
  const Bumps& bumps() const { return bumps_; }
  Bumps& bumps() { return bumps_; }

  // While the frames are held, a review leaves them where they are.
  void hold_frames(bool held) { held_ = held; }

  void transform(const Row& x, Features& out) const {
    out.z.resize(std::max(out.z.size(), bumps_.room_needed()));
    Scaler::transform(x, out);
    bumps_.extend(out.z.data());
  }

  template <class Owner>
  bool admit(Features& row, Owner& owner) {
    Relay<Owner> relay{bumps_, owner};
    return Scaler::admit(row, relay);
  }

  template <class Owner>
  void review(Owner& owner) {
    Relay<Owner> relay{bumps_, owner};
    if (!held_) Scaler::review(relay);
  }

  void serialize(Archive& archive) {
    Scaler::serialize(archive);
    bumps_.serialize(archive, Scaler::size());
  }

 private:
  template <class Owner>
  struct Relay {
    Bumps& bumps;
    Owner& owner;

    void add_rare_up_to(std::size_t slots) { owner.add_rare_up_to(slots); }

    void insert(const Insertion& columns) {
      bumps.insert(columns, [&](const Insertion& features) { owner.insert(features); });
    }

    void convert(const Move& move) {
      bumps.convert(move);
      owner.convert(move);
    }
  };

  Bumps bumps_;
  bool held_ = false;
};

}  // namespace fastcb
