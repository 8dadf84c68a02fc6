// Each round finds the best element among those that rank below the last round's.
void Main(int tile, int thread) {
  int row = RowOf(tile, thread);
  int rank_in_row = RankInRow(thread);
  int last_key = 0x7fffffff;
  int last_index = -1;
  for (int rank = 0; rank < args.count; ++rank) {
    int best_key = ~0x7fffffff;
    int best_index = args.length;
    for (int index = rank_in_row; index < args.length; index += ROW_THREADS) {
      int key = KeyAt(row, index);
      bool is_left = key < last_key || (key == last_key && index > last_index);
      if (is_left && (key > best_key || best_index == args.length)) {
        best_key = key;
        best_index = index;
      }
    }
    last_key = CombineRow(GREATEST, IVEC4_OF(best_key), thread).x;
    last_index = best_key == last_key ? best_index : args.length;
    last_index = CombineRow(LEAST, IVEC4_OF(last_index), thread).x;
    if (rank_in_row == 0) args.dst.Write(IVEC4_OF(last_index), row, rank);
  }
}
