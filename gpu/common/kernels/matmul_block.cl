// What the portable matrix products share. Convolutions come here too: their left-hand side is a
// view of the windows.
//
// A work-group makes a tile of the result. Its threads stand in THREADS_M rows and THREADS_N
// columns, and each sums a block of ROWS x SLICES vectors. SPLIT threads share one block, each
// taking a part of the depth.
int ThreadColumn(int thread) { return thread % THREADS_N; }
int ThreadPart(int thread) { return thread / THREADS_N % SPLIT; }
int ThreadRow(int thread) { return thread / (THREADS_N * SPLIT); }

int TileSlice(int tile) { return MODULO(tile, args.tiles_n) * (THREADS_N * SLICES); }
int TileRow(int tile) {
  return MODULO(QUOTIENT(tile, args.tiles_n), args.tiles_m) * (THREADS_M * ROWS);
}
int TileMatrix(int tile) { return QUOTIENT(tile, args.tiles_n * args.tiles_m); }

// One slice of four rows of the right-hand side, from row 4 * k.
void ReadRight(INOUT_ARRAY(VECTOR, square, 4), int matrix, int k, int slice) {
#if RIGHT_IS_TRANSPOSED
  VECTOR a = args.rhs.Read(matrix, k, 4 * slice);
  VECTOR b = args.rhs.Read(matrix, k, 4 * slice + 1);
  VECTOR c = args.rhs.Read(matrix, k, 4 * slice + 2);
  VECTOR d = args.rhs.Read(matrix, k, 4 * slice + 3);
  square[0] = VECTOR_FROM(a.x, b.x, c.x, d.x);
  square[1] = VECTOR_FROM(a.y, b.y, c.y, d.y);
  square[2] = VECTOR_FROM(a.z, b.z, c.z, d.z);
  square[3] = VECTOR_FROM(a.w, b.w, c.w, d.w);
#else
  UNROLL for (int i = 0; i < 4; ++i) square[i] = args.rhs.Read(matrix, 4 * k + i, slice);
#endif
}

VECTOR MultiplyAdd(VECTOR sum, VECTOR left, INOUT_ARRAY(VECTOR, square, 4)) {
  sum += left.x * square[0];
  sum += left.y * square[1];
  sum += left.z * square[2];
  return sum + left.w * square[3];
}

void WriteVector(VECTOR sum, int i, int tile, int thread) {
  args.dst.Write(sum, TileMatrix(tile), TileRow(tile) + i / SLICES * THREADS_M + ThreadRow(thread),
                 TileSlice(tile) + i % SLICES * THREADS_N + ThreadColumn(thread));
}

void WriteBlock(INOUT_ARRAY(VECTOR, sums, ROWS* SLICES), int tile, int thread) {
#if IS_SPLIT
  UNROLL for (int i = 0; i < ROWS * SLICES; ++i) args.scratch.Write(sums[i], i * THREADS + thread);
  BARRIER();
  // The threads that shared a block also share the work of finishing it.
  int part = ThreadPart(thread);
  UNROLL for (int first = 0; first < ROWS * SLICES; first += SPLIT) {
    int i = first + part;
    if (i < ROWS * SLICES) {
      int start = i * THREADS + thread - part * THREADS_N;
      VECTOR sum = args.scratch.Read(start);
      for (int p = 1; p < SPLIT; ++p) sum += args.scratch.Read(start + p * THREADS_N);
      WriteVector(sum, i, tile, thread);
    }
  }
#else
  UNROLL for (int i = 0; i < ROWS * SLICES; ++i) WriteVector(sums[i], i, tile, thread);
#endif
}
