// What the tensor-core products share. A warp multiplies 32 elements of depth at a time, and each
// thread supplies one octet of them for each of its rows and columns. The instruction expects them
// interleaved, but the order of a sum does not matter while both sides agree: so an octet is eight
// neighbours, and needs neither a shuffle nor a swizzled layout.

uint4 LeftOctet(int matrix, int row, int octet) {
#if LEFT_IS_HALF
  return OctetAt(args.lhs.GetPtr(matrix, row, octet));
#else
  return OctetOf(args.lhs.Read(matrix, row, 2 * octet), args.lhs.Read(matrix, row, 2 * octet + 1));
#endif
}

uint4 RightOctet(int matrix, int column, int octet) {
#if RIGHT_IS_HALF
  return OctetAt(args.rhs.GetPtr(matrix, column, octet));
#else
  return OctetOf(args.rhs.Read(matrix, column, 2 * octet),
                 args.rhs.Read(matrix, column, 2 * octet + 1));
#endif
}

// The column of the tile that this thread supplies for the lower or upper half of slice `s`. They
// are dealt so that every thread ends up with whole slices.
int SuppliedColumn(int thread, int s, int is_upper) {
  int slice = s * THREADS_N + ThreadColumn(thread) / 4 * 4 + thread % 32 / 8;
  return 4 * slice + 2 * is_upper + thread / 4 % 2;
}

void MultiplyOctets(vec4* sums, uint4* left, uint4* right) {
  UNROLL for (int part = 0; part < 2; ++part) {
    UNROLL for (int r = 0; r < ROWS; r += 2) {
      uint2 a = part == 0 ? left[r].lo : left[r].hi;
      uint2 b = part == 0 ? left[r + 1].lo : left[r + 1].hi;
      UNROLL for (int s = 0; s < SLICES; ++s) {
        vec4 upper = sums[r * SLICES + s];
        vec4 lower = sums[(r + 1) * SLICES + s];
        vec4 low = WarpProduct((vec4)(upper.lo, lower.lo), a, b,
                               part == 0 ? right[2 * s].lo : right[2 * s].hi);
        vec4 high = WarpProduct((vec4)(upper.hi, lower.hi), a, b,
                                part == 0 ? right[2 * s + 1].lo : right[2 * s + 1].hi);
        sums[r * SLICES + s] = (vec4)(low.lo, high.lo);
        sums[(r + 1) * SLICES + s] = (vec4)(low.hi, high.hi);
      }
    }
  }
}
