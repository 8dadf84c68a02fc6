// Unpacks and multiplies int4 chunks for matrix_vector.cl on tensor cores, with a third of the
// instructions.
//
// A warp's product sums over the weights of four threads, but each chunk has a scale of its own.
// So each of the four gets two of the eight columns on the instruction's right, where the other
// three meet zeros. What comes back to a thread is then the product of its own weights with two
// rows.

// Two codes as halves: those at bits 0 and 16 plus 1024, or those at bits 4 and 20 plus 64.
uint CodePair(uint word, int is_high) {
  uint pair;
  __asm__("lop3.b32 %0, %1, %2, %3, 0xea;"
          : "=r"(pair)
          : "r"(word), "r"(is_high ? 0xf000f0 : 0xf000f), "r"(is_high ? 0x54005400 : 0x64006400));
  return pair;
}

// Of a word's eight weights, numbers 0, 4, 1 and 5, or 2, 6, 3 and 7.
uint2 Codes(uint word, int is_second) {
  word >>= 8 * is_second;
  return (uint2)(CodePair(word, 0), CodePair(word, 1));
}

// The rows are staged as halves, each eight in that same order. Neighbouring chunks lie in
// neighbouring slots.
int SlotOf(int row, int chunk, int word) { return (row * 4 + word) * (STAGED_CHUNKS + 1) + chunk; }

void StageSlice(vec4 value, int row, int slice) {
  local ushort* to =
      (local ushort*)args.staged.GetPtr(SlotOf(row, slice >> 3, slice >> 1 & 3)) + (slice & 1);
  uint2 halves = PackHalves(value);
  to[0] = halves.x;
  to[2] = halves.x >> 16;
  to[4] = halves.y;
  to[6] = halves.y >> 16;
}

uint WordOf(ivec4 chunk, int i) {
  return i < 2 ? (i == 0 ? chunk.x : chunk.y) : (i == 2 ? chunk.z : chunk.w);
}

uint4 Supplied(int pair, int chunk, int word, int thread) {
  int row = 2 * pair + thread / 4 % 2;
  bool supplies = BOTH(thread / 8 % 4 == thread % 4, row < ROWS);
  return supplies ? *(local uint4*)args.staged.GetPtr(SlotOf(row, chunk, word)) : (uint4)(0);
}

void AddDots(float* dots, float* totals, ivec4* all, int from, int k, int tile, int thread) {
  ivec4* chunks = all + from;
  UNROLL for (int pair = 0; 2 * pair < ROWS; ++pair) {
    uint4 rows[4];
    UNROLL for (int i = 0; i < 4; ++i) rows[i] = Supplied(pair, k, i, thread);

    // Two columns share an instruction. `common` is for a column of middle codes and one of ones.
    float* first = dots + 2 * pair * COLUMNS;
    vec4 sums[COLUMNS / 2];
    UNROLL for (int c = 0; c < COLUMNS; c += 2) sums[c / 2] = VEC4(first[c], 0, first[c + 1], 0);
    vec4 common = VEC4_OF(0);
    UNROLL for (int i = 0; i < 8; ++i) {
      uint2 left = i % 2 == 0 ? rows[i / 2].lo : rows[i / 2].hi;
      common =
          WarpProduct(common, Codes(UINT(args.middle) * 0x11111111, 0), (uint2)(0x3c003c00), left);
      UNROLL for (int c = 0; c < COLUMNS; c += 2) {
        sums[c / 2] = WarpProduct(sums[c / 2], Codes(WordOf(chunks[c], i / 2), i % 2),
                                  Codes(WordOf(chunks[c + 1], i / 2), i % 2), left);
      }
    }

    UNROLL for (int r = 0; r < 2 && 2 * pair + r < ROWS; ++r) {
      totals[2 * pair + r] += r == 0 ? common.z : common.w;
      UNROLL for (int c = 0; c < COLUMNS; ++c) {
        float2 both = (c % 2 == 0 ? sums[c / 2].lo : sums[c / 2].hi) - common.lo;
        first[r * COLUMNS + c] = r == 0 ? both.x : both.y;
      }
    }
  }
}
