// Loads octets from memory into the registers that the tensor cores read. With no barrier to wait
// at, this suits small products, whose time is mostly latency.
void Load(uint4* left, uint4* right, int step, int tile, int thread) {
  int matrix = TileMatrix(tile);
  int octet = (step * SPLIT + ThreadPart(thread)) * 4 + thread % 4;
  UNROLL for (int r = 0; r < ROWS; ++r) {
    int row = TileRow(tile) + r * THREADS_M + ThreadRow(thread);
    left[r] = LeftOctet(matrix, min(row, args.last_row), octet);
  }
  UNROLL for (int i = 0; i < 2 * SLICES; ++i) {
    int column = 4 * TileSlice(tile) + SuppliedColumn(thread, i / 2, i % 2);
    right[i] = RightOctet(matrix, min(column, args.last_column), octet);
  }
}

void Main(int tile, int thread) {
  vec4 sums[ROWS * SLICES];
  UNROLL for (int i = 0; i < ROWS * SLICES; ++i) sums[i] = VEC4_OF(0);

  // A ring of registers keeps the loads of AHEAD steps in flight.
  uint4 left[AHEAD][ROWS];
  uint4 right[AHEAD][2 * SLICES];
  UNROLL for (int i = 0; i < AHEAD; ++i) Load(left[i], right[i], i, tile, thread);
  for (int first = 0; first < args.steps; first += AHEAD) {
    UNROLL for (int i = 0; i < AHEAD; ++i) {
      if (first + i < args.steps) MultiplyOctets(sums, left[i], right[i]);
      if (first + i + AHEAD < args.steps) Load(left[i], right[i], first + i + AHEAD, tile, thread);
    }
  }
  WriteBlock(sums, tile, thread);
}
