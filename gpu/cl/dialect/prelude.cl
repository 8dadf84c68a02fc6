// The kernel language in OpenCL C.
typedef float4 vec4;
typedef int4 ivec4;
typedef uint2 uvec2;

#define VEC4(x, y, z, w) ((float4)((x), (y), (z), (w)))
#define IVEC4(x, y, z, w) ((int4)((x), (y), (z), (w)))
#define UVEC2(x, y) ((uint2)((x), (y)))
#define VEC4_OF(x) ((float4)((float)(x)))
#define IVEC4_OF(x) ((int4)((int)(x)))
#define FLOAT(x) ((float)(x))
#define INT(x) ((int)(x))
#define UINT(x) ((uint)(x))
#define AS_FLOAT(bits) as_float(bits)
#define AS_INT(value) as_int(value)
#define QUOTIENT(a, b) ((int)((uint)(a) / (uint)(b)))
#define MODULO(a, b) ((int)((uint)(a) % (uint)(b)))
#define BOTH(a, b) ((a) & (b))

#define PreciseExp exp
#define PreciseExpm1 expm1
#define PreciseLog log
#define PreciseLog1p log1p
#define PreciseSin sin
#define PreciseCos cos
#define PreciseTan tan
#define PreciseAsin asin
#define PreciseAcos acos
#define PreciseAtan atan
#define PreciseAtan2 atan2
#define PreciseSinh sinh
#define PreciseCosh cosh
#define PreciseAsinh asinh
#define PreciseAcosh acosh
#define PreciseAtanh atanh
#define PreciseErf erf
#define PrecisePower pow
#define PreciseRemainder fmod

#define BATCH ((int)get_group_id(2))
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#define UNROLL _Pragma("unroll")
#define UNROLL_4 _Pragma("unroll 4")
#define AWAIT_INPUTS()
#define KEEP_LOOP _Pragma("unroll 1")
#define ATOMIC_ADD(word, value) atomic_add(&word, value)
#define ATOMIC_EXCHANGE(word, value) atomic_xchg(&word, value)
#define FUNCTION static inline __attribute__((always_inline))
#define INOUT_ARRAY(type, name, size) type* name
#define POINTER global const void*

// Division by a size that varies, whose reciprocal and shift the host has worked out.
FUNCTION int QuotientBy(int a, int reciprocal, int shift) {
  return (int)(mul_hi((uint)a << 1, (uint)reciprocal) >> shift);
}
FUNCTION int ModuloBy(int a, int b, int reciprocal, int shift) {
  return a - QuotientBy(a, reciprocal, shift) * b;
}

#ifdef cl_khr_subgroups
#pragma OPENCL EXTENSION cl_khr_subgroups : enable
#endif
#if defined(cl_khr_subgroups) || defined(cl_intel_subgroups)
#define SUBGROUP ((int)get_sub_group_id())
#define SUBGROUPS ((int)get_num_sub_groups())
#define LEADS_SUBGROUP (get_sub_group_local_id() == 0)
#define SUBGROUP_SUM(x) sub_group_reduce_add(x)
#define SUBGROUP_MIN(x) sub_group_reduce_min(x)
#define SUBGROUP_MAX(x) sub_group_reduce_max(x)
#else
#define SUBGROUP ((int)get_local_id(0))
#define SUBGROUPS ((int)get_local_size(0))
#define LEADS_SUBGROUP true
#define SUBGROUP_SUM(x) (x)
#define SUBGROUP_MIN(x) (x)
#define SUBGROUP_MAX(x) (x)
#endif

#define TEXEL_SAMPLER (CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_NONE | CLK_FILTER_NEAREST)
constant sampler_t texel_sampler = TEXEL_SAMPLER;

#ifdef __NV_CL_C_VERSION
// NVIDIA's assembler turns a texel's coordinate `5 - i` into an offset, and then negates `i` as if
// it were a float. A maximum that the compiler cannot remove hides the pattern.
FUNCTION int HiddenCoordinate(int coordinate) {
  __asm__("max.s32 %0, %0, 0;" : "+r"(coordinate));
  return coordinate;
}
#define TEXEL(x, y) (int2)(HiddenCoordinate(x), HiddenCoordinate(y))
#else
#define TEXEL(x, y) (int2)(x, y)
#endif

// Rounded as IEEE 754 has it where the driver can be asked to: a quantizer's ties depend on that.
FUNCTION float Divide(float a, float b) {
#ifdef __NV_CL_C_VERSION
  float quotient;
  __asm__("div.rn.f32 %0, %1, %2;" : "=f"(quotient) : "f"(a), "f"(b));
  return quotient;
#else
  return a / b;
#endif
}

// These may flush subnormal numbers to zero, which makes each one instruction.
#ifdef __NV_CL_C_VERSION
FUNCTION float QuickExp2(float x) {
  __asm__("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}
FUNCTION float QuickReciprocal(float x) {
  __asm__("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}
#else
#define QuickExp2 exp2
#define QuickReciprocal(x) (1.0f / (x))
#endif

// Divides by a quantizer's scale. NVIDIA's division has a branch, which later loads would wait for.
FUNCTION float StepsOf(float x, float scale) {
#ifdef __NV_CL_C_VERSION
  float reciprocal = Divide(1.0f, scale);
  float steps = x * reciprocal;
  return fabs(steps) < 1e20f ? fma(fma(-steps, scale, x), reciprocal, steps) : steps;
#else
  return x / scale;
#endif
}

// Four halves move as one 8-byte word; not every driver makes that of vloada_half4.
#ifdef __NV_CL_C_VERSION
FUNCTION float2 UnpackHalfPair(uint bits) {
  float low, high;
  __asm__("{.reg .f16 l, h; mov.b32 {l, h}, %2; cvt.f32.f16 %0, l; cvt.f32.f16 %1, h;}"
          : "=f"(low), "=f"(high)
          : "r"(bits));
  return (float2)(low, high);
}

FUNCTION uint PackHalfPair(float low, float high) {
  uint bits;
  __asm__("{.reg .f16 l, h; cvt.rn.f16.f32 l, %1; cvt.rn.f16.f32 h, %2; mov.b32 %0, {l, h};}"
          : "=r"(bits)
          : "f"(low), "f"(high));
  return bits;
}

FUNCTION vec4 UnpackHalves(uint2 bits) {
  return (vec4)(UnpackHalfPair(bits.x), UnpackHalfPair(bits.y));
}

FUNCTION uint2 PackHalves(vec4 value) {
  return (uint2)(PackHalfPair(value.x, value.y), PackHalfPair(value.z, value.w));
}
#elif defined(cl_khr_fp16)
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define HALF4 half4
#define TO_HALF4(x) convert_half4(x)
#define FROM_HALF4(x) convert_float4(x)
// Written so, a conversion there and back costs nothing.
FUNCTION vec4 UnpackHalves(uint2 bits) { return FROM_HALF4(as_half4(bits)); }
FUNCTION uint2 PackHalves(vec4 value) { return as_uint2(TO_HALF4(value)); }
#else
FUNCTION vec4 UnpackHalves(uint2 bits) { return vloada_half4(0, (const half*)&bits); }

FUNCTION uint2 PackHalves(vec4 value) {
  uint2 bits;
  vstorea_half4_rte(value, 0, (half*)&bits);
  return bits;
}
#endif

#define HALVES(low, high) UnpackHalves(as_uint2((int2)(low, high)))
#define RoundToHalf(x) UnpackHalves(PackHalves(VEC4_OF(x))).s0

// A word is four bytes in an int, the first lowest.
#define WORD_AT(buffer, i) as_int((buffer)[i])
#define WORDS_AT(buffer, i) (*(global const int4*)((buffer) + (i)))

// Word `i` of two or four. The reads of them all become one load.
FUNCTION int WordInRun(POINTER run, int words, int i) {
  int4 read = words == 2 ? (*(global const int2*)run).xyxy : *(global const int4*)run;
  return i < 2 ? (i == 0 ? read.x : read.y) : (i == 2 ? read.z : read.w);
}

#ifdef __NV_CL_C_VERSION
// Each digit of `digits` names a byte of `low` or, from 4 on, of `high`.
FUNCTION int PickBytes(int low, int high, int digits) {
  __asm__("prmt.b32 %0, %1, %2, %3;" : "=r"(low) : "r"(low), "r"(high), "r"(digits));
  return low;
}

FUNCTION ivec4 UnpackWord(int word) {
  return IVEC4(PickBytes(word, 0, 0x4440), PickBytes(word, 0, 0x4441), PickBytes(word, 0, 0x4442),
               PickBytes(word, 0, 0x4443));
}

FUNCTION int PackWord(ivec4 bytes) {
  return PickBytes(PickBytes(bytes.x, bytes.y, 0x40), PickBytes(bytes.z, bytes.w, 0x40), 0x5410);
}

// The compiler would convert what it knows to be a byte to a float at a quarter of the rate.
FUNCTION float FloatOfByte(int byte) {
  float value;
  __asm__("cvt.rn.f32.s32 %0, %1;" : "=f"(value) : "r"(byte));
  return value;
}

FUNCTION ivec4 TransposeBytes(ivec4 words) {
  int a = PickBytes(words.x, words.y, 0x5140), b = PickBytes(words.z, words.w, 0x5140);
  int c = PickBytes(words.x, words.y, 0x7362), d = PickBytes(words.z, words.w, 0x7362);
  return IVEC4(PickBytes(a, b, 0x5410), PickBytes(a, b, 0x7632), PickBytes(c, d, 0x5410),
               PickBytes(c, d, 0x7632));
}

// Hopper does all this in two instructions.
FUNCTION int NearestBytes(vec4 x) {
  int word;
  __asm__(
      "{.reg .s32 a, b, c, d; cvt.rni.s32.f32 a, %1; cvt.rni.s32.f32 b, %2; cvt.rni.s32.f32 c, %3; "
      "cvt.rni.s32.f32 d, %4; cvt.pack.sat.u8.s32.b32 c, d, c, 0; "
      "cvt.pack.sat.u8.s32.b32 %0, b, a, c;}"
      : "=r"(word)
      : "f"(x.x), "f"(x.y), "f"(x.z), "f"(x.w));
  return word;
}

FUNCTION int DotBytes(int sum, int codes, int weights) {
  __asm__("dp4a.u32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(codes), "r"(weights));
  return sum;
}
#else
FUNCTION ivec4 UnpackWord(int word) { return convert_int4(as_uchar4(word)); }
FUNCTION ivec4 TransposeBytes(ivec4 words) { return as_int4(as_uchar16(words).s048c159d26ae37bf); }
FUNCTION int PackWord(ivec4 bytes) { return as_int(convert_uchar4(bytes)); }
#define FloatOfByte FLOAT
#define NearestBytes(x) as_int(convert_uchar4_sat_rte(x))

// These add the four products of a word of uint8 and one of int8.
#if defined(cl_khr_integer_dot_product) && \
    defined(__opencl_c_integer_dot_product_input_4x8bit_packed)
#define DotBytes(sum, codes, weights) ((sum) + dot_4x8packed_us_int(UINT(codes), UINT(weights)))
#elif defined(cl_arm_integer_dot_product_int8)
#pragma OPENCL EXTENSION cl_arm_integer_dot_product_int8 : enable
// It has no product of mixed signs.
#define DotBytes(sum, codes, weights)                                   \
  ((sum) + arm_dot(as_char4((codes) ^ 0x80808080), as_char4(weights)) - \
   arm_dot((char4)(-128), as_char4(weights)))
#else
FUNCTION int DotBytes(int sum, int codes, int weights) {
  ivec4 products = UnpackWord(codes) * convert_int4(as_char4(weights));
  return sum + products.x + products.y + products.z + products.w;
}
#endif
#endif
