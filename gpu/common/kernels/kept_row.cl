// A kernel that goes over its row several times holds a short one in registers. It then reads the
// row once, and has all the reads of its fused work in flight together.
#if KEEPS_ROW
int Steps(int thread) { return KEPT; }
void Keep(INOUT_ARRAY(vec4, kept, KEPT), int row, int member) {
  UNROLL for (int i = 0; i < KEPT; ++i) kept[i] = args.src.Read(row, i * TEAM + member);
}
vec4 At(INOUT_ARRAY(vec4, kept, KEPT), int row, int member, int step) { return kept[step]; }
void Put(INOUT_ARRAY(vec4, kept, KEPT), vec4 result, int row, int member, int step) {
  kept[step] = args.dst.Prepare(result, row, step * TEAM + member);
}
void Flush(INOUT_ARRAY(vec4, kept, KEPT), int row, int member) {
  UNROLL for (int i = 0; i < KEPT; ++i) args.dst.WritePrepared(kept[i], row, i * TEAM + member);
}
#else
int Steps(int thread) { return args.steps; }
void Keep(INOUT_ARRAY(vec4, kept, KEPT), int row, int member) {}
vec4 At(INOUT_ARRAY(vec4, kept, KEPT), int row, int member, int step) {
  return args.src.Read(row, step * TEAM + member);
}
void Put(INOUT_ARRAY(vec4, kept, KEPT), vec4 result, int row, int member, int step) {
  args.dst.Write(result, row, step * TEAM + member);
}
void Flush(INOUT_ARRAY(vec4, kept, KEPT), int row, int member) {}
#endif
