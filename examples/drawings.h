#ifndef INGOT_EXAMPLES_DRAWINGS_H_
#define INGOT_EXAMPLES_DRAWINGS_H_

#include <algorithm>
#include <array>
#include <cstdio>
#include <string>

// Inputs for testdata/digits.tflite, and a way to show its answers.
namespace examples {

constexpr int kSide = 8;
using Pixels = std::array<float, kSide * kSide>;
using Scores = std::array<float, 10>;

constexpr int kDrawings = 3;
constexpr const char* kSheet[kSide] = {
    "  +##+      #+    #####+",  //
    " +#++#     +#        +# ",  //
    "    +#     #+ +      #+ ",  //
    "    ##    +# +#   +####+",  //
    "   +#+   +#+ #+    +#+  ",  //
    "  +#+    +####+    ##   ",  //
    "  ##+++     +#    +#    ",  //
    "  +####+    ##    #+    ",  //
};

inline Pixels Drawing(int number) {
  Pixels pixels;
  for (int index = 0; index < pixels.size(); ++index) {
    const char ink = kSheet[index / kSide][number * kSide + index % kSide];
    pixels[index] = ink == '#' ? 1.0f : ink == '+' ? 0.5f : 0.0f;
  }
  return pixels;
}

inline void Show(const Pixels& pixels, const Scores& scores) {
  const auto best = std::max_element(scores.begin(), scores.end());
  for (int row = 0; row < kSide; ++row) {
    std::string line;
    for (int column = 0; column < kSide; ++column) {
      line.append(2, " +#"[static_cast<int>(2 * pixels[row * kSide + column])]);
    }
    std::printf("  %s", line.c_str());
    if (row == kSide / 2) std::printf("  is a %td (%.1f%%)", best - scores.begin(), 100 * *best);
    std::printf("\n");
  }
  std::printf("\n");
}

}  // namespace examples

#endif  // INGOT_EXAMPLES_DRAWINGS_H_
