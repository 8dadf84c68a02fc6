// An integer that is greater for a better element.
int KeyAt(int row, int index) {
#if HAS_FLOATS
  int bits = AS_INT(args.src.Read(row, index).x);
  int magnitude = bits & 0x7fffffff;
  int key = bits < 0 && magnitude <= 0x7f800000 ? -magnitude : min(magnitude, 0x7f800000);
#else
  int key = args.src.Read(row, index).x;
#endif
  return LARGEST != 0 ? key : ~key;
}
