// Reductions, and pooling: that is a reduction over a view of the windows.
void Main(int tile, int thread) {
  int row = RowOf(tile, thread);
  int member = MemberOf(thread);
  VECTOR total = args.src.Read(row, member);
  UNROLL_4 for (int step = 1; step < args.steps; ++step) {
    total = Combine(HOW, total, args.src.Read(row, step * TEAM + member));
  }
  total = CombineRow(HOW, total, thread);
  if (member == 0) args.dst.Write(total, row);
}
