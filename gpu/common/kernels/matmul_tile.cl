// What all matrix products share. Convolutions come here too: their left-hand side is a
// view of the windows.
//
// A work-group makes a tile of the result. Its threads stand in THREADS_M rows and THREADS_N
// columns, and each sums a block of ROWS x SLICES vectors. SPLIT threads share one block, each
// taking a part of the depth.
#if IN_WARPS
// Tensor cores want each warp to be 8 rows of 4 threads, all in one part.
int ThreadColumn(int thread) { return thread / (32 * SPLIT) % (THREADS_N / 4) * 4 + thread % 4; }
int ThreadRow(int thread) { return thread / (8 * SPLIT * THREADS_N) * 8 + thread % 32 / 4; }
#else
int ThreadColumn(int thread) { return thread % THREADS_N; }
int ThreadRow(int thread) { return thread / (THREADS_N * SPLIT); }
#endif
int ThreadPart(int thread) { return thread / PART_STRIDE % SPLIT; }

int TileSlice(int tile) { return MODULO(tile, args.tiles_n) * (THREADS_N * SLICES); }
int TileRow(int tile) {
  return MODULO(QUOTIENT(tile, args.tiles_n), args.tiles_m) * (THREADS_M * ROWS);
}
int TileMatrix(int tile) { return QUOTIENT(tile, args.tiles_n * args.tiles_m); }
