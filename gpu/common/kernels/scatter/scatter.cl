// Each element looks for the updates that are meant for it. No two threads write one place, so the
// result is the same on every run.
void Main(int tile, int thread) {
  int item = tile * THREADS + thread;
  int row = QUOTIENT(item, args.length);
  int place = MODULO(item, args.length);
  VECTOR value = args.data.Read(row, place);
  for (int i = 0; i < args.count; ++i) {
    int index = args.indices.Read(row, i).x;
    if (index == place || index == place - args.length) {
#if REPLACES
      value = args.updates.Read(row, i);
#else
      value = Combine(HOW, value, args.updates.Read(row, i));
#endif
    }
  }
  args.dst.Write(value, row, place);
}
