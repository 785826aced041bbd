// Element types: their names and sizes, and how their bits become numbers.
#include "onnxtop/model.h"
#include <math.h>

static const ElemInfo infos[ELEM_COUNT] = {
    [ELEM_UNKNOWN] = {"?", "?", 0, CLASS_OTHER},
    [ELEM_FLOAT32] = {"float32", "f32", 32, CLASS_FLOAT},
    [ELEM_UINT8] = {"uint8", "u8", 8, CLASS_UNSIGNED},
    [ELEM_INT8] = {"int8", "i8", 8, CLASS_SIGNED},
    [ELEM_UINT16] = {"uint16", "u16", 16, CLASS_UNSIGNED},
    [ELEM_INT16] = {"int16", "i16", 16, CLASS_SIGNED},
    [ELEM_INT32] = {"int32", "i32", 32, CLASS_SIGNED},
    [ELEM_INT64] = {"int64", "i64", 64, CLASS_SIGNED},
    [ELEM_STRING] = {"string", "str", 0, CLASS_OTHER},
    [ELEM_BOOL] = {"bool", "bool", 8, CLASS_UNSIGNED},
    [ELEM_FLOAT16] = {"float16", "f16", 16, CLASS_FLOAT},
    [ELEM_FLOAT64] = {"float64", "f64", 64, CLASS_FLOAT},
    [ELEM_UINT32] = {"uint32", "u32", 32, CLASS_UNSIGNED},
    [ELEM_UINT64] = {"uint64", "u64", 64, CLASS_UNSIGNED},
    [ELEM_COMPLEX64] = {"complex64", "c64", 64, CLASS_COMPLEX},
    [ELEM_COMPLEX128] = {"complex128", "c128", 128, CLASS_COMPLEX},
    [ELEM_BFLOAT16] = {"bfloat16", "bf16", 16, CLASS_FLOAT},
    [ELEM_FLOAT8_E4M3FN] = {"float8_e4m3fn", "f8e4m3fn", 8, CLASS_FLOAT},
    [ELEM_FLOAT8_E4M3FNUZ] = {"float8_e4m3fnuz", "f8e4m3fnuz", 8, CLASS_FLOAT},
    [ELEM_FLOAT8_E5M2] = {"float8_e5m2", "f8e5m2", 8, CLASS_FLOAT},
    [ELEM_FLOAT8_E5M2FNUZ] = {"float8_e5m2fnuz", "f8e5m2fnuz", 8, CLASS_FLOAT},
    [ELEM_UINT4] = {"uint4", "u4", 4, CLASS_UNSIGNED},
    [ELEM_INT4] = {"int4", "i4", 4, CLASS_SIGNED},
    [ELEM_FLOAT4_E2M1] = {"float4_e2m1fn", "f4e2m1", 4, CLASS_FLOAT},
    [ELEM_FLOAT8_E8M0] = {"float8_e8m0fnu", "f8e8m0", 8, CLASS_FLOAT},
    [ELEM_UINT2] = {"uint2", "u2", 2, CLASS_UNSIGNED},
    [ELEM_INT2] = {"int2", "i2", 2, CLASS_SIGNED},
    [ELEM_FLOAT6_E2M3] = {"float6_e2m3fn", "f6e2m3", 6, CLASS_FLOAT},
    [ELEM_FLOAT6_E3M2] = {"float6_e3m2fn", "f6e3m2", 6, CLASS_FLOAT},
};

// Which codes of a narrow float are not numbers.
typedef enum { SPECIALS_NONE, SPECIALS_IEEE, SPECIALS_ALL_ONES, SPECIALS_NEGATIVE_ZERO } Specials;

static const struct {
    uint8_t mantissa_bits, bias;
    Specials specials;
} narrow_floats[ELEM_COUNT] = {
    [ELEM_FLOAT16] = {10, 15, SPECIALS_IEEE},
    [ELEM_BFLOAT16] = {7, 127, SPECIALS_IEEE},
    [ELEM_FLOAT8_E4M3FN] = {3, 7, SPECIALS_ALL_ONES},
    [ELEM_FLOAT8_E4M3FNUZ] = {3, 8, SPECIALS_NEGATIVE_ZERO},
    [ELEM_FLOAT8_E5M2] = {2, 15, SPECIALS_IEEE},
    [ELEM_FLOAT8_E5M2FNUZ] = {2, 16, SPECIALS_NEGATIVE_ZERO},
    [ELEM_FLOAT4_E2M1] = {1, 1, SPECIALS_NONE},
    [ELEM_FLOAT6_E2M3] = {3, 1, SPECIALS_NONE},
    [ELEM_FLOAT6_E3M2] = {2, 3, SPECIALS_NONE},
};

const ElemInfo *elem_info(Elem elem)
{
    return &infos[elem];
}

Elem elem_from_number(int64_t number)
{
    return number > 0 && number < ELEM_COUNT ? (Elem)number : ELEM_UNKNOWN;
}

Elem elem_from_name(Str name)
{
    static const struct {
        const char *name;
        Elem elem;
    } aliases[] = {{"float", ELEM_FLOAT32},
                   {"fp32", ELEM_FLOAT32},
                   {"double", ELEM_FLOAT64},
                   {"half", ELEM_FLOAT16},
                   {"fp16", ELEM_FLOAT16}};
    for (Elem elem = ELEM_FLOAT32; elem < ELEM_COUNT; elem++)
        if (str_equal_folded(name, str_of(infos[elem].name)) ||
            str_equal_folded(name, str_of(infos[elem].short_name)))
            return elem;
    for (size_t i = 0; i < COUNT_OF(aliases); i++)
        if (str_equal_folded(name, str_of(aliases[i].name)))
            return aliases[i].elem;
    return ELEM_UNKNOWN;
}

bool elem_is_integer(Elem elem)
{
    return infos[elem].class == CLASS_SIGNED || infos[elem].class == CLASS_UNSIGNED;
}

int64_t elem_bytes(Elem elem, int64_t count)
{
    int64_t bits;
    return count < 0 || __builtin_mul_overflow(count, infos[elem].bits, &bits)
               ? -1
               : bits / 8 + (bits % 8 != 0);
}

static uint64_t read_bits(const uint8_t *data, size_t index, unsigned bits)
{
    uint64_t word = 0;
    size_t shift = index * bits % 8;
    memcpy(&word, data + index * bits / 8, (shift + bits + 7) / 8);
    return bits == 64 ? word : word >> shift & (((uint64_t)1 << bits) - 1);
}

int64_t elem_read_int(Elem elem, const void *data, size_t index)
{
    uint64_t word = read_bits(data, index, infos[elem].bits);
    uint64_t sign = infos[elem].class == CLASS_SIGNED ? (uint64_t)1 << (infos[elem].bits - 1) : 0;
    return (int64_t)((word ^ sign) - sign);
}

static double narrow_float(Elem elem, uint32_t code)
{
    if (elem == ELEM_FLOAT8_E8M0)
        return code == 0xFF ? NAN : ldexp(1, (int)code - 127);
    uint32_t sign = 1u << LESSER(infos[elem].bits, 16) >> 1, magnitude = code & (sign - 1);
    uint32_t one = 1u << narrow_floats[elem].mantissa_bits, mantissa = magnitude & (one - 1),
             exponent = magnitude / one;
    Specials specials = narrow_floats[elem].specials;
    if ((specials == SPECIALS_ALL_ONES && magnitude == sign - 1) ||
        (specials == SPECIALS_NEGATIVE_ZERO && code == sign))
        return NAN;
    double size =
        ldexp(exponent ? one + mantissa : 2 * mantissa,
              (int)exponent - narrow_floats[elem].bias - narrow_floats[elem].mantissa_bits);
    if (specials == SPECIALS_IEEE && exponent == (sign - 1) / one)
        size = mantissa ? NAN : INFINITY;
    return code & sign ? -size : size;
}

void elem_read_reals(Elem elem, const void *data, size_t first, size_t count, double *out)
{
    const char *bytes = data;
    if (elem == ELEM_FLOAT64 || elem == ELEM_COMPLEX128) {
        memcpy(out, bytes + first * sizeof(double), count * sizeof(double));
    } else if (elem == ELEM_FLOAT32 || elem == ELEM_COMPLEX64) {
        for (size_t i = 0; i < count; i++) {
            float number;
            memcpy(&number, bytes + (first + i) * sizeof number, sizeof number);
            out[i] = number;
        }
    } else {
        for (size_t i = 0; i < count; i++) {
            int64_t word = elem_read_int(elem, data, first + i);
            out[i] = infos[elem].class == CLASS_FLOAT ? narrow_float(elem, (uint32_t)word)
                     : elem == ELEM_UINT64            ? (double)(uint64_t)word
                                                      : (double)word;
        }
    }
}
