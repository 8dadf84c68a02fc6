// A thread's place in its tile: see matmul_tile.cl.
int ThreadColumn(int thread) { return thread % THREADS_N; }
int ThreadRow(int thread) { return thread / (THREADS_N * SPLIT_K); }
