// Unpacks and multiplies chunks for matrix_vector.cl, in the portable way.

#if IS_QUANTIZED
// Under the exponent that makes its lowest bit worth 1, a code is a float as it stands. That takes
// one logical operation; converting an integer takes three slower ones.
float Steps(int word, int first_bit, int nothing) {
  int one = (150 - first_bit) << 23;
  int code = word & (((1 << BITS) - 1) << first_bit);
  return AS_FLOAT(code | (one - nothing)) - (AS_FLOAT(one) + args.middle);
}
#endif

int WordOf(ivec4 chunk, int i) {
  return i < 2 ? (i == 0 ? chunk.x : chunk.y) : (i == 2 ? chunk.z : chunk.w);
}

vec4 QuadOf(ivec4 chunk, int quad, int tile) {
  // Some compilers mask and merge in one instruction only if they take one operand for a variable.
  int nothing = tile >> 30;
#if IS_INT4
  int word = INT(UINT(WordOf(chunk, quad / 2)) >> (quad % 2 * 16));
  return VEC4(Steps(word, 0, nothing), Steps(word, 4, nothing), Steps(word, 8, nothing),
              Steps(word, 12, nothing));
#endif
#if IS_INT8
  int low = WordOf(chunk, quad);
  int high = INT(UINT(low) >> 16);
  return VEC4(Steps(low, 0, nothing), Steps(low, 8, nothing), Steps(high, 0, nothing),
              Steps(high, 8, nothing));
#endif
#if IS_HALF
  return HALVES(WordOf(chunk, 2 * quad), WordOf(chunk, 2 * quad + 1));
#endif
#if IS_SINGLE
  return VEC4(AS_FLOAT(chunk.x), AS_FLOAT(chunk.y), AS_FLOAT(chunk.z), AS_FLOAT(chunk.w));
#endif
}

// Neighbouring threads read neighbouring slots.
int SlotOf(int row, int chunk, int quad) {
  return (row * QUADS + quad) * (STAGED_CHUNKS + 1) + chunk;
}

void StageSlice(vec4 value, int row, int slice) {
  args.staged.Write(value, SlotOf(row, QUOTIENT(slice, QUADS), MODULO(slice, QUADS)));
}

// Adds each row's product with each of the chunks from `first`, less the middle code, to `dots`,
// and the sum of the row's elements there to `totals`. They are staged as chunk `k`.
void AddDots(INOUT_ARRAY(float, dots, ROWS* COLUMNS), INOUT_ARRAY(float, totals, ROWS),
             INOUT_ARRAY(ivec4, chunks, LOADS), int first, int k, int tile, int thread) {
  UNROLL for (int quad = 0; quad < QUADS; ++quad) {
    vec4 left[ROWS];
    UNROLL for (int r = 0; r < ROWS; ++r) {
      left[r] = args.staged.Read(SlotOf(r, k, quad));
      totals[r] += left[r].x + left[r].y + left[r].z + left[r].w;
    }
    UNROLL for (int c = 0; c < COLUMNS; ++c) {
      vec4 w = QuadOf(chunks[first + c], quad, tile);
      UNROLL for (int r = 0; r < ROWS; ++r) {
        int i = r * COLUMNS + c;
        dots[i] = dots[i] + left[r].x * w.x + left[r].y * w.y + left[r].z * w.z + left[r].w * w.w;
      }
    }
  }
}
