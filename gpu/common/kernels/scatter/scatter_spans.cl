// A work-group holds SPAN places of one row in local memory. Its threads sift the updates, BURST
// each at a time, for those that fall there. They then go through these in order, and each applies
// those for the places that it owns, so the result is the same on every run.
void Sift(int row, int start, int first, int thread) {
  int hits = 0;
  UNROLL for (int i = 0; i < BURST; ++i) {
    int slot = thread * BURST + i;
    int index = args.indices.Read(row, first + slot).x;
    int place = (index < 0 ? index + args.length : index) - start;
    if (first + slot < args.count && UINT(place) < UINT(SPAN)) {
      hits |= 1 << i;
      args.places.Write(place, slot);
      args.values.Write(args.updates.Read(row, first + slot).x, slot);
    }
  }
  args.hits.Write(hits, thread);
}

void Apply(int slot, int thread) {
  int place = args.places.Read(slot);
  if (MODULO(place, THREADS) != thread) return;
  VECTOR value = VECTOR_OF(args.values.Read(slot));
  if (REPLACES == 0) value = Combine(HOW, VECTOR_OF(args.span.Read(place)), value);
  args.span.Write(value.x, place);
}

void Main(int tile, int thread) {
  int row = QUOTIENT(tile, args.spans);
  int start = MODULO(tile, args.spans) * SPAN;
  for (int i = thread; i < SPAN; i += THREADS) args.span.Write(args.data.Read(row, start + i).x, i);
  for (int first = 0; first < args.count; first += THREADS * BURST) {
    BARRIER();
    Sift(row, start, first, thread);
    BARRIER();
    for (int i = 0; i < THREADS; ++i) {
      int slot = i * BURST;
      for (int hits = args.hits.Read(i); hits != 0; hits >>= 1) {
        if ((hits & 1) != 0) Apply(slot, thread);
        ++slot;
      }
    }
  }
  for (int i = thread; i < SPAN; i += THREADS)
    args.dst.Write(VECTOR_OF(args.span.Read(i)), row, start + i);
}
