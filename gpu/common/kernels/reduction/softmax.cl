// Reads outside the row give minus infinity, and so take no part.
void Main(int tile, int thread) {
  int row = RowOf(tile, thread);
  int rank_in_row = RankInRow(thread);
  vec4 cached[CACHED];
  CacheRow(cached, row, rank_in_row);

  vec4 greatest = At(cached, row, rank_in_row, 0);
  UNROLL_STEPS for (int step = 1; step < Steps(thread); ++step) {
    greatest = fmax(greatest, At(cached, row, rank_in_row, step));
  }
  greatest = CombineRow(GREATEST, greatest, thread);
#if ZEROES_MASKED_ROWS
  greatest = fmax(greatest, VEC4_OF(-3.40282347e38f));
#endif

  vec4 sum = VEC4_OF(0);
  UNROLL_STEPS for (int step = 0; step < Steps(thread); ++step) {
    sum += exp(At(cached, row, rank_in_row, step) - greatest);
  }
  sum = CombineRow(SUM, sum, thread);
#if ZEROES_MASKED_ROWS
  // Any other row's sum is at least 1, or a NaN, which this keeps.
  sum += VEC4_OF(1e-30f);
#endif

  UNROLL_STEPS for (int step = 0; step < Steps(thread); ++step) {
    vec4 shifted = At(cached, row, rank_in_row, step) - greatest;
#if LOGARITHM
    Put(cached, shifted - log(sum), row, rank_in_row, step);
#else
    Put(cached, exp(shifted) * (1.0f / sum), row, rank_in_row, step);
#endif
  }
  Flush(cached, row, rank_in_row);
}
