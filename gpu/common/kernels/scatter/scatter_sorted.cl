// The indices ascend, so a place's updates are neighbours, and bisection finds them. Its lanes
// share their indices.
int IndicesBelow(int limit, int outer, int inner) {
  int below = 0;
  for (int stride = FIRST_STRIDE; stride > 0; stride /= 2) {
    int end = min(below + stride, args.count);
    below = args.indices.Read(outer, end - 1, inner).x < limit ? end : below;
  }
  return below;
}

VECTOR Updated(VECTOR value, int index, int outer, int inner) {
  int end = IndicesBelow(index + 1, outer, inner);
  if (end == 0 || args.indices.Read(outer, end - 1, inner).x != index) return value;
#if REPLACES
  return args.updates.Read(outer, end - 1, inner);
#else
  UNROLL_4 for (int i = IndicesBelow(index, outer, inner); i < end; ++i) {
    value = Combine(HOW, value, args.updates.Read(outer, i, inner));
  }
  return value;
#endif
}

void Main(int tile, int thread) {
  int item = tile * THREADS + thread;
  int inner = MODULO(item, args.inners);
  int place = MODULO(QUOTIENT(item, args.inners), args.length);
  int outer = QUOTIENT(item, args.inners * args.length);
  if (outer >= args.outers) return;
  VECTOR value = args.data.Read(outer, place, inner);
  if (args.count > 0) {
    int first = args.indices.Read(outer, 0, inner).x < 0 ? place - args.length : place;
    KEEP_LOOP for (int index = first; index <= place; index += args.length) {
      value = Updated(value, index, outer, inner);
    }
  }
  args.dst.Write(value, outer, place, inner);
}
