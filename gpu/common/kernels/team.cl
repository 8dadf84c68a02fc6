// A team of threads works on each row. If LANES_IN_ROW, a vector holds neighbours in one row;
// otherwise its lanes belong to four rows. Either way, neighbouring threads read neighbouring data.
int TeamOf(int thread) { return LANES_IN_ROW != 0 ? thread / TEAM : thread % TEAMS; }
int MemberOf(int thread) { return LANES_IN_ROW != 0 ? thread % TEAM : thread / TEAMS; }
int RowOf(int tile, int thread) { return tile * TEAMS + TeamOf(thread); }

// Where one member of this thread's team leaves its value for the others.
int SlotOf(int thread, int member) {
  return LANES_IN_ROW != 0 ? TeamOf(thread) * TEAM + member : member * TEAMS + TeamOf(thread);
}

#if IN_WARPS
// A team is a part of one warp, or several whole ones.
vec4 CombineMembers(int how, vec4 value, int thread) {
  UNROLL for (int mask = 1; mask < TEAM && mask < 32; mask *= 2) {
    value = Combine(how, value, VEC4_OF(Exchange(value.x, mask)));
  }
#if SPANS_WARPS
  BARRIER();
  if (thread % 32 == 0) args.slots.Write(value, thread / 32);
  BARRIER();
  int first = TeamOf(thread) * TEAM / 32;
  value = args.slots.Read(first);
  UNROLL for (int i = 1; i < TEAM / 32; ++i) value =
      Combine(how, value, args.slots.Read(first + i));
#endif
  return value;
}
#endif

#if IN_SUBGROUPS
// The driver chooses the subgroups, so the team is the whole work-group.
vec4 CombineMembers(int how, vec4 value, int thread) {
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
VECTOR CombineMembers(int how, VECTOR value, int thread) {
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
  return value;
}
#endif

// Gives every member the combination of all their values. The whole work-group calls it together.
VECTOR CombineRow(int how, VECTOR value, int thread) {
#if LANES_IN_ROW
  value = Combine(how, value, value.yxwz);
  value = Combine(how, value, value.zwxy);
#endif
#if SHARES_ROWS
  value = CombineMembers(how, value, thread);
#endif
  return value;
}
