// Runs stages of kernels in one launch of GROUPS work-groups.
//
// Each stage's tiles are dealt into GROUPS shares, and each share is a ticket. A work-group takes
// the next ticket, waits until all tickets of earlier stages are finished, and runs its share. It
// only ever waits for work-groups that hold a ticket and so are running: nothing depends on how
// many of them the GPU runs at once. A kernel that says AWAIT_INPUTS() runs up to there without
// waiting, and so has its weights by the time that its inputs are ready.

// Minutes of waiting. The launch then ends with an error.
#define MOST_POLLS (1 << 28)

// The last subgroup is the likeliest to have no work.
#define POLLER (GROUP_SIZE - 32)

#define MEET() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)

// Hides the number's origin, or links would share parts of their addresses, which then spill.
FUNCTION int LocalId(void) {
  int id;
  __asm__ volatile("mov.u32 %0, %%tid.x;" : "=r"(id));
  return MODULO(id, GROUP_SIZE);
}

// Sends this share of the bytes on their way to the second-level cache.
FUNCTION void Prefetch(global char* start, int bytes, int share, int member) {
  _Pragma("unroll 1") for (int i = 64 * (member / 32 * GROUPS * 32 + share * 32 + member % 32);
                           i < bytes; i += 64 * GROUPS * GROUP_SIZE) {
    __asm__ volatile("prefetch.global.L2 [%0];" : : "l"(start + i));
  }
}

// What a work-group knows of its ticket. Only one thread uses the counters.
typedef struct {
  global uint* taken;
  global uint* finished;
  uint needed;  // Finished tickets.
  uint next;
  bool has_waited;
} Turn;

// The assembler would share an addition among a subgroup's threads, and so wait for it at once.
FUNCTION uint TakeTicket(Turn* turn) {
  uint ticket;
  __asm__ volatile("atom.relaxed.gpu.global.inc.u32 %0, [%1], 0x7ffffffe;"
                   : "=r"(ticket)
                   : "l"(turn->taken));
  return ticket;
}

// Every thread passes this once in a stage, each subgroup wherever it first needs the results of
// earlier ones. The next ticket is on its way while this one runs.
FUNCTION void Await(Turn* turn) {
  if (turn->has_waited) return;
  turn->has_waited = true;
  if (LocalId() == POLLER && turn->needed > 0) {
    _Pragma("unroll 1") for (uint finished, polls = 0;; ++polls) {
      __asm__ volatile("ld.acquire.gpu.global.u32 %0, [%1];"
                       : "=r"(finished)
                       : "l"(turn->finished)
                       : "memory");
      if (finished >= turn->needed) break;
      if (polls == MOST_POLLS) __asm__ volatile("trap;");
    }
    turn->next = TakeTicket(turn);
  }
  __asm__ volatile("barrier.sync 0;" : : : "memory");
}

// Ends a ticket, or with `has_run` false the work-group's start, and gives the next one.
FUNCTION int NextTicket(Turn* turn, local uint* announced, bool has_run) {
  // In the first stage, an early work-group would take the ticket of one that is still starting.
  if (get_local_id(0) == POLLER) *announced = turn->needed > 0 ? turn->next : TakeTicket(turn);
  MEET();
  uint ticket = *announced;
  if (get_local_id(0) == POLLER && has_run)
    __asm__ volatile("red.release.gpu.global.add.u32 [%0], 1;" : : "l"(turn->finished) : "memory");
  turn->needed = ticket / GROUPS * GROUPS;
  turn->has_waited = false;
  return ticket;
}

// These two enclose a case for each stage. The first jump is never taken. It gives the loop over
// many links a second entry, so that the compiler leaves it alone: it would take as long again to
// hoist and spill. With few links, hoisting saves up to a tenth of a run.
#define FOR_EACH_TICKET(counters, stages, has_many_links)                                      \
  local uint announced;                                                                        \
  Turn own = {(global uint*)counters, (global uint*)counters + 32, 0, 0, false}, *turn = &own; \
  int ticket = NextTicket(turn, &announced, false), stage, share, member;                      \
  if (has_many_links && ticket < 0) goto finished;                                             \
  started:                                                                                     \
  stage = QUOTIENT(ticket, GROUPS), share = MODULO(ticket, GROUPS), member = LocalId();        \
  if (stage >= stages) return;                                                                 \
  switch (stage)
#define END_OF_TICKET                          \
  finished:                                    \
  ticket = NextTicket(turn, &announced, true); \
  goto started;

// Equal stages share their code, and look up the addresses in which they differ. An entry of
// `places` is the number of a base and an offset from it.
#define FILL_TABLE(table, places, entries, bases)             \
  MEET();                                                     \
  for (int i = get_local_id(0); i < entries; i += GROUP_SIZE) \
    table[i] = bases[places[2 * i]] + places[2 * i + 1];

// A work-group divides into virtual groups, each the size of the link's own work-group and with a
// barrier of its own.
#undef AWAIT_INPUTS
#define AWAIT_INPUTS() Await(turn)
#undef BARRIER
#define BARRIER() \
  __asm__ volatile("bar.sync %0, %1;" : : "r"(virtual_group + 1), "r"(LINK_THREADS) : "memory")

#define RUN_TILES(tiles, virtual_groups, has_local_memory)                            \
  if (virtual_group < virtual_groups) {                                               \
    _Pragma("unroll 1") for (int tile = virtual_group * GROUPS + share; tile < tiles; \
                             tile += virtual_groups * GROUPS) {                       \
      Main(PASS_CONTEXT tile, MODULO(member, LINK_THREADS));                          \
      if (has_local_memory && tiles > virtual_groups * GROUPS) BARRIER();             \
    }                                                                                 \
  }                                                                                   \
  Await(turn);
