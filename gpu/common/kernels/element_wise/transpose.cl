// Element-wise work that reads vectors along one axis and writes them along another. A thread reads
// a block of 4 x 4 elements and writes another's, so that neighbouring threads touch neighbouring
// memory both times. A work-group has READERS threads along the one axis and WRITERS along the
// other.
void Main(int tile, int thread) {
  int first_read = QUOTIENT(tile, WRITE_TILES) * READERS;
  int first_write = MODULO(tile, WRITE_TILES) * WRITERS;

  int i = MODULO(thread, READERS);
  int j = QUOTIENT(thread, READERS);
  int outer = QUOTIENT(first_read + i, READ_SIZE);
  int slice = MODULO(first_read + i, READ_SIZE);
  VECTOR rows[4];
  UNROLL for (int k = 0; k < 4; ++k) rows[k] =
      args.src.Read(outer, slice, (first_write + j) * 4 + k);
  UNROLL for (int k = 0; k < 4; ++k)
      args.exchange.Write(rows[k], k * PLANE + j * (READERS + 1) + i);
  BARRIER();

  i = QUOTIENT(thread, WRITERS);
  j = MODULO(thread, WRITERS);
  outer = QUOTIENT(first_read + i, READ_SIZE);
  int first = MODULO(first_read + i, READ_SIZE) * 4;
  UNROLL for (int k = 0; k < 4; ++k) rows[k] =
      args.exchange.Read(k * PLANE + j * (READERS + 1) + i);
  VECTOR columns[4];
  columns[0] = VECTOR_FROM(rows[0].x, rows[1].x, rows[2].x, rows[3].x);
  columns[1] = VECTOR_FROM(rows[0].y, rows[1].y, rows[2].y, rows[3].y);
  columns[2] = VECTOR_FROM(rows[0].z, rows[1].z, rows[2].z, rows[3].z);
  columns[3] = VECTOR_FROM(rows[0].w, rows[1].w, rows[2].w, rows[3].w);
  UNROLL for (int k = 0; k < 4; ++k) args.dst.Write(columns[k], outer, first + k, first_write + j);
}
