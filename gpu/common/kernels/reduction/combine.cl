// `how` is a constant wherever this is called.
VECTOR Combine(int how, VECTOR a, VECTOR b) {
  return how == SUM ? a + b : (how == PRODUCT ? a * b : (how == LEAST ? min(a, b) : max(a, b)));
}
