// What the tensor-core kernels share.

uint4 LeftChunk(int matrix, int row, int chunk) {
#if LEFT_IS_HALF
  return ChunkAt(args.lhs.GetPtr(matrix, row, chunk), args.lhs.Contains(matrix, row, chunk));
#else
  return ChunkOf(args.lhs.Read(matrix, row, 2 * chunk), args.lhs.Read(matrix, row, 2 * chunk + 1));
#endif
}

uint4 RightChunk(int matrix, int column, int chunk) {
#if RIGHT_IS_HALF
  return ChunkAt(args.rhs.GetPtr(matrix, column, chunk), args.rhs.Contains(matrix, column, chunk));
#else
  return ChunkOf(args.rhs.Read(matrix, column, 2 * chunk),
                 args.rhs.Read(matrix, column, 2 * chunk + 1));
#endif
}

// Adds to one slice of each of two rows. `low` and `high` are the columns for their two halves.
void AddToSlices(vec4* upper_sum, vec4* lower_sum, uint2 upper, uint2 lower, uint2 low,
                 uint2 high) {
  vec4 lows = WarpProduct((vec4)((*upper_sum).lo, (*lower_sum).lo), upper, lower, low);
  vec4 highs = WarpProduct((vec4)((*upper_sum).hi, (*lower_sum).hi), upper, lower, high);
  *upper_sum = (vec4)(lows.lo, highs.lo);
  *lower_sum = (vec4)(lows.hi, highs.hi);
}
