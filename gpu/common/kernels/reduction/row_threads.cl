// ROW_THREADS threads share each row. If LANES_IN_ROW, a vector holds neighbours in one row;
// otherwise its lanes belong to four rows. If ROW_IS_CONTIGUOUS, a row's threads are neighbours;
// otherwise those of neighbouring rows are. Either way, they read neighbouring data.
int RowInTile(int thread) {
  return ROW_IS_CONTIGUOUS != 0 ? thread / ROW_THREADS : thread % TILE_ROWS;
}
int RankInRow(int thread) {
  return ROW_IS_CONTIGUOUS != 0 ? thread % ROW_THREADS : thread / TILE_ROWS;
}
int RowOf(int tile, int thread) { return tile * TILE_ROWS + RowInTile(thread); }

// Where one of the threads of this thread's row leaves its value for the others.
int SlotOf(int thread, int rank_in_row) {
  return ROW_IS_CONTIGUOUS != 0 ? RowInTile(thread) * ROW_THREADS + rank_in_row
                                : rank_in_row * TILE_ROWS + RowInTile(thread);
}

#if BY_SHUFFLES
// A row's threads are a part of one subgroup, or several whole ones.
vec4 CombineThreads(int how, vec4 value, int thread) {
  UNROLL for (int mask = 1; mask < ROW_THREADS && mask < SUBGROUP_SIZE; mask *= 2) {
    value = Combine(how, value, VEC4_OF(ShuffleXor(value.x, mask)));
  }
#if SPANS_SUBGROUPS
  BARRIER();
  if (thread % SUBGROUP_SIZE == 0) args.slots.Write(value, thread / SUBGROUP_SIZE);
  BARRIER();
  int first = RowInTile(thread) * ROW_THREADS / SUBGROUP_SIZE;
  value = args.slots.Read(first);
  UNROLL for (int i = 1; i < ROW_THREADS / SUBGROUP_SIZE; ++i) value =
      Combine(how, value, args.slots.Read(first + i));
#endif
  return value;
}
#endif

#if IN_SUBGROUPS
// The driver chooses the subgroups, so a row has the whole work-group.
vec4 CombineThreads(int how, vec4 value, int thread) {
  value = VEC4_OF(how == SUM ? SUBGROUP_SUM(value.x)
                             : (how == LEAST ? SUBGROUP_MIN(value.x) : SUBGROUP_MAX(value.x)));
  BARRIER();
  if (LEADS_SUBGROUP) args.slots.Write(value, SUBGROUP);
  BARRIER();
  value = args.slots.Read(0);
  for (int i = 1; i < SUBGROUPS; ++i) value = Combine(how, value, args.slots.Read(i));
  return value;
}
#endif

#if IN_LOCAL_MEMORY
VECTOR CombineThreads(int how, VECTOR value, int thread) {
  int rank_in_row = RankInRow(thread);
  BARRIER();
  args.slots.Write(value, thread);
  BARRIER();
#if HAS_LEADERS
  if (rank_in_row < LEADERS) {
    for (int i = LEADERS; i < ROW_THREADS; i += LEADERS) {
      value = Combine(how, value, args.slots.Read(SlotOf(thread, rank_in_row + i)));
    }
    args.slots.Write(value, thread);
  }
  BARRIER();
#endif
  value = args.slots.Read(SlotOf(thread, 0));
  for (int i = 1; i < LEADERS; ++i) value = Combine(how, value, args.slots.Read(SlotOf(thread, i)));
  return value;
}
#endif

// Gives a row's threads the combination of their values. The whole work-group calls it together.
VECTOR CombineRow(int how, VECTOR value, int thread) {
#if LANES_IN_ROW
  value = Combine(how, value, value.yxwz);
  value = Combine(how, value, value.zwxy);
#endif
#if SHARES_ROWS
  value = CombineThreads(how, value, thread);
#endif
  return value;
}
