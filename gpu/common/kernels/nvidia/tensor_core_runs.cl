// Writes a thread's block in place of matmul_epilogue.cl, where it ends as bytes. A slice of those
// is only a word, so each thread gets runs of RUN neighbouring slices, and stores a run at once.
void WriteBlock(ivec4* sums, int tile, int thread) {
  int matrix = TileMatrix(tile);
  int first_row = TileRow(tile) + ThreadRow(thread);
  UNROLL for (int s = 0; s < SLICES; s += RUN) {
    int run = QUOTIENT(TileSlice(tile), RUN) + s / RUN * THREADS_N + ThreadColumn(thread);
    bool is_inside = args.runs % (SLICES / RUN * THREADS_N) == 0 || run < args.runs;
    int words[ROWS][4];
    UNROLL for (int i = 0; i < RUN; ++i) {
      UNROLL for (int r = 0; r < ROWS; ++r) {
        words[r][i] = args.in_runs.Prepare(sums[r * SLICES + s + i], matrix,
                                           min(first_row + r * THREADS_M, args.last_row),
                                           is_inside ? run : 0, i);
      }
    }
    UNROLL for (int r = 0; r < ROWS; ++r) {
      int row = first_row + r * THREADS_M;
      if (!BOTH(is_inside, row <= args.last_row)) continue;
      POINTER to = args.in_runs.GetPtr(matrix, row, run, 0);
      if (RUN == 2) {
        *(global int2*)to = (int2)(words[r][0], words[r][1]);
      } else {
        *(global int4*)to = (int4)(words[r][0], words[r][1], words[r][2], words[r][3]);
      }
    }
  }
}
