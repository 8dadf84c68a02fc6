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
#if HAS_BYTES
  // Each element is a word of four along the depth.
  int words[4];
  words[0] = left.x, words[1] = left.y, words[2] = left.z, words[3] = left.w;
  UNROLL for (int i = 0; i < 4; ++i) {
    sum = IVEC4(DotBytes(sum.x, words[i], block[i].x), DotBytes(sum.y, words[i], block[i].y),
                DotBytes(sum.z, words[i], block[i].z), DotBytes(sum.w, words[i], block[i].w));
  }
  return sum;
#else
  sum += left.x * block[0];
  sum += left.y * block[1];
  sum += left.z * block[2];
  return sum + left.w * block[3];
#endif
}
