VECTOR Last(VECTOR value) { return LANES_IN_ROW != 0 ? value.wwww : value; }

VECTOR ScanLanes(VECTOR value) {
#if LANES_IN_ROW
  value = Combine(HOW, VECTOR_FROM(IDENTITY, value.x, value.y, value.z), value);
  value = Combine(HOW, VECTOR_FROM(IDENTITY, IDENTITY, value.x, value.y), value);
#endif
  return value;
}

// In each step a row's threads take ITEMS vectors each, and scan their totals in local memory.
void Main(int tile, int thread) {
  int row = RowOf(tile, thread);
  int rank_in_row = RankInRow(thread);
  VECTOR carried = VECTOR_OF(IDENTITY);
  for (int step = 0; step < args.steps; ++step) {
    int first = (step * ROW_THREADS + rank_in_row) * ITEMS;
    VECTOR values[ITEMS];
    UNROLL for (int i = 0; i < ITEMS; ++i) values[i] = ScanLanes(args.src.Read(row, first + i));
    UNROLL for (int i = 1; i < ITEMS; ++i) values[i] = Combine(HOW, Last(values[i - 1]), values[i]);
    VECTOR total = Last(values[ITEMS - 1]);
    VECTOR before = carried;
#if SHARES_ROWS
    BARRIER();
    args.slots.Write(total, thread);
    BARRIER();
    for (int distance = 1; distance < ROW_THREADS; distance *= 2) {
      VECTOR earlier = args.slots.Read(SlotOf(thread, max(rank_in_row - distance, 0)));
      total = rank_in_row >= distance ? Combine(HOW, earlier, total) : total;
      BARRIER();
      args.slots.Write(total, thread);
      BARRIER();
    }
    VECTOR others = args.slots.Read(SlotOf(thread, max(rank_in_row - 1, 0)));
    before = rank_in_row > 0 ? Combine(HOW, carried, others) : carried;
    total = args.slots.Read(SlotOf(thread, ROW_THREADS - 1));
#endif
    carried = Combine(HOW, carried, total);
    UNROLL for (int i = 0; i < ITEMS; ++i)
        args.dst.Write(Combine(HOW, before, values[i]), row, first + i);
  }
}
