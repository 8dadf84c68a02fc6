// Hopper's tensor cores read both sides from local memory by themselves, for four warps at a time,
// while the threads copy later stages.
//
// A stage has a line of eight chunks for each row of the left side, and then for each column of the
// right. The instruction expects chunk i of line j in place i ^ (j % 8).
int LineSlot(int stage, int line) { return (stage * (TILE_ROWS + 4 * TILE_SLICES) + line) * 8; }

// A warp multiplies sixteen lines in a row, which are to be eight rows from each of two blocks.
int LineOfRow(int row) {
  int block = row / THREADS_M;
  return block / 2 * 2 * THREADS_M + row % THREADS_M / 8 * 16 + block % 2 * 8 + row % 8;
}

void StartStage(int stage, int step, int tile, int thread) {
  int matrix = TileMatrix(tile);
  int line = thread / 8;
  int chunk = 8 * step + thread % 8;
  int place = (thread ^ line) % 8;
  UNROLL for (int first = 0; first < TILE_ROWS; first += THREADS / 8) {
    StageLeft(LineSlot(stage, LineOfRow(first) + LineOfRow(line)) + place, matrix,
              TileRow(tile) + first + line, chunk);
  }
  UNROLL for (int first = 0; first < 4 * TILE_SLICES; first += THREADS / 8) {
    if (first + line >= 4 * TILE_SLICES) continue;
    StageRight(LineSlot(stage, TILE_ROWS + first + line) + place, matrix,
               4 * TileSlice(tile) + first + ColumnOfLine(line), chunk);
  }
}

// A matrix is described by its address in chunks. The upper word says that groups of eight lines
// lie 1,024 bytes apart, and how a line is ordered.
uint Describe(int slot) { return (uint)(size_t)args.scratch.GetPtr(0) / 16 + slot + (1 << 16); }

void StartProduct(float* sums, uint left, uint right) {
  __asm__ volatile(ON_HOPPER
                   "{ .reg .b64 a, b; mov.b64 a, {%0, 0x40000040}; mov.b64 b, {%1, 0x40000040}; "
                   "wgmma.mma_async.sync.aligned." SHAPE ".f32.f16.f16 " SUM_REGISTERS
                   ", a, b, 1, 1, 1, 0, 0; }"
                   : "+r"(left), "+r"(right), SUM_OPERANDS);
}

void Main(int tile, int thread) {
  float sums[ROWS / 2][8 * SLICES];
  UNROLL for (int i = 0; i < 4 * ROWS * SLICES; ++i) sums[i / (8 * SLICES)][i % (8 * SLICES)] = 0;

  for (int step = 0; step < AHEAD; ++step) {
    StartStage(step, step, tile, thread);
    __asm__ volatile("cp.async.commit_group;");
  }
  _Pragma("unroll 1") for (int step = 0; step < args.steps; ++step) {
    __asm__ volatile("cp.async.wait_group %0;" : : "n"(AHEAD - 1) : "memory");
    __asm__ volatile(ON_HOPPER "fence.proxy.async.shared::cta;" : : : "memory");
    BARRIER();
    int stage = MODULO(step, STAGES);
    uint left = Describe(LineSlot(stage, thread / 128 * 64));
    uint right = Describe(LineSlot(stage, TILE_ROWS));
    __asm__ volatile(ON_HOPPER "wgmma.fence.sync.aligned;" : : : "memory");
    UNROLL for (int chunk = 0; chunk < 8; chunk += 2) {
      UNROLL for (int r = 0; r < ROWS; r += 2) {
        StartProduct(sums[r / 2], left + LineSlot(0, r * THREADS_M) + chunk, right + chunk);
      }
    }
    __asm__ volatile(ON_HOPPER "wgmma.commit_group.sync.aligned;" : : : "memory");
    if (step + AHEAD < args.steps) {
      StartStage(MODULO(step + AHEAD, STAGES), step + AHEAD, tile, thread);
    }
    __asm__ volatile("cp.async.commit_group;");
    __asm__ volatile(ON_HOPPER "wgmma.wait_group.sync.aligned %0;" : : "n"(UNFINISHED) : "memory");
  }
  __asm__ volatile(ON_HOPPER "wgmma.wait_group.sync.aligned 0;" : : : "memory");

  vec4 block[ROWS * SLICES];
  UNROLL for (int i = 0; i < ROWS * SLICES; ++i) {
    float* from = sums[i / SLICES / 2] + i % SLICES * 8 + i / SLICES % 2 * 2;
    // This keeps the compiler from reading a sum before the wait.
    __asm__ volatile("" : "+f"(from[0]), "+f"(from[1]), "+f"(from[4]), "+f"(from[5]));
    block[i] = VEC4(from[0], from[1], from[4], from[5]);
  }
  WriteBlock(block, tile, thread);
}
