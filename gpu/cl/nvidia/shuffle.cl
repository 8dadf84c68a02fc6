#ifndef HAS_SHUFFLE_XOR
#define HAS_SHUFFLE_XOR
// The value of the thread in this warp whose number differs in the bits of `mask`.
FUNCTION float ShuffleXor(float value, int mask) {
  __asm__ volatile("shfl.sync.bfly.b32 %0, %0, %1, 31, -1;" : "+f"(value) : "r"(mask));
  return value;
}
#endif
