// How the GROUPS work-groups of a team, each with UNITS units, give each other a step's output.
// It ends up in local memory, in rows of PITCH chunks. `turn` counts these exchanges. Send takes
// one cell's value, and whole warps call it; once Receive returns, all values can be read.
int OutputsAt(int turn) { return MODULO(turn, BUFFERS) * ROWS * PITCH; }

void KeepSlice(vec4 values, int turn, int row, int slice) {
#if ON_TENSOR_CORES
  ((local uint2*)args.outputs.GetPtr(OutputsAt(turn) + row * PITCH))[slice] = PackHalves(values);
#else
  args.outputs.Write(values, OutputsAt(turn) + row * PITCH + slice);
#endif
}

#if IN_TEAM
// Every thread gets the chunk that its value is part of.
uint4 GatherChunk(float value) {
#if ON_TENSOR_CORES
  uint word = PackHalfPair(value, ShuffleXor(value, 1));
#else
  uint word = as_uint(value);
#endif
  uint words[4];
  UNROLL for (int i = 0; i < 4; ++i) {
    __asm__ volatile("shfl.sync.idx.b32 %0, %1, %2, %3, -1;"
                     : "=r"(words[i])
                     : "r"(word), "r"(i * CHUNK / 4), "r"((32 - CHUNK) << 8 | 31));
  }
  return (uint4)(words[0], words[1], words[2], words[3]);
}

// A team goes through global memory, in two boxes that take turns. The last bit of every eight
// bytes says which turn they are of, so a value and its flag are one load, with no fence between.
global ulong* MailAt(int turn, int tile, int chunk) {
  int box = tile / GROUPS * 2 + MODULO(turn, 2);
  return (global ulong*)args.scratch.GetPtr(MAIL_START + box * MAIL_CHUNKS + chunk);
}
uint FlagOf(uint turn) { return (turn + 1) / 2 % 2; }
bool IsStale(ulong low, ulong high, int turn) {
  return (((uint)low ^ FlagOf(turn)) | ((uint)high ^ FlagOf(turn))) % 2 != 0;
}

void Post(uint4 chunk, int turn, int tile, int row, int unit) {
  __asm__ volatile(
      "st.relaxed.gpu.global.v2.b64 [%0], {%1, %2};"
      :
      : "l"(MailAt(turn, tile, ((row * GROUPS + tile % GROUPS) * UNITS + unit) / CHUNK)),
        "l"(as_ulong(chunk.lo)), "l"(as_ulong(chunk.hi))
      : "memory");
}

// Nothing promises that work-groups run together, so each first counts itself in. One that has
// waited for tens of milliseconds sets the counter's sign, unless all have arrived by then. That
// tells all of them, late ones too, to do without each other.
bool JoinTeam(int tile, int thread) {
  // A launch that is repeated for timing finds the last one's mail, and its count.
  for (int i = thread * CHUNK; i < 2 * ROWS * UNITS; i += THREADS * CHUNK)
    Post((uint4)(0), i / (ROWS * UNITS), tile, i / UNITS % ROWS, i % UNITS);
  BARRIER();
  local int* verdict = (local int*)args.partial.GetPtr(0);
  if (thread == 0) {
    global int* counter = (global int*)args.scratch.GetPtr(0);
    int count;
    __asm__ volatile("atom.acq_rel.gpu.global.add.s32 %0, [%1], 1;"
                     : "=r"(count)
                     : "l"(counter)
                     : "memory");
    int all = (count++ / args.tiles + 1) * args.tiles;
    for (int polls = 0; count >= 0 && count < all; ++polls) {
      if (polls > PATIENCE) {
        __asm__ volatile("{ .reg .b32 old; atom.global.cas.b32 old, [%0], %1, %2; }"
                         :
                         : "l"(counter), "r"(count), "r"(count | 1 << 31)
                         : "memory");
      }
      __asm__ volatile("ld.acquire.gpu.global.s32 %0, [%1];"
                       : "=r"(count)
                       : "l"(counter)
                       : "memory");
    }
    *verdict = count;
  }
  BARRIER();
  return *verdict >= 0;
}

void Send(float value, bool is_cell, int turn, int tile, int row, int unit) {
  uint4 chunk = GatherChunk(value) & (uint4)(~1u, ~0u, ~1u, ~0u);
  if (is_cell && unit % CHUNK == 0)
    Post(chunk | (uint4)(FlagOf(turn), 0, FlagOf(turn), 0), turn, tile, row, unit);
}

void Receive(int turn, int tile, int thread) {
  _Pragma("unroll 1") for (int first = thread; first < MAIL_CHUNKS; first += POLLED * THREADS) {
    ulong low[POLLED], high[POLLED];
    UNROLL for (int i = 0; i < POLLED; ++i) low[i] = high[i] = FlagOf(turn) ^ 1;
    bool waits = true;
    for (int polls = 0; waits; ++polls) {
      // Minutes of waiting, for work-groups that are known to run. The launch ends with an error.
      if (polls == 1 << 28) __asm__ volatile("trap;");
      UNROLL for (int i = 0; i < POLLED; ++i) {
        __asm__ volatile(
            "{ .reg .pred p; setp.ne.s32 p, %3, 0; @p ld.relaxed.gpu.global.v2.b64 {%0, %1}, [%2]; "
            "}"
            : "+l"(low[i]), "+l"(high[i])
            : "l"(MailAt(turn, tile, min(first + i * THREADS, MAIL_CHUNKS - 1))),
              "r"((int)(POLLED == 1 ? true : IsStale(low[i], high[i], turn)))
            : "memory");
      }
      waits = false;
      UNROLL for (int i = 0; i < POLLED; ++i) waits |= IsStale(low[i], high[i], turn);
    }
    UNROLL for (int i = 0; i < POLLED; ++i) {
      int chunk = min(first + i * THREADS, MAIL_CHUNKS - 1);
      int length = MAIL_CHUNKS / ROWS;
      args.outputs.Write(as_float4((ulong2)(low[i], high[i]) & ~1ul),
                         chunk / length * PITCH + chunk % length);
    }
  }
  BARRIER();
}
#else
void Send(float value, bool is_cell, int turn, int tile, int row, int unit) {
  local vec4* to = args.outputs.GetPtr(OutputsAt(turn) + row * PITCH);
#if ON_TENSOR_CORES
  if (is_cell) ((local ushort*)to)[unit] = PackHalfPair(value, 0);
#else
  if (is_cell) ((local float*)to)[unit] = value;
#endif
}
void Receive(int turn, int tile, int thread) { BARRIER(); }
#endif
