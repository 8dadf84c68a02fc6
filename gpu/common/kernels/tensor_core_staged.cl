// Copies the next STAGES - 1 stages to local memory in the background while it multiplies one.
//
// A stage is DEPTH / 8 sheets. A sheet has four octets for each row of the left side, and then for
// each column of the right; a quarter of a warp reads 128 bytes in a row, which uses every bank
// once.
int SheetStart(int stage, int sheet) {
  return (stage * (DEPTH / 8) + sheet) * (TILE_ROWS + 4 * TILE_SLICES) * 4;
}

void StartStage(int stage, int step, int tile, int thread) {
  int matrix = TileMatrix(tile);
  UNROLL for (int sheet = 0; sheet < DEPTH / 8; ++sheet) {
    int octet = step * (DEPTH / 2) + sheet * 4 + thread % 4;
    int slot = SheetStart(stage, sheet) + thread;
    UNROLL for (int first = 0; first < TILE_ROWS; first += THREADS / 4) {
      if (first + thread / 4 >= TILE_ROWS) break;
      int row = min(TileRow(tile) + first + thread / 4, args.last_row);
#if LEFT_IS_HALF
      StartCopy(args.scratch.GetPtr(slot + 4 * first), args.lhs.GetPtr(matrix, row, octet));
#else
      args.scratch.Write(as_float4(LeftOctet(matrix, row, octet)), slot + 4 * first);
#endif
    }
    slot += 4 * TILE_ROWS;
    UNROLL for (int first = 0; first < 4 * TILE_SLICES; first += THREADS / 4) {
      if (first + thread / 4 >= 4 * TILE_SLICES) break;
      int column = min(4 * TileSlice(tile) + first + thread / 4, args.last_column);
#if RIGHT_IS_HALF
      StartCopy(args.scratch.GetPtr(slot + 4 * first), args.rhs.GetPtr(matrix, column, octet));
#else
      args.scratch.Write(as_float4(RightOctet(matrix, column, octet)), slot + 4 * first);
#endif
    }
  }
}

void ReadSheet(uint4* left, uint4* right, int stage, int sheet, int thread) {
  int start = SheetStart(stage, sheet) + thread % 4;
  UNROLL for (int r = 0; r < ROWS; ++r) {
    left[r] = as_uint4(args.scratch.Read(start + 4 * (r * THREADS_M + ThreadRow(thread))));
  }
  UNROLL for (int i = 0; i < 2 * SLICES; ++i) {
    right[i] =
        as_uint4(args.scratch.Read(start + 4 * (TILE_ROWS + SuppliedColumn(thread, i / 2, i % 2))));
  }
}

void Main(int tile, int thread) {
  vec4 sums[ROWS * SLICES];
  UNROLL for (int i = 0; i < ROWS * SLICES; ++i) sums[i] = VEC4_OF(0);

  UNROLL for (int step = 0; step < STAGES - 1; ++step) {
    if (step < args.steps) StartStage(step, step, tile, thread);
    __asm__ volatile("cp.async.commit_group;");
  }
  int stage = 0;
  int free_stage = STAGES - 1;
  _Pragma("unroll 1") for (int step = 0; step < args.steps; ++step) {
    __asm__ volatile("cp.async.wait_group %0;" : : "n"(STAGES - 2) : "memory");
    BARRIER();
    UNROLL for (int sheet = 0; sheet < DEPTH / 8; ++sheet) {
      uint4 left[ROWS];
      uint4 right[2 * SLICES];
      ReadSheet(left, right, stage, sheet, thread);
      // The copies are issued while those reads are under way.
      if (sheet == 0 && step + STAGES - 1 < args.steps)
        StartStage(free_stage, step + STAGES - 1, tile, thread);
      MultiplyOctets(sums, left, right);
    }
    __asm__ volatile("cp.async.commit_group;");
    free_stage = stage;
    stage = stage == STAGES - 1 ? 0 : stage + 1;
  }
  WriteBlock(sums, tile, thread);
}
