// A product for a processor whose vectors have more than four lanes, in OpenCL C. A work-group is
// one thread. It copies a part of each side to local memory, so that the inner loop is the same
// whatever is fused with the reads, and works on ROWS x VECTORS registers.

// Local memory holds the left side as [row][LEFT_STRIDE], a panel of the right side as
// [depth][PANEL], and the sums as [row][SUMS_STRIDE]. All three are counted in slices.
void StageLeft(int matrix, int first_row, int rows, int first, int depth) {
  KEEP_LOOP for (int r = 0; r < rows; ++r) {
    int row = min(first_row + r, args.last_row);
    KEEP_LOOP for (int k = 0; k < depth; ++k) {
      args.left.Write(args.lhs.Read(matrix, row, first + k), r * LEFT_STRIDE + k);
    }
  }
}

void StageRight(int matrix, int first_slice, int first, int depth) {
  KEEP_LOOP for (int k = 0; k < depth; ++k) {
    KEEP_LOOP for (int s = 0; s < PANEL; ++s) {
      vec4 block[4];
      ReadRight(block, matrix, first + k, first_slice + s);
      UNROLL for (int i = 0; i < 4; ++i) args.right.Write(block[i], (4 * k + i) * PANEL + s);
    }
  }
}

// Of a block's sum `i`, from the block's first.
int SumSlot(int i) { return i / VECTORS * SUMS_STRIDE + i % VECTORS * IN_VECTOR; }

void ClearBlock(int row, int slice) {
  KEEP_LOOP for (int r = row; r < row + ROWS; ++r) {
    UNROLL for (int s = 0; s < PANEL; s += IN_VECTOR) {
      StoreWide((WIDE)(0), args.sums.GetPtr(r * SUMS_STRIDE + slice) + s);
    }
  }
}

void MultiplyBlock(int row, int slice, int depth) {
  local const float* left = (local const float*)args.left.GetPtr(row * LEFT_STRIDE);
  local vec4* stored = args.sums.GetPtr(row * SUMS_STRIDE + slice);
  WIDE sums[ROWS * VECTORS];
  UNROLL for (int i = 0; i < ROWS * VECTORS; ++i) sums[i] = LoadWide(stored + SumSlot(i));
  KEEP_LOOP for (int k = 0; k < 4 * depth; ++k) {
    UNROLL for (int i = 0; i < ROWS * VECTORS; ++i) {
      sums[i] += (left + k)[i / VECTORS * 4 * LEFT_STRIDE] *
                 LoadWide(args.right.GetPtr(k * PANEL) + i % VECTORS * IN_VECTOR);
    }
  }
  UNROLL for (int i = 0; i < ROWS * VECTORS; ++i) StoreWide(sums[i], stored + SumSlot(i));
}

void Main(int tile, int thread) {
  // Layers can share this kernel, because no small number becomes a literal in it.
  int tile_rows = args.tiling >> 16;
  int tile_slices = (args.tiling >> 8) & 255;
  int step_depth = args.tiling & 255;
  int tiles_m = QUOTIENT(args.last_row, tile_rows) + 1;
  int tiles_n = QUOTIENT(args.slices - 1, tile_slices) + 1;
  int matrix = QUOTIENT(tile, tiles_n * tiles_m);
  int first_row = MODULO(tile, tiles_m) * tile_rows;
  int first_slice = MODULO(QUOTIENT(tile, tiles_m), tiles_n) * tile_slices;
  int rows = min(tile_rows, args.last_row + 1 - first_row);
  int slices = min(tile_slices, args.slices - first_slice);
  int padded_rows = QUOTIENT(rows + ROWS - 1, ROWS) * ROWS;

  KEEP_LOOP for (int first = 0; first < args.depth; first += step_depth) {
    int depth = min(step_depth, args.depth - first);
    StageLeft(matrix, first_row, padded_rows, first, depth);
    KEEP_LOOP for (int slice = 0; slice < slices; slice += PANEL) {
      StageRight(matrix, first_slice + slice, first, depth);
      KEEP_LOOP for (int row = 0; row < rows; row += ROWS) {
        if (first == 0) ClearBlock(row, slice);
        MultiplyBlock(row, slice, depth);
      }
    }
  }

  KEEP_LOOP for (int row = 0; row < rows; ++row) {
    KEEP_LOOP for (int slice = 0; slice < slices; slice += 2) {
      UNROLL for (int i = 0; i < 2; ++i) {
        args.dst.Write(args.sums.Read(row * SUMS_STRIDE + slice + i), matrix, first_row + row,
                       first_slice + slice + i);
      }
    }
  }
}
