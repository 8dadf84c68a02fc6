// Sums a block of pixels from floats, one row of the patch at a time.
void AddWindows(INOUT_ARRAY(VECTOR, sums, BLOCK_H* BLOCK_W), int image, int y, int x, int slice) {
  UNROLL_ROWS for (int i = 0; i < PATCH_H; ++i) {
    vec4 line[PATCH_W];
    UNROLL for (int j = 0; j < PATCH_W; ++j) {
      line[j] =
          args.src.Read(image, y * STRIDE_H + i * DILATION_H, x * STRIDE_W + j * DILATION_W, slice);
    }
    UNROLL for (int row = 0; row < BLOCK_H; ++row) {
      int tap_y = i - row * STRIDE_H;
      if (tap_y < 0 || tap_y >= WINDOW_H) continue;
      UNROLL for (int tap_x = 0; tap_x < WINDOW_W; ++tap_x) {
        vec4 weight = args.weights.Read(tap_y * WINDOW_W + tap_x, slice);
        UNROLL for (int column = 0; column < BLOCK_W; ++column) {
          sums[row * BLOCK_W + column] += line[column * STRIDE_W + tap_x] * weight;
        }
      }
    }
  }
}
