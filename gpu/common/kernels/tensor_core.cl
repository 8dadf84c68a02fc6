// What the tensor-core kernels share.

uint4 LeftOctet(int matrix, int row, int octet) {
#if LEFT_IS_HALF
  return OctetAt(args.lhs.GetPtr(matrix, row, octet), args.lhs.Contains(matrix, row, octet));
#else
  return OctetOf(args.lhs.Read(matrix, row, 2 * octet), args.lhs.Read(matrix, row, 2 * octet + 1));
#endif
}

uint4 RightOctet(int matrix, int column, int octet) {
#if RIGHT_IS_HALF
  return OctetAt(args.rhs.GetPtr(matrix, column, octet), args.rhs.Contains(matrix, column, octet));
#else
  return OctetOf(args.rhs.Read(matrix, column, 2 * octet),
                 args.rhs.Read(matrix, column, 2 * octet + 1));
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
