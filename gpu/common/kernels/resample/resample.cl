// A separable filter over two axes. One thread makes one slice of a run of RUN pixels in a row,
// which differ only in their weights. The table holds two vectors for each tap, with a position
// and then a weight for each pixel of a run: first for the rows, then for the runs.
void Main(int tile, int thread) {
  int item = tile * THREADS + thread;
#if SLICES_INNERMOST
  int slice = MODULO(item, args.slices);
  int place = QUOTIENT(item, args.slices);
#else
  int slice = MODULO(QUOTIENT(item, args.runs * args.height), args.slices);
  int place = item;
#endif
  int run = MODULO(place, args.runs);
  int y = MODULO(QUOTIENT(place, args.runs), args.height);
  int image = QUOTIENT(item, args.runs * args.height * args.slices);

  vec4 sums[RUN];
  UNROLL for (int p = 0; p < RUN; ++p) sums[p] = VEC4_OF(0);
  UNROLL_TAPS for (int j = 0; j < TAPS_X; ++j) {
    int tap = args.height * TAPS_Y + run * TAPS_X + j;
    vec4 first = args.taps.Read(2 * tap);
    vec4 second = args.taps.Read(2 * tap + 1);
    vec4 column = VEC4_OF(0);
    UNROLL_TAPS for (int i = 0; i < TAPS_Y; ++i) {
      vec4 row = args.taps.Read(2 * (y * TAPS_Y + i));
      column += args.src.Read(image, INT(row.x), INT(first.x), slice) * row.y;
    }
    UNROLL for (int p = 0; p < RUN; ++p) {
      vec4 weights = p < 3 ? first.yzww : second;
      int lane = p < 3 ? p : p - 3;
      sums[p] += column * (lane == 0   ? weights.x
                           : lane == 1 ? weights.y
                           : lane == 2 ? weights.z
                                       : weights.w);
    }
  }
  UNROLL for (int p = 0; p < RUN; ++p) args.dst.Write(sums[p], image, y, run * RUN + p, slice);
}
