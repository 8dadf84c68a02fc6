// Reads outside the row give minus infinity, and so take no part.
void Main(int tile, int thread) {
  int row = RowOf(tile, thread);
  int member = MemberOf(thread);
  vec4 kept[KEPT];
  Keep(kept, row, member);

  vec4 greatest = At(kept, row, member, 0);
  UNROLL_STEPS for (int step = 1; step < Steps(thread); ++step) {
    greatest = fmax(greatest, At(kept, row, member, step));
  }
  greatest = CombineRow(GREATEST, greatest, thread);

  vec4 sum = VEC4_OF(0);
  UNROLL_STEPS for (int step = 0; step < Steps(thread); ++step) {
    sum += exp(At(kept, row, member, step) - greatest);
  }
  sum = CombineRow(SUM, sum, thread);

  UNROLL_STEPS for (int step = 0; step < Steps(thread); ++step) {
    vec4 shifted = At(kept, row, member, step) - greatest;
#if LOGARITHM
    Put(kept, shifted - log(sum), row, member, step);
#else
    Put(kept, exp(shifted) * (1.0f / sum), row, member, step);
#endif
  }
  Flush(kept, row, member);
}
