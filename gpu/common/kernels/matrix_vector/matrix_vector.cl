// A few rows times a matrix of weights, whose reading takes all the time.
//
// Weights lie column after column, in chunks of sixteen bytes: QUADS x 4 neighbours along the
// depth. SPLIT_K threads take turns along a column, and RUN neighbouring threads load neighbouring
// chunks. In a round, a thread loads STEPS chunks of each of its columns before it uses any.
//
// The rows are computed once and staged in local memory, while the first weights are on their way.
// A norm that only scales its row can scale the result instead, which needs no barrier of its own.
int ThreadColumn(int thread) { return thread / RUN % THREADS_N; }
int ThreadPart(int thread) { return thread / (RUN * THREADS_N) * RUN + thread % RUN; }

int MatrixOf(int tile) { return QUOTIENT(tile, args.tiles_n); }
int FirstColumn(int tile) { return MODULO(tile, args.tiles_n) * (COLUMNS * THREADS_N); }

void Load(INOUT_ARRAY(ivec4, chunks, LOADS), INOUT_ARRAY(float, scales, LOADS),
          INOUT_ARRAY(float, zeros, LOADS), int lap, int tile, int thread) {
  int matrix = MatrixOf(tile);
  UNROLL for (int i = 0; i < LOADS; ++i) {
    // Repeating the last column or chunk is cheaper than a check: the left side is zero there.
    int chunk = (lap * STEPS + i / COLUMNS) * SPLIT_K + ThreadPart(thread);
    if (HAS_SPARE_CHUNKS != 0) chunk = min(chunk, args.chunks - 1);
    int column = FirstColumn(tile) + ThreadColumn(thread) + i % COLUMNS * THREADS_N;
    if (HAS_SPARE_COLUMNS != 0) column = min(column, args.columns - 1);
    chunks[i] = args.weights.Read((matrix * args.columns + column) * args.chunks + chunk);
#if IS_QUANTIZED
    scales[i] = args.scales.Read(matrix, chunk * (4 * QUADS), column).x;
    zeros[i] = args.zeros.Read(matrix, chunk * (4 * QUADS), column).x;
#endif
  }
}

// Adds a round's products. Its rows are staged from chunk `first` of the window.
void Multiply(INOUT_ARRAY(float, sums, ROWS* COLUMNS), INOUT_ARRAY(ivec4, chunks, LOADS),
              INOUT_ARRAY(float, scales, LOADS), INOUT_ARRAY(float, zeros, LOADS), int first,
              int tile, int thread) {
  UNROLL for (int s = 0; s < STEPS; ++s) {
    int k = first + s * SPLIT_K + ThreadPart(thread);
    float totals[ROWS];
    UNROLL for (int r = 0; r < ROWS; ++r) totals[r] = 0.0f;
#if IS_QUANTIZED
    float dots[ROWS * COLUMNS];
    UNROLL for (int i = 0; i < ROWS * COLUMNS; ++i) dots[i] = 0.0f;
    AddDots(dots, totals, chunks, s * COLUMNS, k, tile, thread);
    UNROLL for (int i = 0; i < ROWS * COLUMNS; ++i) {
#if HAS_OTHER_ZEROS
      dots[i] -= (zeros[s * COLUMNS + i % COLUMNS] - args.middle) * totals[i / COLUMNS];
#endif
      sums[i] += scales[s * COLUMNS + i % COLUMNS] * dots[i];
    }
#else
    AddDots(sums, totals, chunks, s * COLUMNS, k, tile, thread);
#endif
  }
}

float Total(int first, int count, int stride) {
  float total = args.scratch.Read(first);
  UNROLL for (int i = 1; i < count; ++i) total += args.scratch.Read(first + i * stride);
  return total;
}

#if NORMALIZES
// A mean over the work-group takes these three steps, with a barrier after each of the first two.
void OfferSums(vec4 sums, int thread) {
  args.scratch.Write(sums.x + sums.y + sums.z + sums.w, SPARE + thread);
}
void AddSums(int thread) {
  if (thread < ADDERS)
    args.scratch.Write(Total(SPARE + thread, THREADS / ADDERS, ADDERS), SPARE + THREADS + thread);
}
float MeanOfSums(int first) { return Total(first + THREADS, ADDERS, 1) / FLOAT(args.depth); }

float MeanOf(vec4 sums, int thread) {
  OfferSums(sums, thread);
  BARRIER();
  AddSums(thread);
  BARRIER();
  return MeanOfSums(SPARE);
}

float Mean(int thread) {
  vec4 sums = VEC4_OF(0);
  UNROLL_4 for (int i = 0; i < args.turns; ++i) sums += args.raw.Read(i * THREADS + thread);
  return MeanOf(sums, thread);
}

float InverseDeviation(float mean, int thread) {
  vec4 squares = VEC4_OF(0);
  UNROLL_4 for (int i = 0; i < args.turns; ++i) {
    vec4 x = args.raw.Read(i * THREADS + thread);
#if CENTERS
    x -= mean * args.raw.Mask(i * THREADS + thread);
#endif
    squares += x * x;
  }
  return rsqrt(MeanOf(squares, thread) + args.epsilon);
}
#endif

// Gives the squares of what it has read for a norm.
vec4 Stage(int first_chunk, float mean, float scale, int tile, int thread) {
  vec4 squares = VEC4_OF(0);
  UNROLL_4 for (int i = 0; i < (ROWS * STAGED_CHUNKS * QUADS + THREADS - 1) / THREADS; ++i) {
    // Repeating the last item, rather than a check, lets several loads be in flight.
    int item = min(i * THREADS + thread, ROWS * STAGED_CHUNKS * QUADS - 1);
    int row = QUOTIENT(item, STAGED_CHUNKS * QUADS);
    int slice = MODULO(item, STAGED_CHUNKS * QUADS);
    int from = first_chunk * QUADS + slice;
#if NORMALIZES
    vec4 x = args.raw.Read(from);
    vec4 value = args.lhs.ReadGiven((x - mean) * scale, 0, 0, from);
    if (i * THREADS + thread == item) squares += x * x;
#else
    vec4 value = args.lhs.Read(MatrixOf(tile), row, from);
#endif
    if (i * THREADS + thread == item) StageSlice(value, row, slice);
  }
  return squares;
}

int RowOf(int place) { return place / (COLUMNS * THREADS_N); }
int SliceOf(int place, int tile) { return (FirstColumn(tile) + place % (COLUMNS * THREADS_N)) / 4; }

// Each output has SPLIT_K sums. They are added up to LEADERS, and then to one.
void Finish(INOUT_ARRAY(float, sums, ROWS* COLUMNS), vec4 squares, int tile, int thread) {
  UNROLL for (int i = 0; i < ROWS * COLUMNS; ++i) {
    args.scratch.Write(sums[i],
                       (i * THREADS_N + ThreadColumn(thread)) * (SPLIT_K + 1) + ThreadPart(thread));
  }
#if SCALES_LATE
  OfferSums(squares, thread);
#endif
  BARRIER();
  int led = OUTPUTS * (SPLIT_K + 1);
  UNROLL for (int k = 0; k < LEADERS * OUTPUTS; k += THREADS) {
    // All threads take every turn: a software driver miscompiles a loop that they leave apart.
    int i = min(k + THREADS - 1 - thread, LEADERS * OUTPUTS - 1);
    int first = MODULO(i, OUTPUTS) * (SPLIT_K + 1) + QUOTIENT(i, OUTPUTS) * (SPLIT_K / LEADERS);
    if (i == k + THREADS - 1 - thread)
      args.scratch.Write(Total(first, SPLIT_K / LEADERS, 1), led + i);
  }
#if SCALES_LATE
  AddSums(thread);
#endif
  BARRIER();
  for (int i = 4 * thread; i < OUTPUTS; i += 4 * THREADS) {
    vec4 sum = VEC4(Total(led + i, LEADERS, OUTPUTS), Total(led + i + 1, LEADERS, OUTPUTS),
                    Total(led + i + 2, LEADERS, OUTPUTS), Total(led + i + 3, LEADERS, OUTPUTS));
#if SCALES_LATE
    sum *= rsqrt(MeanOfSums(SPARE) + args.epsilon);
#endif
    args.dst.Write(sum, MatrixOf(tile), RowOf(i), SliceOf(i, tile));
  }
}

void Main(int tile, int thread) {
  ivec4 chunks[LOADS];
  float scales[LOADS];
  float zeros[LOADS];
  Load(chunks, scales, zeros, 0, tile, thread);
  AWAIT_INPUTS();

  // What the write will need, such as a residual, comes to the cache along with the rows.
  int place = min(4 * thread, OUTPUTS - 4);
  vec4 unused = args.dst.Prepare(VEC4_OF(0), MatrixOf(tile), RowOf(place), SliceOf(place, tile));

  float mean = 0.0f;
  float scale = 1.0f;
#if CENTERS
  mean = Mean(thread);
#endif
#if SCALES_EARLY
  scale = InverseDeviation(mean, thread);
#endif
  vec4 squares = VEC4_OF(0);
  float sums[ROWS * COLUMNS];
  UNROLL for (int i = 0; i < ROWS * COLUMNS; ++i) sums[i] = 0.0f;
  for (int first = 0; first < args.rounds; first += WINDOW) {
    squares += Stage(first * (STEPS * SPLIT_K), mean, scale, tile, thread);
    args.scratch.Write(unused.x, thread);
    BARRIER();
    KEEP_LOOP for (int lap = first; lap < min(first + WINDOW, args.rounds); ++lap) {
      Multiply(sums, chunks, scales, zeros, (lap - first) * (STEPS * SPLIT_K), tile, thread);
      if (lap + 1 < args.rounds) Load(chunks, scales, zeros, lap + 1, tile, thread);
    }
    BARRIER();
  }
  Finish(sums, squares, tile, thread);
}
