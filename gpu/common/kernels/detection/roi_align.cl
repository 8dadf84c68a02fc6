// One thread makes one slice of channels of one bin.

// A bin's samples along one axis: where they start, their distance, how many there are, and the
// first that is worth a visit. With their number left open, all before it lie outside the image.
vec4 Samples(float edge, float extent, int bin, int bins) {
  float size = Divide(extent, FLOAT(bins));
  float count = SAMPLES > 0 ? FLOAT(SAMPLES) : fmin(fmax(ceil(size), 0.0f), 16777216.0f);
  float start = edge + FLOAT(bin) * size;
  float pitch = Divide(size, fmax(count, 1.0f));
  float first = SAMPLES > 0 ? 0.0f : fmin(fmax(floor((-1.0f - start) / pitch) - 1.0f, 0.0f), count);
  return VEC4(start, pitch, count, first);
}

// A sample's two pixels along one axis, and their weights.
vec4 Taps(vec4 samples, int visit, int pixels) {
  float at = samples.x + (samples.w + FLOAT(visit) + 0.5f) * samples.y;
  if (!(at >= -1.0f && at <= FLOAT(pixels))) return VEC4_OF(0);
  float last = FLOAT(pixels - 1);
  at = fmin(fmax(at, 0.0f), last);
  float low = floor(at);
  return VEC4(low, fmin(low + 1.0f, last), 1.0f - (at - low), at - low);
}

int Visits(vec4 samples, int pixels) {
  return SAMPLES > 0 ? SAMPLES : min(INT(samples.z - samples.w), pixels + SPARE_VISITS);
}

void Main(int tile, int thread) {
  int item = tile * THREADS + thread;
  int column = MODULO(item, COLUMNS);
  int row = MODULO(QUOTIENT(item, COLUMNS), ROWS);
  int slice = MODULO(QUOTIENT(item, ROWS * COLUMNS), args.slices);
  int region = QUOTIENT(QUOTIENT(item, ROWS * COLUMNS), args.slices);
  int image = min(max(args.images.Read(region).x, 0), args.batch - 1);
  vec4 box = args.regions.Read(region, 0);
  vec4 across = Samples(box.x, box.z, column, COLUMNS);
  vec4 down = Samples(box.y, box.w, row, ROWS);
  int rows = Visits(down, args.height);
  int columns = Visits(across, args.width);

  vec4 total = VEC4_OF(0);
  bool skips = FLOAT(rows) < down.z || FLOAT(columns) < across.z;
  for (int i = 0; i < rows; ++i) {
    vec4 y = Taps(down, i, args.height);
    for (int j = 0; j < columns; ++j) {
      vec4 x = Taps(across, j, args.width);
      vec4 a = args.src.Read(image, slice, INT(y.x), INT(x.x)) * (y.z * x.z);
      vec4 b = args.src.Read(image, slice, INT(y.x), INT(x.y)) * (y.z * x.w);
      vec4 c = args.src.Read(image, slice, INT(y.y), INT(x.x)) * (y.w * x.z);
      vec4 d = args.src.Read(image, slice, INT(y.y), INT(x.y)) * (y.w * x.w);
#if TAKES_MAX
      vec4 best = fmax(fmax(a, b), fmax(c, d));
      total = i + j == 0 && !skips ? best : fmax(total, best);
#else
      total += a + b + c + d;
#endif
    }
  }
  if (TAKES_MAX == 0) total /= fmax(down.z * across.z, 1.0f);
  args.dst.Write(total, region, slice, row, column);
}
