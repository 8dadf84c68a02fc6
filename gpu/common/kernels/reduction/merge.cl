// Top-k of a row that is made of sorted runs. An element's rank is the number of those before it in
// all the runs, which bisection finds.
void Main(int tile, int thread) {
  int item = tile * THREADS + thread;
  int row = QUOTIENT(item, args.length);
  int index = MODULO(item, args.length);
  if (row >= args.rows) return;
  int key = KeyAt(row, index);
  int rank = 0;
  for (int first = 0; first < args.length; first += RUN) {
    int before = 0;
    for (int stride = FIRST_STRIDE; stride > 0; stride /= 2) {
      int other = first + min(before + stride, RUN) - 1;
      int other_key = KeyAt(row, other);
      bool is_before = other_key > key || BOTH(other_key == key, other < index);
      before = is_before ? other + 1 - first : before;
    }
    rank += before;
  }
  if (rank < args.count) args.dst.Write(IVEC4_OF(index), row, rank);
}
