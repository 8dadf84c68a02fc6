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

// The column of the tile that this thread supplies for the lower or upper half of slice `s`. They
// are dealt so that every thread ends up with whole slices.
int SuppliedColumn(int thread, int s, int is_upper) {
  int slice = s * THREADS_N + ThreadColumn(thread) / 4 * 4 + thread % 32 / 8;
  return 4 * slice + 2 * is_upper + thread / 4 % 2;
}

// Adds to one slice of each of two rows. `low` and `high` are the columns for their two halves.
void AddToSlices(vec4* upper_sum, vec4* lower_sum, uint2 upper, uint2 lower, uint2 low,
                 uint2 high) {
  vec4 lows = WarpProduct((vec4)((*upper_sum).lo, (*lower_sum).lo), upper, lower, low);
  vec4 highs = WarpProduct((vec4)((*upper_sum).hi, (*lower_sum).hi), upper, lower, high);
  *upper_sum = (vec4)(lows.lo, highs.lo);
  *lower_sum = (vec4)(lows.hi, highs.hi);
}

// Multiplies 32 elements of depth, of which each thread supplies one octet for each of its rows and
// columns. The instruction expects them interleaved, but the order of a sum does not matter while
// both sides agree: so an octet can be eight neighbours, loaded at once.
void MultiplyOctets(vec4* sums, uint4* left, uint4* right) {
  UNROLL for (int r = 0; r < ROWS; r += 2) {
    UNROLL for (int i = 0; i < 2 * SLICES; ++i) {
      int s = i % SLICES;
      vec4* upper = &sums[r * SLICES + s];
      vec4* lower = upper + SLICES;
      if (i < SLICES) {
        AddToSlices(upper, lower, left[r].lo, left[r + 1].lo, right[2 * s].lo, right[2 * s + 1].lo);
      } else {
        AddToSlices(upper, lower, left[r].hi, left[r + 1].hi, right[2 * s].hi, right[2 * s + 1].hi);
      }
    }
  }
}
