// A separable filter over two axes. One thread makes one slice of one pixel. The table holds a
// position and a weight for each tap: first those of the rows, then those of the columns.
void Main(int tile, int thread) {
  int item = tile * THREADS + thread;
  int slice = MODULO(item, args.slices);
  int pixel = QUOTIENT(item, args.slices);
  int x = MODULO(pixel, args.width);
  int y = MODULO(QUOTIENT(pixel, args.width), args.height);
  int image = QUOTIENT(pixel, args.width * args.height);

  vec4 sum = VEC4_OF(0);
  for (int i = 0; i < TAPS_Y; ++i) {
    vec4 row = args.taps.Read(y * TAPS_Y + i);
    for (int j = 0; j < TAPS_X; ++j) {
      vec4 column = args.taps.Read(args.height * TAPS_Y + x * TAPS_X + j);
      sum += args.src.Read(image, INT(row.x), INT(column.x), slice) * (row.y * column.y);
    }
  }
  args.dst.Write(sum, image, y, x, slice);
}
