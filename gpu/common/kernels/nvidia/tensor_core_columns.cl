// Which columns of a tile a product's threads get. Each has runs of RUN neighbouring slices.

// Slice `s` of the threads in this column.
int DealtSlice(int s, int column) { return (s / RUN * THREADS_N + column) * RUN + s % RUN; }

// The column that takes the place which this one has without runs.
int DealtColumn(int column) {
  if (RUN == 1) return column;
  return 4 * DealtSlice(QUOTIENT(column, 4 * THREADS_N), MODULO(QUOTIENT(column, 4), THREADS_N)) +
         MODULO(column, 4);
}
