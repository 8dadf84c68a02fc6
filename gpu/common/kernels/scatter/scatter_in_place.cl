// The result already holds the data, and no two updates have one place. A thread moves one slice.
void Main(int tile, int thread) {
  int item = tile * THREADS + thread;
  int update = QUOTIENT(item, args.slices);
  int slice = MODULO(item, args.slices);
  if (update >= args.count) return;
  int index = args.indices.Read(update, slice).x;
  int place = index < 0 ? index + args.length : index;
  if (UINT(place) < UINT(args.length))
    args.dst.Write(args.updates.Read(update, slice), place, slice);
}
