// Tensor cores want each warp to be 8 rows of 4 threads, all in one part.
int PlaceInPart(int thread) {
  return thread / (PART_STRIDE * SPLIT_K) * PART_STRIDE + thread % PART_STRIDE;
}
int ThreadColumn(int thread) { return PlaceInPart(thread) / 32 % (THREADS_N / 4) * 4 + thread % 4; }
int ThreadRow(int thread) { return PlaceInPart(thread) / (8 * THREADS_N) * 8 + thread % 32 / 4; }
