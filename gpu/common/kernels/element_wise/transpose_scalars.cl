// transpose.cl for rows that are not whole vectors, where four scalars to a thread would scatter a
// subgroup's accesses. A tile has READERS elements along the axis that is read, and WRITERS along
// the other.
void Main(int tile, int thread) {
  int first_read = QUOTIENT(tile, WRITE_TILES) * READERS;
  int first_write = MODULO(tile, WRITE_TILES) * WRITERS;

  VECTOR values[ITEMS];
  int i = MODULO(thread, READERS);
  int j = QUOTIENT(thread, READERS) * ITEMS;
  int outer = QUOTIENT(first_read + i, READ_SIZE);
  int along = MODULO(first_read + i, READ_SIZE);
  UNROLL for (int k = 0; k < ITEMS; ++k) values[k] =
      args.src.Read(outer, along, first_write + j + k);
  UNROLL for (int k = 0; k < ITEMS; ++k)
      args.exchange.Write(values[k].x, (j + k) * (READERS + 1) + i);
  BARRIER();

  j = MODULO(thread, WRITERS);
  UNROLL for (int k = 0; k < ITEMS; ++k) {
    i = QUOTIENT(thread, WRITERS) + k * (READERS / ITEMS);
    VECTOR value = VECTOR_OF(args.exchange.Read(j * (READERS + 1) + i));
    args.dst.Write(value, QUOTIENT(first_read + i, READ_SIZE), MODULO(first_read + i, READ_SIZE),
                   first_write + j);
  }
}
