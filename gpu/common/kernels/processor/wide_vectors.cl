// A WIDE is IN_VECTOR slices. Drivers take long to compile vload16, which they spell lane by lane.
WIDE LoadWide(local const vec4* first) {
  typedef WIDE __attribute__((aligned(16))) Unaligned;
  return *(local const Unaligned*)first;
}

void StoreWide(WIDE value, local vec4* first) {
  typedef WIDE __attribute__((aligned(16))) Unaligned;
  *(local Unaligned*)first = value;
}
