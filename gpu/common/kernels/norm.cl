// The variance is summed around the mean, which stays accurate when the mean is large.
void Main(int tile, int thread) {
  int row = RowOf(tile, thread);
  int member = MemberOf(thread);

  vec4 mean = VEC4_OF(0);
#if CENTERED
  UNROLL_4 for (int step = 0; step < args.steps; ++step) {
    mean += args.src.Read(row, step * TEAM + member);
  }
  mean = CombineRow(SUM, mean, thread) / FLOAT(args.count);
#endif

  vec4 squares = VEC4_OF(0);
  UNROLL_4 for (int step = 0; step < args.steps; ++step) {
    int i = step * TEAM + member;
    vec4 deviation = (args.src.Read(row, i) - mean) * args.src.Mask(row, i);
    squares += deviation * deviation;
  }
  vec4 scale = rsqrt(CombineRow(SUM, squares, thread) / FLOAT(args.count) + args.epsilon);

  UNROLL_4 for (int step = 0; step < args.steps; ++step) {
    int i = step * TEAM + member;
    args.dst.Write((args.src.Read(row, i) - mean) * scale, row, i);
  }
}
