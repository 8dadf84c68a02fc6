void Main(int tile, int thread) { RunRow(tile / DIRECTIONS, tile % DIRECTIONS, thread); }
