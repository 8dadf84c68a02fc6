// Depthwise convolution for a processor, as wide_matmul.cl. The patch below a tile is copied to
// local memory as [y][x][SLICES], so each input's address and padding are worked out once.
void StagePatch(int image, int top, int left, int height, int width, int first_slice, int slices) {
  KEEP_LOOP for (int y = 0; y < (height - 1) * STRIDE_H + SPAN_H; ++y) {
    KEEP_LOOP for (int x = 0; x < (width - 1) * STRIDE_W + SPAN_W; ++x) {
      KEEP_LOOP for (int first = 0; first < slices; first += IN_VECTOR) {
        UNROLL for (int i = 0; i < IN_VECTOR; ++i) {
          vec4 value = args.src.Read(image, top * STRIDE_H + y, left * STRIDE_W + x,
                                     first_slice + first + i);
          args.patch.Write(value, (y * PATCH_W + x) * SLICES + first + i);
        }
      }
    }
  }
}

WIDE Filtered(INOUT_ARRAY(WIDE, weights, TAPS), int y, int x, int slice) {
  local const vec4* corner =
      args.patch.GetPtr((y * STRIDE_H * PATCH_W + x * STRIDE_W) * SLICES + slice);
  WIDE sum = (WIDE)(0);
  UNROLL for (int tap = 0; tap < TAPS; ++tap) {
    int pixel = tap / WINDOW_W * DILATION_H * PATCH_W + tap % WINDOW_W * DILATION_W;
    sum += LoadWide(corner + pixel * SLICES) * weights[tap];
  }
  return sum;
}

void Main(int tile, int thread) {
  int tiles_y = QUOTIENT(args.height - 1, TILE_H) + 1;
  int tiles_x = QUOTIENT(args.width - 1, TILE_W) + 1;
  int tiles_c = QUOTIENT(args.slices - 1, SLICES) + 1;
  int first_slice = MODULO(tile, tiles_c) * SLICES;
  int place = QUOTIENT(tile, tiles_c);
  int left = MODULO(place, tiles_x) * TILE_W;
  int top = MODULO(QUOTIENT(place, tiles_x), tiles_y) * TILE_H;
  int image = QUOTIENT(place, tiles_x * tiles_y);
  int height = min(TILE_H, args.height - top);
  int width = min(TILE_W, args.width - left);
  int slices = min(SLICES, args.slices - first_slice);
  StagePatch(image, top, left, height, width, first_slice, slices);

  KEEP_LOOP for (int first = 0; first < slices; first += IN_VECTOR) {
    KEEP_LOOP for (int i = 0; i < TAPS * IN_VECTOR; ++i) {
      args.filter.Write(args.weights.Read(i / IN_VECTOR, first_slice + first + i % IN_VECTOR), i);
    }
    WIDE weights[TAPS];
    UNROLL for (int tap = 0; tap < TAPS; ++tap) {
      weights[tap] = LoadWide(args.filter.GetPtr(tap * IN_VECTOR));
    }
    KEEP_LOOP for (int y = 0; y < height; ++y) {
      KEEP_LOOP for (int x = 0; x < width; ++x) {
        WIDE sums = Filtered(weights, y, x, first);
        UNROLL for (int i = 0; i < IN_VECTOR; ++i) {
          args.dst.Write(((vec4*)&sums)[i], image, top + y, left + x, first_slice + first + i);
        }
      }
    }
  }
}
