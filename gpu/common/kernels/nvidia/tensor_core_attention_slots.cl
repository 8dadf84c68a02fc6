// Attention's local memory holds the queries, and then each stage's keys and values. Each has a
// line of eight chunks for every 64 elements of its depth, in an order that uses every bank once.
int ChunkSlot(int start, int lines, int line, int chunk) {
  return (start + chunk / 8 * lines + line) * 8 + (chunk ^ line) % 8;
}
int QuerySlot(int line, int chunk) { return ChunkSlot(0, TILE_ROWS, line, chunk); }
int KeySlot(int stage, int line, int chunk) {
  int start = DEPTH_BLOCKS * TILE_ROWS + stage * (DEPTH_BLOCKS + VALUE_BLOCKS) * KEYS;
  return ChunkSlot(start, KEYS, line, chunk);
}
int ValueSlot(int stage, int line, int chunk) {
  return KeySlot(stage, line, 8 * DEPTH_BLOCKS + chunk);
}

// The first of a stage's keys that this thread's part takes.
int OwnLine(int thread) { return ThreadPart(thread) * 16 * SLICES; }
