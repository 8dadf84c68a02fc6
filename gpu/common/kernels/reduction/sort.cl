// Top-k by a bitonic network in local memory, where each of TILE_ROWS rows has SLOTS places. Runs
// of RUN places are sorted, and then pairs of runs keep their better half until one is left. A
// longer row passes through the places behind that run.

// Leaves the better element in the earlier place.
void Order(int early, int late) {
  int early_key = args.keys.Read(early);
  int late_key = args.keys.Read(late);
  int early_index = args.indices.Read(early);
  int late_index = args.indices.Read(late);
  bool swaps = late_key > early_key || BOTH(late_key == early_key, late_index < early_index);
  args.keys.Write(swaps ? late_key : early_key, early);
  args.keys.Write(swaps ? early_key : late_key, late);
  args.indices.Write(swaps ? late_index : early_index, early);
  args.indices.Write(swaps ? early_index : late_index, late);
}

// Orders each place whose bit `distance` is clear with the one that differs in the bits of `mask`,
// in the runs that lie `spacing` apart.
void OrderPairs(int spacing, int distance, int mask, int thread) {
  int pairs = QUOTIENT(TILE_ROWS * SLOTS, spacing) * (distance < RUN ? RUN / 2 : RUN);
  KEEP_LOOP for (int pair = thread; pair < pairs; pair += THREADS) {
    int spread = distance < RUN ? 2 * pair - (pair & (distance - 1)) : pair;
    int early = QUOTIENT(spread, RUN) * spacing + MODULO(spread, RUN);
    Order(early, early ^ mask);
  }
  BARRIER();
}

void Load(int first_row, int step, int thread) {
  KEEP_LOOP for (int slot = thread; slot < TILE_ROWS * SLOTS; slot += THREADS) {
    int place = MODULO(slot, SLOTS);
    int index = step * (SLOTS - RUN) + place;
    if (step == 0 || place >= RUN) {
      int key = KeyAt(first_row + QUOTIENT(slot, SLOTS), index);
      args.keys.Write(index < args.length ? key : ~0x7fffffff, slot);
      args.indices.Write(index, slot);
    }
  }
  BARRIER();
}

void Main(int tile, int thread) {
  KEEP_LOOP for (int step = 0; step < args.steps; ++step) {
    Load(tile * TILE_ROWS, step, thread);
    // Each merge compares one half with the other's mirror image first.
    KEEP_LOOP for (int width = 2; width <= SLOTS; width *= 2) {
      int spacing = max(width, RUN);
      int in_run = min(width, RUN) - 1;
      OrderPairs(spacing, width / 2, in_run | (width / 2), thread);
      KEEP_LOOP for (int distance = min(width / 4, RUN / 2); distance > 0; distance /= 2) {
        OrderPairs(spacing, distance, distance, thread);
      }
    }
  }
  KEEP_LOOP for (int item = thread; item < TILE_ROWS * RUN; item += THREADS) {
    int row = QUOTIENT(item, RUN);
    int rank = MODULO(item, RUN);
    args.dst.Write(IVEC4_OF(args.indices.Read(row * SLOTS + rank)), tile * TILE_ROWS + row, rank);
  }
}
