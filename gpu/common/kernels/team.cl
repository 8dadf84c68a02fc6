// A team of threads works on each row. If LANES_IN_ROW, a vector holds neighbours in one row;
// otherwise its lanes belong to four rows. Either way, neighbouring threads read neighbouring data.
int TeamOf(int thread) { return LANES_IN_ROW != 0 ? thread / TEAM : thread % TEAMS; }
int MemberOf(int thread) { return LANES_IN_ROW != 0 ? thread % TEAM : thread / TEAMS; }
int RowOf(int tile, int thread) { return tile * TEAMS + TeamOf(thread); }

// Where one member of this thread's team leaves its value for the others.
int SlotOf(int thread, int member) {
  return LANES_IN_ROW != 0 ? TeamOf(thread) * TEAM + member : member * TEAMS + TeamOf(thread);
}

// Gives every member the combination of all their values. The whole work-group calls it together.
VECTOR CombineRow(int how, VECTOR value, int thread) {
#if LANES_IN_ROW
  value = Combine(how, value, value.yxwz);
  value = Combine(how, value, value.zwxy);
#endif
#if SHARES_ROWS
  int member = MemberOf(thread);
  BARRIER();
  args.slots.Write(value, thread);
  BARRIER();
#if HAS_LEADERS
  if (member < LEADERS) {
    for (int i = LEADERS; i < TEAM; i += LEADERS) {
      value = Combine(how, value, args.slots.Read(SlotOf(thread, member + i)));
    }
    args.slots.Write(value, thread);
  }
  BARRIER();
#endif
  value = args.slots.Read(SlotOf(thread, 0));
  for (int i = 1; i < LEADERS; ++i) value = Combine(how, value, args.slots.Read(SlotOf(thread, i)));
#endif
  return value;
}
