// Functions of up to three numbers, named after their operators. An operator's attributes follow its inputs.

#define DEFINE(name, result) FUNCTION float name(float a, float b, float c) { return result; }
#define BY_LANE(f, a, b, c) make_float4(f(a.x, b.x, c.x), f(a.y, b.y, c.y), f(a.z, b.z, c.z), f(a.w, b.w, c.w))

// Unlike fmin and fmax, this lets a NaN through.
FUNCTION float bounded(float x, float low, float high) {
  float raised = x < low ? low : x;
  return raised > high ? high : raised;
}
FUNCTION float4 clamped(float4 v, float low, float high) { return BY_LANE(bounded, v, splat(low), splat(high)); }
FUNCTION float saturated(float x) { return fmin(fmax(x, 0.0f), 1.0f); }
// The bound keeps exp finite, which some GPUs need.
FUNCTION float logistic(float x) { return quick_inverse(1.0f + quick_exp(fmin(-x, 80.0f))); }
FUNCTION float hyperbolic_tangent(float x) { return 2.0f * logistic(2.0f * x) - 1.0f; }
FUNCTION float soft_plus(float x) { return fmax(x, 0.0f) + log(1.0f + exp(-fabs(x))); }

// Abramowitz and Stegun's formula 7.1.26, which is within 1.5e-7.
FUNCTION float error_function(float x) {
  float t = 1.0f / (1.0f + 0.3275911f * fabs(x));
  float series = t * (0.254829592f + t * (-0.284496736f + t * (1.421413741f + t * (-1.453152027f + t * 1.061405429f))));
  float size = 1.0f - series * exp(-x * x);
  return x < 0.0f ? -size : size;
}

FUNCTION float power_of(float base, float exponent) {
  if (exponent == 0.0f) return 1.0f;
  float size = base == 0.0f ? (exponent > 0.0f ? 0.0f : 1.0f / base) : pow(fabs(base), exponent);
  if (base >= 0.0f) return size;
  if (floor(exponent) != exponent) return float_from_bits(0x7fc00000u);
  return floor(exponent * 0.5f) == exponent * 0.5f ? size : -size;
}

DEFINE(fn_Identity, a)
DEFINE(fn_Abs, fabs(a))
DEFINE(fn_Ceil, ceil(a))
DEFINE(fn_Clip, bounded(a, b, c))
DEFINE(fn_Cos, cos(a))
DEFINE(fn_Elu, a < 0.0f ? b * (exp(a) - 1.0f) : a)
DEFINE(fn_Erf, error_function(a))
DEFINE(fn_Exp, exp(a))
DEFINE(fn_Floor, floor(a))
DEFINE(fn_Gelu, 0.5f * a * (1.0f + error_function(a * 0.70710678f)))
DEFINE(fn_TanhGelu, a * logistic(1.59576912f * (a + 0.044715f * a * a * a)))
DEFINE(fn_HardSigmoid, saturated(b * a + c))
DEFINE(fn_HardSwish, a * saturated(a * (1.0f / 6.0f) + 0.5f))
DEFINE(fn_LeakyRelu, a < 0.0f ? b * a : a)
DEFINE(fn_Log, log(a))
DEFINE(fn_Mish, a * hyperbolic_tangent(soft_plus(a)))
DEFINE(fn_Neg, -a)
DEFINE(fn_Reciprocal, 1.0f / a)
DEFINE(fn_Round, rint(a))
DEFINE(fn_Selu, c * (a > 0.0f ? a : b * (exp(a) - 1.0f)))
DEFINE(fn_Sigmoid, logistic(a))
DEFINE(fn_Silu, a * logistic(a))
DEFINE(fn_Sin, sin(a))
DEFINE(fn_Softplus, soft_plus(a))
DEFINE(fn_Sqrt, sqrt(a))
DEFINE(fn_Swish, a * logistic(b * a))
DEFINE(fn_Tanh, hyperbolic_tangent(a))

DEFINE(fn_Add, a + b)
DEFINE(fn_Div, a / b)
DEFINE(fn_Max, fmax(a, b))
DEFINE(fn_Min, fmin(a, b))
DEFINE(fn_Mul, a * b)
DEFINE(fn_Pow, power_of(a, b))
DEFINE(fn_SquaredDifference, (a - b) * (a - b))
DEFINE(fn_Sub, a - b)

DEFINE(fn_DequantizeLinear, (a - c) * b)
DEFINE(fn_QuantizeLinear, rint(a / b) + c)

// Parts of larger operators.
DEFINE(fn_MulAdd, a * b + c)
DEFINE(fn_ExpOfDifference, exp(a - b))
DEFINE(fn_OverDeviation, a / sqrt(b + c))
