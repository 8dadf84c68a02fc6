// Depthwise convolution. One thread makes one slice of a block of pixels, and reads each input of
// the patch below that block once. The source is already padded.
void Main(int tile, int thread) {
  int item = tile * THREADS + thread;
#if SLICES_INNERMOST
  int slice = MODULO(item, args.slices);
  int block = QUOTIENT(item, args.slices);
#else
  int slice = QUOTIENT(item, args.blocks);
  int block = MODULO(item, args.blocks);
#endif
  if (item >= args.blocks * args.slices) return;
  int x = MODULO(block, args.blocks_x) * BLOCK_W;
  int y = MODULO(QUOTIENT(block, args.blocks_x), args.blocks_y) * BLOCK_H;
  int image = QUOTIENT(block, args.blocks_x * args.blocks_y);

  vec4 sums[BLOCK_H * BLOCK_W];
  UNROLL for (int i = 0; i < BLOCK_H * BLOCK_W; ++i) sums[i] = VEC4_OF(0);

  UNROLL for (int i = 0; i < PATCH_H; ++i) {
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

  UNROLL for (int i = 0; i < BLOCK_H * BLOCK_W; ++i) {
    sums[i] = args.dst.Prepare(sums[i], image, y + i / BLOCK_W, x + i % BLOCK_W, slice);
  }
  UNROLL for (int i = 0; i < BLOCK_H * BLOCK_W; ++i) {
    args.dst.WritePrepared(sums[i], image, y + i / BLOCK_W, x + i % BLOCK_W, slice);
  }
}
