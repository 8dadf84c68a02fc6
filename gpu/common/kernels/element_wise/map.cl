// Element-wise work and data movement, all of which happens inside the read and the write.
void Main(int tile, int thread) {
  VECTOR values[ITEMS];
  int first = tile * (THREADS * ITEMS) + thread;
  UNROLL for (int i = 0; i < ITEMS; ++i) values[i] = args.src.Read(first + i * THREADS);
  UNROLL for (int i = 0; i < ITEMS; ++i) args.dst.Write(values[i], first + i * THREADS);
}
