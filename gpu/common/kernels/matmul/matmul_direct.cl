// Reads both sides straight from memory, and leaves their reuse between threads to the cache.
void Main(int tile, int thread) {
  int matrix = TileMatrix(tile);
  int row = TileRow(tile) + ThreadRow(thread);
  int slice = TileSlice(tile) + ThreadColumn(thread);

  VECTOR sums[ROWS * SLICES];
  UNROLL for (int i = 0; i < ROWS * SLICES; ++i) sums[i] = VECTOR_OF(0);

  UNROLL_STEPS for (int step = 0; step < args.steps; ++step) {
    int k = step * SPLIT_K + ThreadPart(thread);
    // Repeating the last row or slice is cheaper than a check in the loop.
    VECTOR left[ROWS];
    UNROLL for (int r = 0; r < ROWS; ++r) {
      left[r] = args.lhs.Read(matrix, min(row + r * THREADS_M, args.last_row), k);
    }
    UNROLL for (int s = 0; s < SLICES; ++s) {
      VECTOR block[4];
      ReadRight(block, matrix, k, min(slice + s * THREADS_N, args.last_slice));
      UNROLL for (int r = 0; r < ROWS; ++r) {
        sums[r * SLICES + s] = MultiplyAdd(sums[r * SLICES + s], left[r], block);
      }
    }
  }
  WriteBlock(sums, tile, thread);
}
