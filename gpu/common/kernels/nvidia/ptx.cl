// NVIDIA's instructions for tensor cores. A chunk is eight halves, or sixteen bytes, in a uint4.

uint4 ChunkOf(vec4 low, vec4 high) { return (uint4)(PackHalves(low), PackHalves(high)); }

uint4 ChunkAt(POINTER from, bool is_there) {
  return is_there ? *(global const uint4*)from : (uint4)(0);
}

float QuickExp(float x) { return QuickExp2(x * M_LOG2E_F); }

// Starts a copy to local memory that passes through no register. What is not there is zeros.
void StartCopy(local void* to, POINTER from, bool is_there) {
  __asm__ volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;"
                   :
                   : "r"((uint)(size_t)to), "l"(from), "r"(is_there ? 16 : 0)
                   : "memory");
}

// Every eight threads of a warp point at the chunks of one 8 x 8 matrix. Each thread gets its two
// halves of each of the four matrices, as WarpProduct takes them.
uint4 LoadFragments(local void* chunk) {
  uint a, b, c, d;
  __asm__ volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                   : "=r"(a), "=r"(b), "=r"(c), "=r"(d)
                   : "r"((uint)(size_t)chunk)
                   : "memory");
  return (uint4)(a, b, c, d);
}

uint4 LoadTransposedFragments(local vec4* chunk) {
  uint a, b, c, d;
  __asm__ volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                   : "=r"(a), "=r"(b), "=r"(c), "=r"(d)
                   : "r"((uint)(size_t)chunk)
                   : "memory");
  return (uint4)(a, b, c, d);
}

// One warp adds a 16 x 16 times 16 x 8 product to its sums. Of the left side, each thread gives
// four halves of two rows; of the right, four of one column. It gets two neighbours in each of its
// rows.
vec4 WarpProduct(vec4 sums, uint2 upper, uint2 lower, uint2 right) {
  float a = sums.x, b = sums.y, c = sums.z, d = sums.w;
  __asm__ volatile(
      "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+f"(a), "+f"(b), "+f"(c), "+f"(d)
      : "r"(upper.x), "r"(lower.x), "r"(upper.y), "r"(lower.y), "r"(right.x), "r"(right.y));
  return VEC4(a, b, c, d);
}
