// What element-wise expressions need beyond the built-in functions.

// Drivers may round a quotient the wrong way, which floor() would turn into an error of one.
float ExactQuotient(float a, float b) {
  float quotient = Divide(a, b);
  float whole = rint(quotient);
  return whole * b == a && fabs(whole - quotient) <= fabs(whole) * 5e-7f ? whole : quotient;
}

int IntegerPart(float x) { return x >= 2147483648.0f ? 0x7fffffff : INT(fmax(x, -2147483648.0f)); }

// Built-in versions lose the last digits that 1 + tanh(x) consists of, and some overflow. Near zero
// this is Lambert's continued fraction.
float ExactTanh(float x) {
  float s = x * x;
  if (s < 2.25f) {
    return x -
           Divide(x * s, 3.0f + s + s / (5.0f + s / (7.0f + s / (9.0f + s / (11.0f + s / 13.0f)))));
  }
  float magnitude = 1.0f - 2.0f / (exp(2.0f * fabs(x)) + 1.0f);
  return x < 0.0f ? -magnitude : magnitude;
}

// Shorter than a built-in one, whose price GELU would feel. The polynomial is fitted to
// erfc(a) * exp(a * a) / t, within 2e-7.
float ExactErfc(float x) {
  float t = 2.0f / (2.0f + fabs(x));
  float u = t - 0.5f;
  float high = -0.171901852f +
               u * (-0.103184104f + u * (0.0957608148f + u * (0.0492026247f - u * 0.0609809719f)));
  float fit = 0.510791361f + u * (0.68716085f + u * (0.558940172f + u * (0.14575161f + u * high)));
  float tail = t * fit * exp(-x * x);
  return x < 0.0f ? 2.0f - tail : tail;
}

// The rest of the functions on floats are for half precision. Near zero, where a difference from 1
// would lose their digits, they are the start of their series.

// Of a positive number, within 3e-6. The polynomial is fitted to log2(erfc(a)).
float QuickTail(float a) {
  return QuickExp2(
      a * (-1.6278751f +
           a * (-0.91879024f + a * (-0.14777773f + a * (0.028684729f - a * 0.0026600787f)))));
}

float QuickErfc(float x) {
  float tail = QuickTail(fabs(x));
  return x < 0.0f ? 2.0f - tail : tail;
}

float QuickErf(float x) {
  float magnitude = 1.0f - QuickTail(fabs(x));
  return fabs(x) < 0.0078125f ? 1.1283792f * x : (x < 0.0f ? -magnitude : magnitude);
}

float QuickTanh(float x) {
  float small = QuickExp2(-2.8853901f * fabs(x));
  float magnitude = (1.0f - small) * QuickReciprocal(1.0f + small);
  return fabs(x) < 0.0078125f ? x : (x < 0.0f ? -magnitude : magnitude);
}

float QuickSigmoid(float x) { return QuickReciprocal(1.0f + QuickExp2(-1.442695f * x)); }

float QuickExpm1(float x) { return fabs(x) < 0.0078125f ? x + 0.5f * x * x : exp(x) - 1.0f; }
float QuickLog1p(float x) { return fabs(x) < 0.0078125f ? x - 0.5f * x * x : log(1.0f + x); }

// GLSL leaves negative operands undefined, and a processor traps on some.
int IntegerQuotient(int a, int b) {
  if (b == 0) return 0;
  uint magnitude = UINT(abs(a)) / UINT(abs(b));
  return INT((a < 0) != (b < 0) ? 0u - magnitude : magnitude);
}

int IntegerRemainder(int a, int b) { return b == 0 ? 0 : a - IntegerQuotient(a, b) * b; }

int IntegerPower(int base, int exponent) {
  if (exponent < 0 && base != 1 && base != -1) return 0;
  uint result = 1u;
  uint square = UINT(base);
  for (uint rest = UINT(abs(exponent)); rest != 0u; rest >>= 1u) {
    if ((rest & 1u) != 0u) result *= square;
    square *= square;
  }
  return INT(result);
}
