// A few rows times a matrix of weights, whose reading takes all the time.
//
// Weights come in chunks of sixteen bytes: QUADS x 4 neighbours along the depth of one column. In
// memory, RUN chunks of a column follow each other, then those of the next column of a panel of
// PANEL columns, and then the panel's next ones along the depth.
//
// SPLIT_K threads take turns along the depth. A thread has every THREADS_N-th column of its tile,
// so that neighbouring threads load neighbouring chunks.
int ThreadColumn(int thread) { return thread / RUN % THREADS_N; }
int ThreadPart(int thread) { return thread / (RUN * THREADS_N) * RUN + thread % RUN; }

int MatrixOf(int tile) { return QUOTIENT(tile, args.tiles_n); }
int FirstColumn(int tile) { return MODULO(tile, args.tiles_n) * (COLUMNS * THREADS_N); }

ivec4 ReadChunk(int matrix, int chunk, int column) {
  int panel = matrix * args.panels + QUOTIENT(column, PANEL);
  int run = (panel * args.runs + QUOTIENT(chunk, RUN)) * PANEL + MODULO(column, PANEL);
  return args.weights.Read(run * RUN + MODULO(chunk, RUN));
}

// Adds the products with chunk number `k` of each of the thread's columns.
void Multiply(INOUT_ARRAY(float, sums, ROWS* COLUMNS), int k, int tile, int thread) {
  // Repeating the last column or chunk is cheaper than a check: the left side is zero there.
  int matrix = MatrixOf(tile);
  int chunk = HAS_SPARE_CHUNKS != 0 ? min(k, args.chunks - 1) : k;
  ivec4 chunks[COLUMNS];
  float scales[COLUMNS];
  float zeros[COLUMNS];
  float dots[ROWS * COLUMNS];
  UNROLL for (int c = 0; c < COLUMNS; ++c) {
    int column = FirstColumn(tile) + ThreadColumn(thread) + c * THREADS_N;
    if (HAS_SPARE_COLUMNS != 0) column = min(column, args.columns - 1);
    chunks[c] = ReadChunk(matrix, chunk, column);
#if IS_QUANTIZED
    scales[c] = args.scales.Read(matrix, chunk * (4 * QUADS), column).x;
    zeros[c] = args.zeros.Read(matrix, chunk * (4 * QUADS), column).x;
    // Unless the sums need them, a compiler reads these two last, and waits for memory twice.
    UNROLL for (int r = 0; r < ROWS; ++r) dots[r * COLUMNS + c] = scales[c] * (0.0f * zeros[c]);
#else
    UNROLL for (int r = 0; r < ROWS; ++r) dots[r * COLUMNS + c] = sums[r * COLUMNS + c];
#endif
  }

  float totals[ROWS];
  UNROLL for (int r = 0; r < ROWS; ++r) totals[r] = 0.0f;
  AddDots(dots, totals, chunks, matrix, k, tile, thread);

  UNROLL for (int i = 0; i < ROWS * COLUMNS; ++i) {
#if HAS_OTHER_ZEROS
    dots[i] -= (zeros[i % COLUMNS] - args.middle) * totals[i / COLUMNS];
#endif
#if IS_QUANTIZED
    sums[i] += scales[i % COLUMNS] * dots[i];
#else
    sums[i] = dots[i];
#endif
  }
}

float Total(int first, int count, int stride) {
  float total = args.scratch.Read(first);
  UNROLL for (int i = 1; i < count; ++i) total += args.scratch.Read(first + i * stride);
  return total;
}

// Each part of the depth leaves OUTPUTS sums. They are added up to LEADERS parts, and then to one.
void Finish(INOUT_ARRAY(float, sums, ROWS* COLUMNS), int tile, int thread) {
  UNROLL for (int i = 0; i < ROWS * COLUMNS; ++i) {
    args.scratch.Write(sums[i],
                       ThreadPart(thread) * OUTPUTS + i * THREADS_N + ThreadColumn(thread));
  }
  BARRIER();
#if HAS_LEADERS
  for (int i = thread; i < LEADERS * OUTPUTS; i += SPLIT_K * THREADS_N) {
    args.scratch.Write(Total(i, SPLIT_K / LEADERS, LEADERS * OUTPUTS), i);
  }
  BARRIER();
#endif
  for (int i = 4 * thread; i < OUTPUTS; i += 4 * SPLIT_K * THREADS_N) {
    vec4 sum = VEC4(Total(i, LEADERS, OUTPUTS), Total(i + 1, LEADERS, OUTPUTS),
                    Total(i + 2, LEADERS, OUTPUTS), Total(i + 3, LEADERS, OUTPUTS));
    int column = FirstColumn(tile) + i % (COLUMNS * THREADS_N);
    args.dst.Write(sum, MatrixOf(tile), i / (COLUMNS * THREADS_N), column / 4);
  }
}

void Main(int tile, int thread) {
  float sums[ROWS * COLUMNS];
  UNROLL for (int i = 0; i < ROWS * COLUMNS; ++i) sums[i] = 0.0f;
  UNROLL_STEPS for (int step = 0; step < args.steps; ++step) {
    Multiply(sums, step * SPLIT_K + ThreadPart(thread), tile, thread);
  }
  Finish(sums, tile, thread);
}
