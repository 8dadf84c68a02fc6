// The variance is summed around the mean, which stays accurate when the mean is large.
void Main(int tile, int thread) {
  int row = RowOf(tile, thread);
  int member = MemberOf(thread);
  vec4 kept[KEPT];
  Keep(kept, row, member);

  vec4 mean = VEC4_OF(0);
#if CENTERED
  UNROLL_STEPS for (int step = 0; step < Steps(thread); ++step) mean += At(kept, row, member, step);
  mean = CombineRow(SUM, mean, thread) / FLOAT(args.count);
#endif

  vec4 squares = VEC4_OF(0);
  UNROLL_STEPS for (int step = 0; step < Steps(thread); ++step) {
    vec4 deviation =
        (At(kept, row, member, step) - mean) * args.src.Mask(row, step * TEAM + member);
    squares += deviation * deviation;
  }
  vec4 scale = rsqrt(CombineRow(SUM, squares, thread) / FLOAT(args.count) + args.epsilon);

  UNROLL_STEPS for (int step = 0; step < Steps(thread); ++step) {
    Put(kept, (At(kept, row, member, step) - mean) * scale, row, member, step);
  }
  Flush(kept, row, member);
}
