// Reads outside the row give minus infinity, and so take no part.
void Main(int tile, int thread) {
  int row = RowOf(tile, thread);
  int member = MemberOf(thread);

  vec4 greatest = args.src.Read(row, member);
  UNROLL_4 for (int step = 1; step < args.steps; ++step) {
    greatest = fmax(greatest, args.src.Read(row, step * TEAM + member));
  }
  greatest = CombineRow(GREATEST, greatest, thread);

  vec4 sum = VEC4_OF(0);
  UNROLL_4 for (int step = 0; step < args.steps; ++step) {
    sum += exp(args.src.Read(row, step * TEAM + member) - greatest);
  }
  sum = CombineRow(SUM, sum, thread);

  UNROLL_4 for (int step = 0; step < args.steps; ++step) {
    int i = step * TEAM + member;
    vec4 shifted = args.src.Read(row, i) - greatest;
#if LOGARITHM
    args.dst.Write(shifted - log(sum), row, i);
#else
    args.dst.Write(exp(shifted) * (1.0f / sum), row, i);
#endif
  }
}
