// A matrix product or convolution for Intel's GPUs. A work-group is one subgroup of sixteen
// threads, in rows of THREADS_N, and each thread sums ROWS vectors of one slice.
//
// A step takes sixteen channels. The threads of a row all need the same ones, so each loads only a
// share, and they read the rest from each other's registers. In NC16HW16 those loads are adjacent.
void Main(int tile, int thread) {
  int matrix = QUOTIENT(tile, args.tiles_n * args.tiles_m);
  int column = thread % THREADS_N;
  int first_thread = thread - column;
  int row =
      (MODULO(QUOTIENT(tile, args.tiles_n), args.tiles_m) * 16 + first_thread) / THREADS_N * ROWS;
  int slice = MODULO(tile, args.tiles_n) * THREADS_N + column;

  vec4 sums[ROWS];
  UNROLL for (int r = 0; r < ROWS; ++r) sums[r] = VEC4_OF(0);

  for (int step = 0; step < args.steps; ++step) {
    vec4 share[4 * ROWS / THREADS_N];
    UNROLL for (int i = 0; i < 4 * ROWS / THREADS_N; ++i) {
      int item = i * THREADS_N + column;
      share[i] = args.lhs.Read(matrix, min(row + item / 4, args.last_row), 4 * step + item % 4);
    }
    UNROLL for (int k = 0; k < 4; ++k) {
      vec4 block[4];
      ReadRight(block, matrix, 4 * step + k, min(slice, args.last_slice));
      UNROLL for (int r = 0; r < ROWS; ++r) {
        int item = 4 * r + k;
        vec4 left =
            intel_sub_group_shuffle(share[item / THREADS_N], first_thread + item % THREADS_N);
        sums[r] = MultiplyAdd(sums[r], left, block);
      }
    }
  }
  UNROLL for (int r = 0; r < ROWS; ++r) args.dst.Write(sums[r], matrix, row + r, slice);
}
