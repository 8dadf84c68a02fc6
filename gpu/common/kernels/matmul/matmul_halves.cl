// As matmul_direct.cl, but each step's sixteen products are summed in half precision, which many
// GPUs do at twice the rate. The steps still add up in float32.
void Main(int tile, int thread) {
  int matrix = TileMatrix(tile);
  int row = TileRow(tile) + ThreadRow(thread);
  int slice = TileSlice(tile) + ThreadColumn(thread);

  vec4 sums[ROWS * SLICES];
  UNROLL for (int i = 0; i < ROWS * SLICES; ++i) sums[i] = VEC4_OF(0);

  for (int step = 0; step < args.steps; ++step) {
    HALF4 parts[ROWS * SLICES];
    UNROLL for (int i = 0; i < ROWS * SLICES; ++i) parts[i] = TO_HALF4(VEC4_OF(0));
    UNROLL for (int j = 0; j < 4; ++j) {
      int k = (4 * step + j) * SPLIT_K + ThreadPart(thread);
      UNROLL for (int s = 0; s < SLICES; ++s) {
        vec4 block[4];
        ReadRight(block, matrix, k, min(slice + s * THREADS_N, args.last_slice));
        HALF4 right[4];
        UNROLL for (int i = 0; i < 4; ++i) right[i] = TO_HALF4(block[i]);
        UNROLL for (int r = 0; r < ROWS; ++r) {
          HALF4 left = TO_HALF4(args.lhs.Read(matrix, min(row + r * THREADS_M, args.last_row), k));
          parts[r * SLICES + s] +=
              left.x * right[0] + left.y * right[1] + left.z * right[2] + left.w * right[3];
        }
      }
    }
    UNROLL for (int i = 0; i < ROWS * SLICES; ++i) sums[i] += FROM_HALF4(parts[i]);
  }
  WriteBlock(sums, tile, thread);
}
