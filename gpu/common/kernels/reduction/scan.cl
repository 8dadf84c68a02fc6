// Each thread takes one stretch of the row, and starts from the total of those before it.
void Main(int tile, int thread) {
  int row = RowOf(tile, thread);
  int rank_in_row = RankInRow(thread);
  int first = rank_in_row * args.steps;
  VECTOR total = args.src.Read(row, first);
#if SHARES_ROWS
  VECTOR stretch = total;
  for (int i = 1; i < args.steps; ++i) {
    stretch = Combine(HOW, stretch, args.src.Read(row, first + i));
  }
  args.slots.Write(stretch, thread);
  BARRIER();
  for (int i = 0; i < rank_in_row; ++i)
    total = Combine(HOW, total, args.slots.Read(SlotOf(thread, i)));
#endif
  args.dst.Write(total, row, first);
  for (int i = 1; i < args.steps; ++i) {
    total = Combine(HOW, total, args.src.Read(row, first + i));
    args.dst.Write(total, row, first + i);
  }
}
