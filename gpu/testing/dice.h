#ifndef INGOT_GPU_TESTING_DICE_H_
#define INGOT_GPU_TESTING_DICE_H_

#include <cstdint>
#include <random>
#include <vector>

namespace ingot {

// Gives the same numbers with every standard library, which its distributions do not.
class Dice {
 public:
  explicit Dice(int seed) : engine_(seed) {}

  int Below(int64_t count) { return static_cast<int>(engine_() % count); }
  int Between(int64_t least, int64_t most) {
    return static_cast<int>(least + Below(most - least + 1));
  }
  bool OneIn(int count) { return Below(count) == 0; }
  template <typename T>
  T Among(const std::vector<T>& choices) {
    return choices[Below(static_cast<int>(choices.size()))];
  }

 private:
  std::mt19937 engine_;
};

}  // namespace ingot

#endif  // INGOT_GPU_TESTING_DICE_H_
