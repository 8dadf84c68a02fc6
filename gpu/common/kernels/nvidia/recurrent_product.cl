// The products of a recurrent layer's weights, which stay in registers, with its last output.
//
// A chunk is sixteen bytes of that output: CHUNK halves or floats. A warp has WARP_UNITS units with
// all their gates, and one of PARTS parts of the depth, which LANES neighbouring threads share.
int PartOf(int thread) { return thread / 32 / (UNITS / WARP_UNITS); }
int UnitOf(int thread) {
  return thread / 32 % (UNITS / WARP_UNITS) * WARP_UNITS + thread % 32 / LANES;
}
int ChunkOfThread(int thread, int i) {
  return (PartOf(thread) * CHUNKS + i) * LANES + thread % LANES;
}

// On tensor cores a thread has two units, eight apart.
uint4 LoadWeights(int direction, int first_unit, int thread, int i, int gate, int second) {
  int unit = first_unit + UnitOf(thread) + 8 * second;
  int chunk = ChunkOfThread(thread, i);
#if ON_TENSOR_CORES
#if WEIGHTS_ARE_HALF
  return ChunkAt(args.weights.GetPtr(direction, gate, unit, chunk),
                 args.weights.Contains(direction, gate, unit, chunk));
#else
  return ChunkOf(args.weights.Read(direction, gate, unit, 2 * chunk),
                 args.weights.Read(direction, gate, unit, 2 * chunk + 1));
#endif
#else
  return as_uint4(args.weights.Read(direction, gate, unit, chunk));
#endif
}

#if HOLDS_WEIGHTS
void HoldWeights(uint4* held, int direction, int first_unit, int thread) {
  UNROLL for (int i = 0; i < HELD; ++i) {
    held[i] = LoadWeights(direction, first_unit, thread, i / (GATES * THREAD_UNITS),
                          i / THREAD_UNITS % GATES, i % THREAD_UNITS);
  }
}
uint4 Weights(uint4* held, int direction, int first_unit, int thread, int i, int gate, int second) {
  return held[(i * GATES + gate) * THREAD_UNITS + second];
}
#else
void HoldWeights(uint4* held, int direction, int first_unit, int thread) {}
uint4 Weights(uint4* held, int direction, int first_unit, int thread, int i, int gate, int second) {
  return LoadWeights(direction, first_unit, thread, i, gate, second);
}
#endif

// Where a part's sums for the four gates of a unit lie. The odd pitch spreads rows over the banks.
int PartialSum(int part, int row, int unit) { return (part * ROWS + row) * (UNITS + 1) + unit; }

// Each of these multiplies the outputs that start at chunk `first`. If IS_DIRECT, it gives the sums
// of this thread's cell. Otherwise it leaves partial sums in local memory.
#if ON_TENSOR_CORES
vec4 GatesAt(vec4* tiles, int element) {
  float gates[4] = {0, 0, 0, 0};
  UNROLL for (int gate = 0; gate < GATES; ++gate) {
    vec4 tile = tiles[gate];
    gates[gate] = element < 2 ? (element == 0 ? tile.x : tile.y) : (element == 2 ? tile.z : tile.w);
  }
  return VEC4(gates[0], gates[1], gates[2], gates[3]);
}

// The weights are the left side, and eight rows of the batch the right. Two sums for each gate
// halve the chain of products that wait for each other.
vec4 Multiply(uint4* held, int direction, int first_unit, int first, int thread) {
  vec4 sums[2 * GATES];
  UNROLL for (int first_row = 0; first_row < ROWS; first_row += 8) {
    UNROLL for (int i = 0; i < 2 * GATES; ++i) sums[i] = VEC4_OF(0);
    int start = first + min(first_row + thread % 32 / 4, ROWS - 1) * PITCH;
    UNROLL_CHUNKS for (int i = 0; i < CHUNKS; ++i) {
      uint4 right = as_uint4(args.outputs.Read(start + ChunkOfThread(thread, i)));
      UNROLL for (int gate = 0; gate < GATES; ++gate) {
        uint4 upper = Weights(held, direction, first_unit, thread, i, gate, 0);
        uint4 lower = Weights(held, direction, first_unit, thread, i, gate, 1);
        sums[gate] = WarpProduct(sums[gate], upper.lo, lower.lo, right.lo);
        sums[GATES + gate] = WarpProduct(sums[GATES + gate], upper.hi, lower.hi, right.hi);
      }
    }
    UNROLL for (int i = 0; i < GATES; ++i) sums[i] += sums[GATES + i];
#if HAS_PARTIAL_SUMS
    UNROLL for (int i = 0; i < 4; ++i) {
      int row = first_row + thread % 4 * 2 + i % 2;
      if (row < ROWS && i % 2 < ROWS) {
        args.partial.Write(GatesAt(sums, i),
                           PartialSum(PartOf(thread), row, UnitOf(thread) + i / 2 * 8));
      }
    }
#endif
  }
  return thread % 2 == 0 ? GatesAt(sums, 0) : GatesAt(sums, 2);
}
#else
vec4 Multiply(uint4* held, int direction, int first_unit, int first, int thread) {
  float sums[ROWS * 8];
  UNROLL for (int i = 0; i < ROWS * 8; ++i) sums[i] = 0;
  UNROLL_CHUNKS for (int i = 0; i < CHUNKS; ++i) {
    UNROLL for (int row = 0; row < ROWS; ++row) {
      vec4 x = args.outputs.Read(first + row * PITCH + ChunkOfThread(thread, i));
      UNROLL for (int gate = 0; gate < GATES; ++gate) {
        vec4 w = as_float4(Weights(held, direction, first_unit, thread, i, gate, 0));
        int at = row * 8 + gate;
        int other = ROWS == 1 ? at + 4 : at;
        sums[at] = fma(w.y, x.y, fma(w.x, x.x, sums[at]));
        sums[other] = fma(w.w, x.w, fma(w.z, x.z, sums[other]));
      }
    }
  }
  vec4 gates;
  UNROLL for (int row = 0; row < ROWS; ++row) {
    float* own = sums + row * 8;
    UNROLL for (int gate = 0; gate < GATES; ++gate) {
      if (ROWS == 1) own[gate] += own[gate + 4];
      UNROLL for (int mask = 1; mask < LANES; mask *= 2) own[gate] += ShuffleXor(own[gate], mask);
    }
    gates = VEC4(own[0], own[1], own[2], own[3]);
#if HAS_PARTIAL_SUMS
    if (thread % LANES == 0)
      args.partial.Write(gates, PartialSum(PartOf(thread), row, UnitOf(thread)));
#endif
  }
  return gates;
}
#endif
