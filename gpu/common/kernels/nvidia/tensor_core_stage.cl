// Brings chunks of a product's sides into local memory: in the background, where they lie in memory
// as they are needed. Rows and columns beyond the last are not copied: many reads of one line
// would wait for each other.

void StageLeft(int slot, int matrix, int wanted_row, int chunk) {
  int row = min(wanted_row, args.last_row);
#if LEFT_IS_HALF
#if LHS_PADDING
  // A copy can fill only with zeros.
  if (!args.lhs.Contains(matrix, row, chunk)) {
    args.scratch.Write(IVEC4_OF(LHS_PADDING), slot);
    return;
  }
#endif
  StartCopy(args.scratch.GetPtr(slot), args.lhs.GetPtr(matrix, row, chunk),
            BOTH(args.lhs.Contains(matrix, row, chunk), row == wanted_row));
#else
  args.scratch.Write(AsVector(LeftChunk(matrix, row, chunk)), slot);
#endif
}

void StageRight(int slot, int matrix, int wanted_column, int chunk) {
  int column = min(wanted_column, args.last_column);
#if RIGHT_IS_HALF
  StartCopy(args.scratch.GetPtr(slot), args.rhs.GetPtr(matrix, column, chunk),
            BOTH(args.rhs.Contains(matrix, column, chunk), column == wanted_column));
#else
  args.scratch.Write(AsVector(RightChunk(matrix, column, chunk)), slot);
#endif
}

// Columns are dealt to lines so that every thread ends up with whole slices.
int ColumnOfLine(int line) {
  return (line & ~15) + (line & 6) * 2 + (line >> 3 & 1) * 2 + (line & 1);
}
