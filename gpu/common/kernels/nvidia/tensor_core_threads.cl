// Tensor cores want each warp to be 8 rows of 4 threads, all in one part.
int ThreadColumn(int thread) { return thread / (32 * SPLIT_K) % (THREADS_N / 4) * 4 + thread % 4; }
int ThreadRow(int thread) { return thread / (8 * SPLIT_K * THREADS_N) * 8 + thread % 32 / 4; }
