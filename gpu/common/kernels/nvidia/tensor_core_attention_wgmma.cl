// Attention's two products, by wgmma. Their left sides come from registers.

void PublishStage(int stage) {
  __asm__ volatile(ON_HOPPER "fence.proxy.async.shared::cta;" : : : "memory");
  BARRIER();
}

void StartScores(float* sums, uint4 left, uint right) {
  uint a = left.x, b = left.y, c = left.z, d = left.w;
  __asm__ volatile(ON_HOPPER
                   "{ .reg .b64 b; mov.b64 b, {%4, 0x40000040}; "
                   "wgmma.mma_async.sync.aligned." SCORE_SHAPE ".f32.f16.f16 " SCORE_REGISTERS
                   ", {%0, %1, %2, %3}, b, 1, 1, 1, 0; }"
                   : "+r"(a), "+r"(b), "+r"(c), "+r"(d), "+r"(right), SCORE_OPERANDS);
}

// The lines of its right side run along the result.
void StartValues(float* sums, uint4 left, uint right) {
  uint a = left.x, b = left.y, c = left.z, d = left.w;
  __asm__ volatile(ON_HOPPER
                   "{ .reg .b64 b; mov.b64 b, {%4, 0x40000040}; "
                   "wgmma.mma_async.sync.aligned." VALUE_SHAPE ".f32.f16.f16 " VALUE_REGISTERS
                   ", {%0, %1, %2, %3}, b, 1, 1, 1, 1; }"
                   : "+r"(a), "+r"(b), "+r"(c), "+r"(d), "+r"(right), VALUE_OPERANDS);
}

// The empty statements keep the compiler from setting a register after the fence.
void Fence(float* sums, int count) {
  UNROLL for (int i = 0; i < count; ++i) __asm__ volatile("" : "+f"(sums[i]));
  __asm__ volatile(ON_HOPPER "wgmma.fence.sync.aligned;" : : : "memory");
}

void Finish(vec4* block, float* sums, int slices) {
  __asm__ volatile(ON_HOPPER "wgmma.commit_group.sync.aligned;" : : : "memory");
  __asm__ volatile(ON_HOPPER "wgmma.wait_group.sync.aligned 0;" : : : "memory");
  UNROLL for (int i = 0; i < 2 * slices; ++i) block[i] = SliceOf(sums, i % slices, i / slices);
}

void Score(vec4* scores, uint4* queries, int stage, int thread) {
  float sums[8 * SLICES] = {0};
  uint keys = Describe(KeySlot(stage, OwnLine(thread), 0), 1);
  Fence(sums, 8 * SLICES);
  UNROLL for (int d = 0; d < DEPTH_STEPS; ++d)
      StartScores(sums, queries[d], keys + ChunkSlot(0, KEYS, 0, 2 * d));
  Finish(scores, sums, SLICES);
}

void AddValues(vec4* block, vec4* weights, int stage, int thread) {
  float sums[8 * VALUE_STEPS];
  UNROLL for (int i = 0; i < 2 * VALUE_STEPS; ++i) {
    float* to = sums + i % VALUE_STEPS * 8 + i / VALUE_STEPS * 2;
    to[0] = block[i].x, to[1] = block[i].y, to[4] = block[i].z, to[5] = block[i].w;
  }
  uint4 halves[SLICES];
  UNROLL for (int s = 0; s < SLICES; ++s) {
    uint2 upper = PackHalves(weights[s]), lower = PackHalves(weights[SLICES + s]);
    halves[s] = (uint4)(upper.x, lower.x, upper.y, lower.y);
  }
  uint values = Describe(ValueSlot(stage, OwnLine(thread), 0), 8 * KEYS);
  Fence(sums, 8 * VALUE_STEPS);
  UNROLL for (int s = 0; s < SLICES; ++s) StartValues(sums, halves[s], values + 16 * 8 * s);
  Finish(block, sums, VALUE_STEPS);
}
