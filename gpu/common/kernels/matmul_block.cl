// Writes a thread's block of a matrix product, after adding up the parts of a split depth.

int BlockRow(int i, int tile, int thread) {
  return TileRow(tile) + i / SLICES * THREADS_M + ThreadRow(thread);
}
int BlockSlice(int i, int tile, int thread) {
  return TileSlice(tile) + i % SLICES * THREADS_N + ThreadColumn(thread);
}

void WriteBlock(INOUT_ARRAY(VECTOR, sums, ROWS* SLICES), int tile, int thread) {
  int matrix = TileMatrix(tile);
#if IS_SPLIT
  UNROLL for (int i = 0; i < ROWS * SLICES; ++i) args.scratch.Write(sums[i], i * THREADS + thread);
  BARRIER();
  // The threads that shared a block also share the work of finishing it.
  int part = ThreadPart(thread);
  UNROLL for (int first = 0; first < ROWS * SLICES; first += SPLIT) {
    int i = first + part;
    if (i < ROWS * SLICES) {
      int start = i * THREADS + thread - part * PART_STRIDE;
      VECTOR sum = args.scratch.Read(start);
      for (int p = 1; p < SPLIT; ++p) sum += args.scratch.Read(start + p * PART_STRIDE);
      args.dst.Write(sum, matrix, BlockRow(i, tile, thread), BlockSlice(i, tile, thread));
    }
  }
#else
  UNROLL for (int i = 0; i < ROWS * SLICES; ++i) {
    sums[i] =
        args.dst.Prepare(sums[i], matrix, BlockRow(i, tile, thread), BlockSlice(i, tile, thread));
  }
  UNROLL for (int i = 0; i < ROWS * SLICES; ++i) {
    args.dst.WritePrepared(sums[i], matrix, BlockRow(i, tile, thread), BlockSlice(i, tile, thread));
  }
#endif
}
