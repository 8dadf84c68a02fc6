// softmax(scores) times values, where the scores are made from queries times keys and never reach
// memory. THREADS_N threads share four queries, and take them through 4 * THREADS_N keys at a time.
// They keep each row's greatest score so far, and rescale the sums when that grows.
//
// What belongs to the four rows lies in the lanes of one vector.
int QuerySlot(int row, int k) { return row * (DEPTH + 1) + k; }
int KeySlot(int depth, int column) { return depth * THREADS_N + column; }
int WeightSlot(int thread, int key) { return ThreadRow(thread) * (4 * THREADS_N + 1) + key; }

void StageKeys(int step, int tile, int thread) {
  for (int item = thread; item < DEPTH * THREADS_N; item += THREADS) {
    vec4 block[4];
    ReadRight(block, TileMatrix(tile), item / THREADS_N,
              min(step * THREADS_N + item % THREADS_N, args.last_slice));
    UNROLL for (int i = 0; i < 4; ++i) {
      args.keys.Write(block[i], KeySlot(item / THREADS_N * 4 + i, item % THREADS_N));
    }
  }
}

void StageQueries(int tile, int thread) {
  for (int item = thread; item < 4 * THREADS_M * DEPTH; item += THREADS) {
    int row = min(TileRow(tile) + item / DEPTH, args.last_row);
    args.queries.Write(args.lhs.Read(TileMatrix(tile), row, item % DEPTH),
                       QuerySlot(item / DEPTH, item % DEPTH));
  }
}

void StageValues(int step, int tile, int thread) {
  UNROLL_4 for (int item = thread; item < 4 * THREADS_N * SLICES * THREADS_N; item += THREADS) {
    int key = step * 4 * THREADS_N + item / (SLICES * THREADS_N);
    args.staged_values.Write(args.values.Read(TileMatrix(tile), key, item % (SLICES * THREADS_N)),
                             item);
  }
}

// Gives this thread's four keys, one vector for each.
void Score(INOUT_ARRAY(vec4, by_key, 4), int step, int tile, int thread) {
  int matrix = TileMatrix(tile);
  int rows[4];
  vec4 by_row[4];
  UNROLL for (int r = 0; r < 4; ++r) {
    rows[r] = min(TileRow(tile) + r * THREADS_M + ThreadRow(thread), args.last_row);
    by_row[r] = VEC4_OF(0);
  }
  UNROLL_4 for (int k = 0; k < DEPTH; ++k) {
    vec4 block[4];
    UNROLL for (int i = 0; i < 4; ++i) block[i] =
        args.keys.Read(KeySlot(4 * k + i, ThreadColumn(thread)));
    UNROLL for (int r = 0; r < 4; ++r) {
      by_row[r] = MultiplyAdd(
          by_row[r], args.queries.Read(QuerySlot(r * THREADS_M + ThreadRow(thread), k)), block);
    }
  }
  UNROLL for (int r = 0; r < 4; ++r) {
    by_row[r] =
        args.scores.ReadGiven(by_row[r], matrix, rows[r], step * THREADS_N + ThreadColumn(thread));
  }
  Transpose(by_key, by_row[0], by_row[1], by_row[2], by_row[3]);
}

void Main(int tile, int thread) {
  int matrix = TileMatrix(tile);
  int column = ThreadColumn(thread);
  // While every score is minus infinity, the weights are zero and not NaN.
  vec4 greatest = VEC4_OF(-3.40282347e38f);
  vec4 totals = VEC4_OF(0);
  vec4 sums[SLICES * 4];
  UNROLL for (int i = 0; i < SLICES * 4; ++i) sums[i] = VEC4_OF(0);

  StageQueries(tile, thread);
  StageKeys(0, tile, thread);
  BARRIER();
  for (int step = 0; step < args.steps; ++step) {
    vec4 scores[4];
    Score(scores, step, tile, thread);
    args.maxima.Write(fmax(fmax(scores[0], scores[1]), fmax(scores[2], scores[3])), thread);
    BARRIER();

    vec4 before = greatest;
    UNROLL for (int i = 0; i < THREADS_N; ++i) greatest =
        fmax(greatest, args.maxima.Read(thread - column + i));
    UNROLL for (int i = 0; i < 4; ++i) {
      args.weights.Write(exp(scores[i] - greatest), WeightSlot(thread, 4 * column + i));
    }
    StageValues(step, tile, thread);
    if (step + 1 < args.steps) StageKeys(step + 1, tile, thread);
    BARRIER();

    vec4 rescale = exp(before - greatest);
    totals *= rescale;
    UNROLL for (int i = 0; i < SLICES * 4; ++i) sums[i] *= rescale;
    UNROLL_4 for (int key = 0; key < 4 * THREADS_N; ++key) {
      vec4 weights = args.weights.Read(WeightSlot(thread, key));
      totals += weights;
      UNROLL for (int s = 0; s < SLICES; ++s) {
        vec4 value = args.staged_values.Read((key * SLICES + s) * THREADS_N + column);
        sums[4 * s] += weights * value.x;
        sums[4 * s + 1] += weights * value.y;
        sums[4 * s + 2] += weights * value.z;
        sums[4 * s + 3] += weights * value.w;
      }
    }
  }

#if ZEROES_MASKED_ROWS
  // Any other row's total is at least 1, or a NaN, which this keeps.
  totals += VEC4_OF(1e-30f);
#endif
  UNROLL for (int s = 0; s < SLICES; ++s) {
    vec4 by_row[4];
    Transpose(by_row, sums[4 * s] / totals, sums[4 * s + 1] / totals, sums[4 * s + 2] / totals,
              sums[4 * s + 3] / totals);
    UNROLL for (int r = 0; r < 4; ++r) {
      args.dst.Write(by_row[r], matrix, TileRow(tile) + r * THREADS_M + ThreadRow(thread),
                     s * THREADS_N + column);
    }
  }
}
