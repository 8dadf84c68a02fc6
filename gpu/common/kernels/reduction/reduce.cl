// Reductions, and pooling: that is a reduction over a view of the windows.
void Main(int tile, int thread) {
  int row = RowOf(tile, thread);
  int rank_in_row = RankInRow(thread);
  VECTOR total = args.src.Read(row, rank_in_row);
  UNROLL_4 for (int step = 1; step < args.steps; ++step) {
    total = Combine(HOW, total, args.src.Read(row, step * ROW_THREADS + rank_in_row));
  }
  total = CombineRow(HOW, total, thread);
  if (rank_in_row == 0) args.dst.Write(total, row);
}
