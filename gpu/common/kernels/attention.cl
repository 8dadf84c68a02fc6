// softmax(scores) times values, where the scores are made from queries times keys, on tensor cores.
// A warp takes 8 * ROWS queries through all keys, 32 at a time. The scores never leave its
// registers: it keeps each row's greatest score so far, and rescales the sums when that grows.
//
// The same thread arrangement and octets as in tensor_core.cl; SLICES is 2 slices of keys.

uint4 ValueOctet(int matrix, int key, int octet) {
#if VALUES_ARE_HALF
  return OctetAt(args.values.GetPtr(matrix, key, octet), args.values.Contains(matrix, key, octet));
#else
  return OctetOf(args.values.Read(matrix, key, 2 * octet),
                 args.values.Read(matrix, key, 2 * octet + 1));
#endif
}

// Element `i` of each of four octets.
uint2 ColumnOf(uint4* octets, int i) {
  uint words[4];
  UNROLL for (int k = 0; k < 4; ++k) {
    uint2 pair = i < 4 ? octets[k].lo : octets[k].hi;
    words[k] = i % 4 < 2 ? pair.x : pair.y;
  }
  return (uint2)(PickHalves(words[0], words[1], i % 2), PickHalves(words[2], words[3], i % 2));
}

// Turns one row's scores into weights, and gives the factor for what was summed before.
float Weigh(vec4* scores, float* greatest, float* total) {
  vec4 larger = fmax(scores[0], scores[1]);
  float best = fmax(fmax(fmax(larger.x, larger.y), fmax(larger.z, larger.w)), *greatest);
  best = fmax(best, Exchange(best, 1));
  best = fmax(best, Exchange(best, 2));
  // While every score is minus infinity, the weights are zero and not NaN.
  float shift = best == -INFINITY ? 0.0f : best;
  float rescale = native_exp(*greatest - shift);
  scores[0] = native_exp(scores[0] - shift);
  scores[1] = native_exp(scores[1] - shift);
  *total = *total * rescale + dot(scores[0] + scores[1], VEC4_OF(1));
  *greatest = best;
  return rescale;
}

void Main(int tile, int thread) {
  int matrix = TileMatrix(tile);
  int first_row = TileRow(tile) + ThreadRow(thread);
  int quarter = thread % 4;

  uint4 queries[DEPTH_SHEETS][ROWS];
  float greatest[ROWS];
  float totals[ROWS];
  // Each holds two rows of two elements, eight apart: 16 * quarter + i in its block of 64.
  vec4 sums[ROWS / 2][8 * VALUE_BLOCKS];
  UNROLL for (int r = 0; r < ROWS; ++r) {
    int row = min(first_row + r * THREADS_M, args.last_row);
    UNROLL for (int d = 0; d < DEPTH_SHEETS; ++d) queries[d][r] =
        LeftOctet(matrix, row, 4 * d + quarter);
    greatest[r] = -INFINITY;
    totals[r] = 0;
    UNROLL for (int i = 0; i < 8 * VALUE_BLOCKS; ++i) sums[r / 2][i] = VEC4_OF(0);
  }

  for (int step = 0; step < args.steps; ++step) {
    uint4 values[VALUE_BLOCKS][SLICES][4];
    UNROLL for (int i = 0; i < VALUE_BLOCKS * 8; ++i) {
      int key = 32 * step + i / 4 % 2 * 16 + 4 * quarter + i % 4;
      values[i / 8][i / 4 % 2][i % 4] = ValueOctet(matrix, key, i / 8 * 8 + thread % 32 / 4);
    }

    vec4 scores[ROWS * SLICES];
    UNROLL for (int i = 0; i < ROWS * SLICES; ++i) scores[i] = VEC4_OF(0);
    UNROLL for (int d = 0; d < DEPTH_SHEETS; ++d) {
      uint4 keys[2 * SLICES];
      UNROLL for (int i = 0; i < 2 * SLICES; ++i) {
        int key = min(32 * step + SuppliedColumn(thread, i / 2, i % 2), args.last_column);
        keys[i] = RightOctet(matrix, key, 4 * d + quarter);
      }
      MultiplyOctets(scores, queries[d], keys);
    }

    UNROLL for (int r = 0; r < ROWS; r += 2) {
      UNROLL for (int i = r * SLICES; i < (r + 2) * SLICES; ++i) {
        int row = min(first_row + i / SLICES * THREADS_M, args.last_row);
        scores[i] =
            args.scores.ReadGiven(scores[i], matrix, row, 8 * step + i % SLICES * 4 + quarter);
      }
      float upper = Weigh(&scores[r * SLICES], &greatest[r], &totals[r]);
      float lower = Weigh(&scores[(r + 1) * SLICES], &greatest[r + 1], &totals[r + 1]);
      UNROLL for (int i = 0; i < 8 * VALUE_BLOCKS; ++i) {
        vec4 sum = sums[r / 2][i] * VEC4(upper, upper, lower, lower);
        UNROLL for (int s = 0; s < SLICES; ++s) {
          sum = WarpProduct(sum, PackHalves(scores[r * SLICES + s]),
                            PackHalves(scores[(r + 1) * SLICES + s]),
                            ColumnOf(values[i / 8][s], i % 8));
        }
        sums[r / 2][i] = sum;
      }
    }
  }

  UNROLL for (int r = 0; r < ROWS; ++r) {
    float total = totals[r] + Exchange(totals[r], 1);
    float scale = 1.0f / (total + Exchange(total, 2));
    UNROLL for (int i = 0; i < 4 * VALUE_BLOCKS; ++i) {
      float result[4];
      UNROLL for (int lane = 0; lane < 4; ++lane) {
        vec4 sum = sums[r / 2][i / 4 * 8 + i % 2 * 4 + lane];
        float2 pair = r % 2 == 0 ? sum.lo : sum.hi;
        result[lane] = scale * (i % 4 < 2 ? pair.x : pair.y);
      }
      args.dst.Write(VEC4(result[0], result[1], result[2], result[3]), matrix,
                     first_row + r * THREADS_M, i / 4 * 16 + 4 * quarter + i % 4);
    }
  }
}
