// Loads chunks from memory into the registers that the tensor cores read. With no barrier to wait
// at, this suits small products, whose time is mostly latency.

// The column of the tile that this thread supplies for the lower or upper half of slice `s`. They
// are dealt so that every thread ends up with whole slices.
int SuppliedColumn(int thread, int s, int is_upper) {
  int slice = DealtSlice(s, ThreadColumn(thread) / 4 * 4 + thread % 32 / 8);
  return 4 * slice + 2 * is_upper + thread / 4 % 2;
}

// Multiplies 32 halves of depth, or 64 bytes, of which each thread supplies one chunk for each of
// its rows and columns. The instruction expects them interleaved, but the order of a sum does not
// matter while both sides agree: so a chunk can be neighbours, loaded at once.
void MultiplyChunks(VECTOR* sums, uint4* left, uint4* right) {
  UNROLL for (int r = 0; r < ROWS; r += 2) {
    UNROLL for (int i = 0; i < 2 * SLICES; ++i) {
      int s = i % SLICES;
      VECTOR* upper = &sums[r * SLICES + s];
      VECTOR* lower = upper + SLICES;
      if (i < SLICES) {
        AddToSlices(upper, lower, left[r].lo, left[r + 1].lo, right[2 * s].lo, right[2 * s + 1].lo);
      } else {
        AddToSlices(upper, lower, left[r].hi, left[r + 1].hi, right[2 * s].hi, right[2 * s + 1].hi);
      }
    }
  }
}

int OwnChunk(int step, int thread) {
  return (step * SPLIT_K + ThreadPart(thread)) * 4 + thread % 4;
}

void LoadLeft(uint4* left, int step, int tile, int thread) {
  UNROLL for (int r = 0; r < ROWS; ++r) {
    int row = TileRow(tile) + r * THREADS_M + ThreadRow(thread);
    left[r] = LeftChunk(TileMatrix(tile), min(row, args.last_row), OwnChunk(step, thread));
  }
}

void LoadRight(uint4* right, int step, int tile, int thread) {
  UNROLL for (int i = 0; i < 2 * SLICES; ++i) {
    int column = 4 * TileSlice(tile) + SuppliedColumn(thread, i / 2, i % 2);
    right[i] = RightChunk(TileMatrix(tile), min(column, args.last_column), OwnChunk(step, thread));
  }
}

void Main(int tile, int thread) {
  VECTOR sums[ROWS * SLICES];
  UNROLL for (int i = 0; i < ROWS * SLICES; ++i) sums[i] = VECTOR_OF(0);

  // A ring of registers keeps the loads of AHEAD steps in flight.
  uint4 left[AHEAD][ROWS];
  uint4 right[AHEAD][2 * SLICES];
  UNROLL for (int i = 0; i < AHEAD; ++i) {
    if (RIGHT_GOES_FIRST) LoadRight(right[i], i, tile, thread);
  }
  AWAIT_INPUTS();
  UNROLL for (int i = 0; i < AHEAD; ++i) {
    LoadLeft(left[i], i, tile, thread);
    if (!RIGHT_GOES_FIRST) LoadRight(right[i], i, tile, thread);
  }
  for (int first = 0; first < args.steps; first += AHEAD) {
    UNROLL for (int i = 0; i < AHEAD; ++i) {
      if (first + i < args.steps) MultiplyChunks(sums, left[i], right[i]);
      if (first + i + AHEAD >= args.steps) continue;
      LoadLeft(left[i], first + i + AHEAD, tile, thread);
      LoadRight(right[i], first + i + AHEAD, tile, thread);
    }
  }
  WriteBlock(sums, tile, thread);
}
