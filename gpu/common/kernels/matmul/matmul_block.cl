// The portable products multiply by blocks of 4 x 4 elements.

void Transpose(INOUT_ARRAY(VECTOR, block, 4), VECTOR a, VECTOR b, VECTOR c, VECTOR d) {
  block[0] = VECTOR_FROM(a.x, b.x, c.x, d.x);
  block[1] = VECTOR_FROM(a.y, b.y, c.y, d.y);
  block[2] = VECTOR_FROM(a.z, b.z, c.z, d.z);
  block[3] = VECTOR_FROM(a.w, b.w, c.w, d.w);
}

// One slice of four rows of the right-hand side, from row 4 * k.
void ReadRight(INOUT_ARRAY(VECTOR, block, 4), int matrix, int k, int slice) {
#if RIGHT_IS_TRANSPOSED
  Transpose(block, args.rhs.Read(matrix, k, 4 * slice), args.rhs.Read(matrix, k, 4 * slice + 1),
            args.rhs.Read(matrix, k, 4 * slice + 2), args.rhs.Read(matrix, k, 4 * slice + 3));
#else
  UNROLL for (int i = 0; i < 4; ++i) block[i] = args.rhs.Read(matrix, 4 * k + i, slice);
#endif
}

VECTOR MultiplyAdd(VECTOR sum, VECTOR left, INOUT_ARRAY(VECTOR, block, 4)) {
  sum += left.x * block[0];
  sum += left.y * block[1];
  sum += left.z * block[2];
  return sum + left.w * block[3];
}
