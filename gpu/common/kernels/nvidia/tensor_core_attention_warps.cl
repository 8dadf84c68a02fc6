// Attention's two products, by single warps.

void PublishStage(int stage) { BARRIER(); }

void Score(vec4* scores, uint4* queries, int stage, int thread) {
  UNROLL for (int i = 0; i < ROWS * SLICES; ++i) scores[i] = VEC4_OF(0);
  UNROLL for (int d = 0; d < DEPTH_STEPS; ++d) {
    UNROLL for (int s = 0; s < SLICES; ++s) {
      uint4 keys = LoadFragments(args.scratch.GetPtr(
          KeySlot(stage, OwnLine(thread) + 16 * s + thread / 16 % 2 * 8 + thread % 8,
                  2 * d + thread / 8 % 2)));
      UNROLL for (int r = 0; r < ROWS; r += 2) {
        uint4 left = queries[d * (ROWS / 2) + r / 2];
        AddToSlices(&scores[r * SLICES + s], &scores[(r + 1) * SLICES + s], left.even, left.odd,
                    keys.lo, keys.hi);
      }
    }
  }
}

void AddValues(vec4* sums, vec4* weights, int stage, int thread) {
  UNROLL for (int s = 0; s < SLICES; ++s) {
    uint2 halves[ROWS];
    UNROLL for (int r = 0; r < ROWS; ++r) halves[r] = PackHalves(weights[r * SLICES + s]);
    UNROLL for (int v = 0; v < VALUE_STEPS; ++v) {
      uint4 values = LoadTransposedFragments(args.scratch.GetPtr(
          ValueSlot(stage, OwnLine(thread) + 16 * s + thread % 16, 2 * v + thread / 16 % 2)));
      UNROLL for (int r = 0; r < ROWS; r += 2) {
        AddToSlices(&sums[r * VALUE_STEPS + v], &sums[(r + 1) * VALUE_STEPS + v], halves[r],
                    halves[r + 1], values.lo, values.hi);
      }
    }
  }
}
