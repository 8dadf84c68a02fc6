// What all matrix products share. Convolutions come here too: their left-hand side is a
// view of the windows.
//
// A work-group makes a tile of the result. Its threads stand in THREADS_M rows and THREADS_N
// columns, and each sums a block of ROWS x SLICES vectors. SPLIT_K threads share one block, each
// taking a part of the depth.
int ThreadPart(int thread) { return thread / PART_STRIDE % SPLIT_K; }

int TileSlice(int tile) { return MODULO(tile, args.tiles_n) * (THREADS_N * SLICES); }
int TileRow(int tile) {
  return MODULO(QUOTIENT(tile, args.tiles_n), args.tiles_m) * (THREADS_M * ROWS);
}
int TileMatrix(int tile) { return QUOTIENT(tile, args.tiles_n * args.tiles_m); }
