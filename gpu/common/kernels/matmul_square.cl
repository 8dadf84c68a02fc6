// The portable products multiply by squares of 4 x 4 elements.

void Transpose(INOUT_ARRAY(VECTOR, square, 4), VECTOR a, VECTOR b, VECTOR c, VECTOR d) {
  square[0] = VECTOR_FROM(a.x, b.x, c.x, d.x);
  square[1] = VECTOR_FROM(a.y, b.y, c.y, d.y);
  square[2] = VECTOR_FROM(a.z, b.z, c.z, d.z);
  square[3] = VECTOR_FROM(a.w, b.w, c.w, d.w);
}

// One slice of four rows of the right-hand side, from row 4 * k.
void ReadRight(INOUT_ARRAY(VECTOR, square, 4), int matrix, int k, int slice) {
#if RIGHT_IS_TRANSPOSED
  Transpose(square, args.rhs.Read(matrix, k, 4 * slice), args.rhs.Read(matrix, k, 4 * slice + 1),
            args.rhs.Read(matrix, k, 4 * slice + 2), args.rhs.Read(matrix, k, 4 * slice + 3));
#else
  UNROLL for (int i = 0; i < 4; ++i) square[i] = args.rhs.Read(matrix, 4 * k + i, slice);
#endif
}

VECTOR MultiplyAdd(VECTOR sum, VECTOR left, INOUT_ARRAY(VECTOR, square, 4)) {
  sum += left.x * square[0];
  sum += left.y * square[1];
  sum += left.z * square[2];
  return sum + left.w * square[3];
}
