// Sums a block of pixels from bytes. A word in memory has four channels, but a dot product needs
// four rows of one. So rows are read in groups of four, and transposed.

ivec4 ReadInputs(int image, int y, int x, int slice, int group) {
  int rows[4];
  UNROLL for (int i = 0; i < 4; ++i) {
    int row = 4 * group + i;
    rows[i] = row < PATCH_H ? args.src.Read(image, y + row * DILATION_H, x, slice) : 0;
  }
  return TransposeBytes(IVEC4(rows[0], rows[1], rows[2], rows[3]));
}

// Four taps of a column, from `first` on. Those outside the window are zero.
ivec4 ReadTaps(int first, int tap_x, int slice) {
  int rows[4];
  UNROLL for (int i = 0; i < 4; ++i) {
    int tap_y = first + i;
    rows[i] =
        tap_y >= 0 && tap_y < WINDOW_H ? args.weights.Read(tap_y * WINDOW_W + tap_x, slice) : 0;
  }
  return TransposeBytes(IVEC4(rows[0], rows[1], rows[2], rows[3]));
}

void AddWindows(INOUT_ARRAY(VECTOR, sums, BLOCK_H* BLOCK_W), int image, int y, int x, int slice) {
  UNROLL_ROWS for (int group = 0; group < (PATCH_H + 3) / 4; ++group) {
    ivec4 line[PATCH_W];
    UNROLL for (int j = 0; j < PATCH_W; ++j) {
      line[j] = ReadInputs(image, y * STRIDE_H, x * STRIDE_W + j * DILATION_W, slice, group);
    }
    UNROLL for (int row = 0; row < BLOCK_H; ++row) {
      int first = 4 * group - row * STRIDE_H;
      if (first <= -4 || first >= WINDOW_H) continue;
      UNROLL for (int tap_x = 0; tap_x < WINDOW_W; ++tap_x) {
        ivec4 taps = ReadTaps(first, tap_x, slice);
        UNROLL for (int column = 0; column < BLOCK_W; ++column) {
          ivec4 codes = line[column * STRIDE_W + tap_x];
          ivec4 sum = sums[row * BLOCK_W + column];
          sums[row * BLOCK_W + column] =
              IVEC4(DotBytes(sum.x, codes.x, taps.x), DotBytes(sum.y, codes.y, taps.y),
                    DotBytes(sum.z, codes.z, taps.z), DotBytes(sum.w, codes.w, taps.w));
        }
      }
    }
  }
}
