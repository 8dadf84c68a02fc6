// Arithmetic on int64, which is a uvec2 with the low word first. It wraps around.

uvec2 Widen64(int x) { return UVEC2(UINT(x), UINT(x >> 31)); }
bool IsNegative64(uvec2 x) { return INT(x.y) < 0; }
bool IsZero64(uvec2 x) { return (x.x | x.y) == 0u; }
bool IsBelowUnsigned64(uvec2 x, uvec2 y) { return x.y < y.y || (x.y == y.y && x.x < y.x); }
bool IsLess64(uvec2 x, uvec2 y) { return INT(x.y) < INT(y.y) || (x.y == y.y && x.x < y.x); }

uvec2 Add64(uvec2 x, uvec2 y) {
  uint low = x.x + y.x;
  return UVEC2(low, x.y + y.y + UINT(low < x.x));
}
uvec2 Subtract64(uvec2 x, uvec2 y) { return UVEC2(x.x - y.x, x.y - y.y - UINT(x.x < y.x)); }
// Mesa's own instruction gives garbage where a factor is a literal 1 or -1.
uint MultiplyHigh(uint a, uint b) {
  uint first = (a >> 16u) * (b & 0xffffu) + (((a & 0xffffu) * (b & 0xffffu)) >> 16u);
  uint second = (a & 0xffffu) * (b >> 16u) + (first & 0xffffu);
  return (a >> 16u) * (b >> 16u) + (first >> 16u) + (second >> 16u);
}
uvec2 Multiply64(uvec2 x, uvec2 y) {
  return UVEC2(x.x * y.x, MultiplyHigh(x.x, y.x) + x.x * y.y + x.y * y.x);
}
uvec2 NegateIf64(bool condition, uvec2 x) { return condition ? Subtract64(Widen64(0), x) : x; }
uvec2 Abs64(uvec2 x) { return NegateIf64(IsNegative64(x), x); }

uvec2 ShiftLeft64(uvec2 x, uvec2 count) {
  if (count.y != 0u || count.x > 63u) return Widen64(0);
  uint n = count.x & 31u;
  if (count.x > 31u) return UVEC2(0u, x.x << n);
  return UVEC2(x.x << n, (x.y << n) | ((x.x >> 1u) >> (31u - n)));
}
uvec2 ShiftRight64(uvec2 x, uvec2 count) {
  uint all_bits = count.y != 0u ? 63u : min(count.x, 63u);
  uint n = all_bits & 31u;
  int high = INT(x.y) >> n;
  if (all_bits > 31u) return Widen64(high);
  return UVEC2((x.x >> n) | ((x.y << 1u) << (31u - n)), UINT(high));
}

// Rounded once: the bits that are shifted out still break a tie.
float FloatOfUnsigned64(uvec2 x) {
  if (x.y == 0u) return FLOAT(x.x);
  int excess = min((AS_INT(FLOAT(x.y)) >> 23) - 126, 32);
  uint room = UINT(32 - excess);
  uint top = (x.y << room) | ((x.x >> 1u) >> (31u - room)) | UINT((x.x << room) != 0u);
  return FLOAT(top) * AS_FLOAT((excess + 127) << 23);
}
float FloatOf64(uvec2 x) {
  float magnitude = FloatOfUnsigned64(Abs64(x));
  return IsNegative64(x) ? -magnitude : magnitude;
}

uvec2 UnsignedPart64(float x) {
  uint high = UINT(x * (1.0f / 4294967296.0f));
  return UVEC2(UINT(x - FLOAT(high) * 4294967296.0f), high);
}
uvec2 IntegerPart64(float x) {
  if (x >= 9223372036854775808.0f) return UVEC2(0xffffffffu, 0x7fffffffu);
  return NegateIf64(x < 0.0f, UnsignedPart64(fmin(fabs(x), 9223372036854775808.0f)));
}

// Each estimate in floats falls a little short, and settles 18 more bits.
uvec2 UnsignedQuotient64(uvec2 x, uvec2 y) {
  float inverse = 0.999998f / FloatOfUnsigned64(y);
  uvec2 quotient = Widen64(0);
  uvec2 rest = x;
  for (int step = 0; step < 4; ++step) {
    uvec2 part = UnsignedPart64(FloatOfUnsigned64(rest) * inverse);
    quotient = Add64(quotient, part);
    rest = Subtract64(rest, Multiply64(part, y));
  }
  return Add64(quotient, Widen64(INT(!IsBelowUnsigned64(rest, y))));
}
uvec2 Quotient64(uvec2 x, uvec2 y) {
  if (IsZero64(y)) return y;
  return NegateIf64(IsNegative64(x ^ y), UnsignedQuotient64(Abs64(x), Abs64(y)));
}
uvec2 Remainder64(uvec2 x, uvec2 y) {
  return IsZero64(y) ? y : Subtract64(x, Multiply64(Quotient64(x, y), y));
}

uvec2 Power64(uvec2 base, uvec2 exponent) {
  uvec2 result = Widen64(1);
  if (IsNegative64(exponent) && !IsZero64(Abs64(base) ^ result)) return Widen64(0);
  uvec2 square = base;
  uvec2 rest = IsNegative64(exponent) ? UVEC2(exponent.x & 1u, 0u) : exponent;
  for (; !IsZero64(rest); rest = ShiftRight64(rest, Widen64(1))) {
    if ((rest.x & 1u) != 0u) result = Multiply64(result, square);
    square = Multiply64(square, square);
  }
  return result;
}
