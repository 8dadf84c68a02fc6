// Runs LINKS kernels in one launch of GROUPS work-groups.
//
// Each link's tiles are dealt into GROUPS shares, and each share is a ticket. A work-group takes
// the next ticket, waits until all tickets of earlier links are finished, and runs its share. It
// only ever waits for work-groups that hold a ticket and so are running: nothing depends on how
// many of them the GPU runs at once.

// Minutes of waiting. The launch then ends with an error.
#define MOST_POLLS (1 << 28)

// The counter's low half counts tickets taken, and its high half tickets finished.
FUNCTION int NextTicket(global ulong* counter, local int* announced, ulong finished) {
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  if (get_local_id(0) == 0) {
    ulong counts;
    __asm__ volatile("atom.acq_rel.gpu.global.add.u64 %0, [%1], %2;"
                     : "=l"(counts)
                     : "l"(counter), "l"((finished << 32) + 1)
                     : "memory");
    uint ticket = (uint)counts;
    uint needed = ticket < LINKS * GROUPS ? ticket / GROUPS * GROUPS : 0;
    counts += finished << 32;
    for (int polls = 0; (uint)(counts >> 32) < needed; ++polls) {
      if (polls == MOST_POLLS) __asm__ volatile("trap;");
      __asm__ volatile("ld.acquire.gpu.global.u64 %0, [%1];"
                       : "=l"(counts)
                       : "l"(counter)
                       : "memory");
    }
    *announced = ticket;
  }
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  return *announced;
}

// Hides the number's origin, or every link's addresses would be worked out before the loop.
FUNCTION int LocalId(void) {
  int id;
  __asm__ volatile("mov.u32 %0, %%tid.x;" : "=r"(id));
  return MODULO(id, GROUP_SIZE);
}

#define FOR_EACH_TICKET(buffer)                                                             \
  local int announced;                                                                      \
  global ulong* counter = (global ulong*)buffer;                                            \
  for (int ticket = NextTicket(counter, &announced, 0), link, share, member;                \
       link = QUOTIENT(ticket, GROUPS), share = MODULO(ticket, GROUPS), member = LocalId(), \
           link < LINKS;                                                                    \
       ticket = NextTicket(counter, &announced, 1))                                         \
    switch (link)

// Sends this share of the bytes on their way to the second-level cache.
FUNCTION void Prefetch(global char* start, int bytes, int share, int member) {
  _Pragma("unroll 1") for (int i = 64 * (member / 32 * GROUPS * 32 + share * 32 + member % 32);
                           i < bytes; i += 64 * GROUPS * GROUP_SIZE) {
    __asm__ volatile("prefetch.global.L2 [%0];" : : "l"(start + i));
  }
}

// A work-group divides into virtual groups, each the size of the link's own work-group and with a
// barrier of its own.
#define VIRTUAL_GROUP QUOTIENT(get_local_id(0), LINK_THREADS)
#undef BARRIER
#define BARRIER() \
  __asm__ volatile("bar.sync %0, %1;" : : "r"(VIRTUAL_GROUP + 1), "r"(LINK_THREADS) : "memory")

#define RUN_TILES(tiles, virtual_groups, has_local_memory)                            \
  if (VIRTUAL_GROUP < virtual_groups) {                                               \
    _Pragma("unroll 1") for (int tile = VIRTUAL_GROUP * GROUPS + share; tile < tiles; \
                             tile += virtual_groups * GROUPS) {                       \
      Main(PASS_CONTEXT tile, MODULO(member, LINK_THREADS));                          \
      if (has_local_memory && tiles > virtual_groups * GROUPS) BARRIER();             \
    }                                                                                 \
  }
