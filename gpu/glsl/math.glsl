// OpenCL's mathematical functions, at about its accuracy. GLSL promises little for its own: an
// absolute error of 2^-11 for a sine, and that only from -pi to pi. Its compilers also regroup sums
// and products, so what must be exact is done in integers or behind a minimum that changes nothing.
#define NOT_A_NUMBER AS_FLOAT(0x7fc00000)
#define INFINITE AS_FLOAT(0x7f800000)

bool HasSign(float x) { return AS_INT(x) < 0; }  // True of -0.0 too.
bool IsFinite(float x) { return (AS_INT(x) & 0x7fffffff) < 0x7f800000; }
float WithSignOf(float x, float magnitude) { return AS_FLOAT(AS_INT(magnitude) ^ (AS_INT(x) & ~0x7fffffff)); }
int ExponentField(float x) { return (AS_INT(x) >> 23) & 255; }
uint Significand(float x) { return uint(AS_INT(x) & 0x7fffff) | (ExponentField(x) > 0 ? 0x800000u : 0u); }

// x * 2^n, in two steps, as 2^n itself may be no float.
float Scaled(float x, int n) {
  int whole = clamp(n, -250, 250);
  return min(x * AS_FLOAT(((whole >> 1) + 127) << 23), 3.4e38) * AS_FLOAT((whole - (whole >> 1) + 127) << 23);
}

// exp(x) - 1 from -0.5 to 0.5.
float Expm1Series(float x) {
  return x + x * x * (1.0 / 2.0 + x * (1.0 / 6.0 + x * (1.0 / 24.0 + x * (1.0 / 120.0 + x * (1.0 / 720.0 + x * (1.0 / 5040.0 + x / 40320.0))))));
}

// exp(x) * 2^n. The first part of ln 2 is so short that its multiples are exact.
float ScaledExp(float x, int n) {
  float bounded = clamp(x, -110.0, 110.0);
  float halvings = roundEven(bounded * 1.44269504);
  float rest = min(bounded - halvings * 0.693359375, 1.0) + halvings * 2.12194440e-4;
  return isnan(x) ? x : Scaled(min(1.0 + Expm1Series(rest), 2.0), int(halvings) + n);
}
float PreciseExp(float x) { return ScaledExp(x, 0); }
float PreciseExpm1(float x) { return abs(x) < 0.5 ? Expm1Series(x) : PreciseExp(x) - 1.0; }

float PreciseSinh(float x) {
  float a = abs(x);
  float grown = ScaledExp(a, -1);
  return WithSignOf(x, a < 0.5 ? 0.5 * (Expm1Series(a) - Expm1Series(-a)) : grown - 0.25 / grown);
}
float PreciseCosh(float x) {
  float grown = ScaledExp(abs(x), -1);
  return grown + 0.25 / grown;
}

// atanh(x) from -0.2 to 0.2. A logarithm near 1 is twice that of (x - 1) / (x + 1).
float AtanhSeries(float x) {
  float s = x * x;
  return x + x * s * (1.0 / 3.0 + s * (1.0 / 5.0 + s * (1.0 / 7.0 + s * (1.0 / 9.0 + s / 11.0))));
}

// For a positive, finite x = m * 2^n with m near 1: log(m) and n.
vec2 SplitLog(float x) {
  int n = (AS_INT(x) - AS_INT(0.70710678)) >> 23;
  float m = AS_FLOAT(AS_INT(x) - n * 0x800000);
  return vec2(2.0 * AtanhSeries((m - 1.0) / (m + 1.0)), float(n));
}
float PreciseLog(float x) {
  if (isnan(x) || x < 0.0) return NOT_A_NUMBER;
  if (ExponentField(x) == 0) return -INFINITE;
  vec2 parts = SplitLog(x);
  return IsFinite(x) ? parts.x + parts.y * 0.693147181 : x;
}
float PreciseLog1p(float x) {
  if (abs(x) < 1e-8) return x;
  return abs(x) < 0.3 ? 2.0 * AtanhSeries(x / (2.0 + x)) : PreciseLog(1.0 + x);
}

float PreciseAsinh(float x) {
  float a = abs(x);
  return WithSignOf(x, a > 1e9 ? PreciseLog(a) + 0.693147181 : PreciseLog1p(a + a * a / (1.0 + sqrt(1.0 + a * a))));
}
float PreciseAcosh(float x) {
  if (x < 1.0) return NOT_A_NUMBER;
  float above = min(x - 1.0, 2e9);
  return x <= 1e9 ? PreciseLog1p(above + sqrt(above * (above + 2.0))) : PreciseLog(x) + 0.693147181;
}
float PreciseAtanh(float x) {
  float a = abs(x);
  return WithSignOf(x, a < 0.2 ? AtanhSeries(a) : 0.5 * (PreciseLog(1.0 + a) - PreciseLog(1.0 - a)));
}

// Payne and Hanek's reduction: |x| less the nearest multiple of pi / 2, and which quarter turn that
// is. Only 96 bits of 2 / pi bear on them, from where the exponent says.
float InQuarter(float x, out int quarter) {
  quarter = 0;
  if (!IsFinite(x)) return NOT_A_NUMBER;
  if (abs(x) < 0.785) return abs(x);
  int first = ExponentField(x) - 120;
  const uint two_over_pi[8] = uint[8](0u, 0xa2f9836eu, 0x4e441529u, 0xfc2757d1u, 0xf534ddc0u, 0xdb629599u, 0x3c439041u, 0xfe5163abu);
  uvec4 words = uvec4(two_over_pi[first >> 5], two_over_pi[(first >> 5) + 1], two_over_pi[(first >> 5) + 2], two_over_pi[(first >> 5) + 3]);
  uvec3 window = (words.xyz << (first & 31)) | ((words.yzw >> 1) >> (31 - (first & 31)));
  uvec3 high, low;
  umulExtended(uvec3(Significand(x)), window, high, low);
  uint lower = low.y + high.z;
  uint upper = low.x + high.y + uint(lower < low.y);

  quarter = int((upper + 0x20000000u) >> 30);
  uvec2 fraction = uvec2((upper << 2) | (lower >> 30), lower << 2);
  bool is_before = fraction.x >= 0x80000000u;
  vec2 parts = vec2(is_before ? ~fraction : fraction);
  return (parts.x + parts.y / 4294967296.0) * ((is_before ? -1.57079633 : 1.57079633) / 4294967296.0);
}

// The sine of `rest` and so many quarter turns.
float SineIn(int quarter, float rest) {
  float s = rest * rest;
  float sine = rest + rest * s * (-1.0 / 6.0 + s * (1.0 / 120.0 + s * (-1.0 / 5040.0 + s / 362880.0)));
  float cosine = 1.0 + s * (-1.0 / 2.0 + s * (1.0 / 24.0 + s * (-1.0 / 720.0 + s * (1.0 / 40320.0 - s / 3628800.0))));
  float value = (quarter & 1) != 0 ? cosine : sine;
  return (quarter & 2) != 0 ? -value : value;
}
float PreciseSin(float x) {
  int quarter;
  float rest = InQuarter(x, quarter);
  return WithSignOf(x, SineIn(quarter, rest));
}
float PreciseCos(float x) {
  int quarter;
  float rest = InQuarter(x, quarter);
  return SineIn(quarter + 1, rest);
}
float PreciseTan(float x) {
  int quarter;
  float rest = InQuarter(x, quarter);
  return WithSignOf(x, SineIn(quarter, rest) / SineIn(quarter + 1, rest));
}

// Halving the angle twice lets a short series converge.
float PreciseAtan2(float y, float x) {
  if (isnan(x) || isnan(y)) return NOT_A_NUMBER;
  float ratio = abs(x) == abs(y) ? float(x != 0.0) : Divide(min(abs(x), abs(y)), max(abs(x), abs(y)));
  float t = ratio / (1.0 + sqrt(1.0 + ratio * ratio));
  t /= 1.0 + sqrt(1.0 + t * t);
  float s = t * t;
  float angle = ratio < 1e-4 ? ratio : 4.0 * t * (1.0 + s * (-1.0 / 3.0 + s * (0.2 + s * (-1.0 / 7.0 + s / 9.0))));
  if (abs(y) > abs(x)) angle = 1.57079633 - angle;
  if (HasSign(x)) angle = 3.14159265 - angle;
  return WithSignOf(y, angle);
}
float PreciseAsin(float x) { return abs(x) > 1.0 ? NOT_A_NUMBER : PreciseAtan2(x, sqrt((1.0 - x) * (1.0 + x))); }
float PreciseAcos(float x) { return abs(x) > 1.0 ? NOT_A_NUMBER : PreciseAtan2(sqrt((1.0 - x) * (1.0 + x)), x); }
float PreciseAtan(float x) { return PreciseAtan2(x, 1.0); }

// The Taylor series near zero; elsewhere formula 7.1.26 of Abramowitz and Stegun.
float PreciseErf(float x) {
  float s = x * x;
  if (s < 0.09) return 1.12837917 * x * (1.0 + s * (-1.0 / 3.0 + s * (0.1 + s * (-1.0 / 42.0 + s / 216.0))));
  float t = 1.0 / (1.0 + 0.3275911 * abs(x));
  float tail = t * (0.254829592 + t * (-0.284496736 + t * (1.421413741 + t * (-1.453152027 + t * 1.061405429))));
  return WithSignOf(x, 1.0 - tail * exp(-s));
}

// Long division of the significands, eight bits at a time, is exact.
float PreciseRemainder(float x, float y) {
  if (!IsFinite(x) || isnan(y) || y == 0.0) return NOT_A_NUMBER;
  if (abs(x) < abs(y)) return x;
  uint divisor = Significand(y);
  uint rest = Significand(x) % divisor;
  int exponent = max(ExponentField(y), 1);
  for (int bits = ExponentField(x) - exponent; bits > 0; bits -= 8) rest = (rest << min(bits, 8)) % divisor;
  return WithSignOf(x, Scaled(float(rest), exponent - 150));
}

// For a positive, finite x and a finite y. A result that is a whole number comes out as one.
float PositivePower(float x, float y) {
  if (y == 0.5) return sqrt(x);
  if (y == floor(y) && abs(y) < 16.0) {
    int n = int(abs(y));
    float square = x * x;
    float fourth = square * square;
    float power = ((n & 1) != 0 ? x : 1.0) * ((n & 2) != 0 ? square : 1.0) * ((n & 4) != 0 ? fourth : 1.0) * ((n & 8) != 0 ? fourth * fourth : 1.0);
    return y < 0.0 ? Divide(1.0, power) : power;
  }
  // With x = m * 2^n, the whole part of y * n goes straight to the result's exponent.
  vec2 parts = SplitLog(x);
  float size = y * (parts.x * 1.44269504 + parts.y);
  if (abs(size) > 150.0) return size > 0.0 ? INFINITE : 0.0;
  float high = HighHalf(y);
  float whole = roundEven(high * parts.y);
  float rest = min(high * parts.y - whole, 1.0) + min(y - high, 3e38) * parts.y;
  return ScaledExp(y * parts.x + rest * 0.693147181, int(whole));
}
float PrecisePower(float x, float y) {
  if (y == 0.0 || x == 1.0) return 1.0;
  if (isnan(x) || isnan(y) || (x < 0.0 && IsFinite(x) && y != floor(y))) return NOT_A_NUMBER;
  float magnitude = (abs(x) > 1.0) == (y > 0.0) ? INFINITE : 0.0;
  if (abs(x) == 1.0) magnitude = 1.0;
  if (ExponentField(x) != 0 && IsFinite(x) && IsFinite(y)) magnitude = PositivePower(abs(x), y);
  bool is_odd = abs(y) < 16777216.0 && y == floor(y) && (int(y) & 1) != 0;
  return is_odd ? WithSignOf(x, magnitude) : magnitude;
}
