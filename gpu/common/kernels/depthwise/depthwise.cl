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
  int x = MODULO(block, args.blocks_x) * BLOCK_W;
  int y = MODULO(QUOTIENT(block, args.blocks_x), args.blocks_y) * BLOCK_H;
  int image = QUOTIENT(block, args.blocks_x * args.blocks_y);
  AWAIT_INPUTS();
  if (item >= args.blocks * args.slices) return;

  VECTOR sums[BLOCK_H * BLOCK_W];
  UNROLL for (int i = 0; i < BLOCK_H * BLOCK_W; ++i) sums[i] = VECTOR_OF(0);
  AddWindows(sums, image, y, x, slice);

#if HAS_BYTES
  // In one step, rounded bytes stay packed.
  UNROLL for (int i = 0; i < BLOCK_H * BLOCK_W; ++i) {
    args.dst.Write(sums[i], image, y + i / BLOCK_W, x + i % BLOCK_W, slice);
  }
#else
  UNROLL for (int i = 0; i < BLOCK_H * BLOCK_W; ++i) {
    sums[i] = args.dst.Prepare(sums[i], image, y + i / BLOCK_W, x + i % BLOCK_W, slice);
  }
  UNROLL for (int i = 0; i < BLOCK_H * BLOCK_W; ++i) {
    args.dst.WritePrepared(sums[i], image, y + i / BLOCK_W, x + i % BLOCK_W, slice);
  }
#endif
}
