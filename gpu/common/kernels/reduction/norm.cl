// The variance is summed around the mean, which stays accurate when the mean is large.
void Main(int tile, int thread) {
  int row = RowOf(tile, thread);
  int rank_in_row = RankInRow(thread);
  vec4 cached[CACHED];
  CacheRow(cached, row, rank_in_row);

  vec4 mean = VEC4_OF(0);
#if CENTERED
  UNROLL_STEPS for (int step = 0; step < Steps(thread); ++step) mean +=
      At(cached, row, rank_in_row, step);
  mean = CombineRow(SUM, mean, thread) / FLOAT(args.count);
#endif

  vec4 squares = VEC4_OF(0);
  UNROLL_STEPS for (int step = 0; step < Steps(thread); ++step) {
    vec4 deviation = (At(cached, row, rank_in_row, step) - mean) *
                     args.src.Mask(row, step * ROW_THREADS + rank_in_row);
    squares += deviation * deviation;
  }
  vec4 variance = CombineRow(SUM, squares, thread) / FLOAT(args.count);
#if GIVES_MOMENTS
  if (rank_in_row > 0) return;
  args.dst.Write(mean, row, 0);
  args.dst.Write(variance, row, 1);
#else
  vec4 scale = rsqrt(variance + args.epsilon);
  UNROLL_STEPS for (int step = 0; step < Steps(thread); ++step) {
    Put(cached, (At(cached, row, rank_in_row, step) - mean) * scale, row, rank_in_row, step);
  }
  Flush(cached, row, rank_in_row);
#endif
}
