// What the kernels share that use Hopper's tensor cores through wgmma. Four warps multiply
// together, in the background, and read their operands from local memory in lines of eight chunks.
// They expect chunk i of line j in place i ^ (j % 8).

// A matrix is described by its address in chunks, and by how far apart the lines' continuations
// are. An instruction adds a word which says that groups of eight lines lie 1,024 bytes apart, and
// how a line is ordered.
uint Describe(int slot, int continuation) {
  return (uint)(size_t)args.scratch.GetPtr(0) / 16 + slot + (continuation << 16);
}

// The slice that a thread's sums hold in columns 16 * s and on, of its upper or lower row.
VECTOR SliceOf(SCALAR* sums, int s, int is_lower) {
  SCALAR* from = sums + 8 * s + 2 * is_lower;
  // This keeps the compiler from reading a sum before the wait.
  __asm__ volatile(""
                   : IN_REGISTER(from[0]), IN_REGISTER(from[1]), IN_REGISTER(from[4]),
                     IN_REGISTER(from[5]));
  return VECTOR_FROM(from[0], from[1], from[4], from[5]);
}
