// A kernel that goes over its row several times holds a short one in registers. It then reads the
// row once, and has all the reads of its fused work in flight together.
#if CACHES_ROW
int Steps(int thread) { return CACHED; }
void CacheRow(INOUT_ARRAY(vec4, cached, CACHED), int row, int rank_in_row) {
  UNROLL for (int i = 0; i < CACHED; ++i) cached[i] =
      args.src.Read(row, i * ROW_THREADS + rank_in_row);
}
vec4 At(INOUT_ARRAY(vec4, cached, CACHED), int row, int rank_in_row, int step) {
  return cached[step];
}
void Put(INOUT_ARRAY(vec4, cached, CACHED), vec4 result, int row, int rank_in_row, int step) {
  cached[step] = args.dst.Prepare(result, row, step * ROW_THREADS + rank_in_row);
}
void Flush(INOUT_ARRAY(vec4, cached, CACHED), int row, int rank_in_row) {
  UNROLL for (int i = 0; i < CACHED; ++i)
      args.dst.WritePrepared(cached[i], row, i * ROW_THREADS + rank_in_row);
}
#else
int Steps(int thread) { return args.steps; }
void CacheRow(INOUT_ARRAY(vec4, cached, CACHED), int row, int rank_in_row) {}
vec4 At(INOUT_ARRAY(vec4, cached, CACHED), int row, int rank_in_row, int step) {
  return args.src.Read(row, step * ROW_THREADS + rank_in_row);
}
void Put(INOUT_ARRAY(vec4, cached, CACHED), vec4 result, int row, int rank_in_row, int step) {
  args.dst.Write(result, row, step * ROW_THREADS + rank_in_row);
}
void Flush(INOUT_ARRAY(vec4, cached, CACHED), int row, int rank_in_row) {}
#endif
