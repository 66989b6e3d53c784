#include "elements.h"

#include <float.h>

const struct element_type element_types[ALL_TYPES] = {
    {ACL_FLOAT, "float32", 32, CATEGORY_FLOAT, ACL_FLOAT},
    {ACL_FLOAT16, "float16", 16, CATEGORY_FLOAT, ACL_FLOAT16},
    {ACL_BF16, "bfloat16", 16, CATEGORY_FLOAT, ACL_BF16},
    {ACL_DOUBLE, "float64", 64, CATEGORY_FLOAT, ACL_DOUBLE},
    {ACL_INT64, "int64", 64, CATEGORY_INTEGER, ACL_INT64},
    {ACL_INT32, "int32", 32, CATEGORY_INTEGER, ACL_INT32},
    {ACL_INT8, "int8", 8, CATEGORY_INTEGER, ACL_INT8},
    {ACL_UINT8, "uint8", 8, CATEGORY_INTEGER, ACL_UINT8},
    {ACL_BOOL, "bool", 8, CATEGORY_INTEGER, ACL_BOOL},
    {ACL_COMPLEX64, "complex64", 64, CATEGORY_FLOAT, ACL_FLOAT},
    {ACL_COMPLEX128, "complex128", 128, CATEGORY_FLOAT, ACL_DOUBLE},
    {ACL_COMPLEX32, "complex32", 32, CATEGORY_FLOAT, ACL_FLOAT16},
    {ACL_INT16, "int16", 16, CATEGORY_INTEGER, ACL_INT16},
    {ACL_UINT16, "uint16", 16, CATEGORY_INTEGER, ACL_UINT16},
    {ACL_UINT32, "uint32", 32, CATEGORY_INTEGER, ACL_UINT32},
    {ACL_UINT64, "uint64", 64, CATEGORY_INTEGER, ACL_UINT64},
    {ACL_UINT1, "uint1", 1, CATEGORY_CODE, ACL_UINT1},
    {ACL_INT4, "int4", 4, CATEGORY_CODE, ACL_INT4},
    {ACL_FLOAT4_E2M1, "float4_e2m1", 4, CATEGORY_CODE, ACL_FLOAT4_E2M1},
    {ACL_FLOAT4_E1M2, "float4_e1m2", 4, CATEGORY_CODE, ACL_FLOAT4_E1M2},
    {ACL_FLOAT6_E3M2, "float6_e3m2", 6, CATEGORY_CODE, ACL_FLOAT6_E3M2},
    {ACL_FLOAT6_E2M3, "float6_e2m3", 6, CATEGORY_CODE, ACL_FLOAT6_E2M3},
    {ACL_FLOAT8_E4M3FN, "float8_e4m3fn", 8, CATEGORY_CODE, ACL_FLOAT8_E4M3FN},
    {ACL_FLOAT8_E5M2, "float8_e5m2", 8, CATEGORY_CODE, ACL_FLOAT8_E5M2},
    {ACL_FLOAT8_E8M0, "float8_e8m0", 8, CATEGORY_CODE, ACL_FLOAT8_E8M0},
    {ACL_HIFLOAT8, "hifloat8", 8, CATEGORY_CODE, ACL_HIFLOAT8},
};

const struct element_type *element_type(aclDataType type)
{
    static const struct element_type unknown = {ACL_DT_UNDEFINED, "unknown", 8, CATEGORY_CODE,
                                                ACL_DT_UNDEFINED};
    for (int i = 0; i < ALL_TYPES; i++)
        if (element_types[i].type == type)
            return &element_types[i];
    return &unknown;
}

bool is_inexact(aclDataType type) { return element_type(type)->category == CATEGORY_FLOAT; }

size_t bytes_of(aclDataType type, int64_t count)
{
    return (size_t)(count * element_type(type)->bits + 7) / 8;
}

static void store_real(void *to, aclDataType type, double value)
{
    float single = (float)value;
    if (type == ACL_DOUBLE)
        memcpy(to, &value, sizeof value);
    else if (type == ACL_FLOAT)
        memcpy(to, &single, sizeof single);
    else if (type == ACL_BF16)
        memcpy(to, (char *)&single + 2, 2);
    else
        memcpy(to, &(aclFloat16){aclFloatToFloat16(single)}, 2);
}

double load_real(const void *from, aclDataType type)
{
    union {
        double wide;
        float single;
        uint16_t halves[2];
    } it = {0};
    size_t bytes = type == ACL_DOUBLE ? 8 : type == ACL_FLOAT ? 4 : 2;
    memcpy(type == ACL_BF16 ? (void *)&it.halves[1] : &it, from, bytes);
    if (type == ACL_FLOAT16)
        return aclFloat16ToFloat(it.halves[0]);
    return type == ACL_DOUBLE ? it.wide : it.single;
}

static void store_part(void *to, const struct element_type *part, struct number number)
{
    int64_t integer = part->type == ACL_BOOL ? number.integer != 0 : number.integer;
    if (part->category == CATEGORY_FLOAT)
        store_real(to, part->type, number.real);
    else
        memcpy(to, &integer, (size_t)(part->bits + 7) / 8);
}

void store_number(void *to, aclDataType type, struct number number)
{
    const struct element_type *part = element_type(element_type(type)->part);
    for (int bit = 0; bit < element_type(type)->bits; bit += part->bits)
        store_part((char *)to + bit / 8, part, number);
}

int64_t hostile_integer(void)
{
    return ONE_OF(-1, -2, -9, 255, 65536, INT32_MAX, INT32_MIN, 1LL << 30, 1LL << 31, 1LL << 32,
                  (1LL << 32) + 1, 1LL << 40, 1LL << 55, 1LL << 62, -(1LL << 62), INT64_MAX / 3,
                  INT64_MAX - 1, INT64_MAX, INT64_MIN + 1, INT64_MIN);
}

double hostile_real(void)
{
    static const double reals[] = {NAN,     INFINITY, -INFINITY, -0.0,   0,
                                   -1,      1e-320,   1e-42,     1e10,   -1e10,
                                   FLT_MAX, DBL_MAX,  0x1p63,    -1e300, 1e-9};
    return reals[random_below(COUNT_OF(reals))];
}

static struct number whole(int64_t value)
{
    return (struct number){.integer = value, .real = (double)value};
}

/* Fractions have few bits, so that most sums of them are exact in any order. */
static struct number draw(const struct tensor *t, int64_t index, int64_t count)
{
    static const double specials[] = {NAN, INFINITY, -INFINITY, -0.0};
    if (t->filling == FILL_SPECIAL && one_in(count < 8 ? 2 : count / 4))
        return (struct number){.integer = one_in(3) ? t->bound : hostile_integer(),
                               .real = specials[random_below(COUNT_OF(specials))]};
    if (t->filling == FILL_INDICES)
        return whole(random_below(t->bound));
    if (t->filling == FILL_RISING)
        return whole(t->bound * (index + 1) / count);

    int64_t step = random_below(33) - 16;
    if (t->filling == FILL_SIGNED)
        return (struct number){.integer = step / 4, .real = (double)step / 8};
    if (t->value_count == 0)
        return (struct number){.integer = step & 1, .real = 0.5 + (double)step / 64};
    double value = t->values[index % t->value_count];
    return (struct number){.integer = fabs(value) < 0x1p63 ? (int64_t)value : 0, .real = value};
}

static void repeat_along(char *elements, const struct tensor *t, int dim, size_t bytes)
{
    size_t run = bytes_of(t->type, 1);
    for (int inner = dim + 1; inner < t->rank; inner++)
        run *= (size_t)t->shape[inner];
    for (size_t i = 0; i < bytes / run; i++)
        if (i % (size_t)t->shape[dim] > 0)
            memcpy(elements + i * run, elements + (i - 1) * run, run);
}

void fill_elements(char *elements, const struct tensor *t, uint64_t seed)
{
    const struct element_type *part = element_type(element_type(t->type)->part);
    size_t bytes = bytes_of(t->type, element_count(t));
    size_t part_bytes = bytes_of(part->type, 1);
    random_seed(seed);
    if (t->filling == FILL_NOISE || part->category == CATEGORY_CODE) {
        /* Scales of float8_e8m0 stay near 1, and other codes are finite. */
        int least = t->type == ACL_FLOAT8_E8M0 ? 125 : 0;
        int choices = t->filling == FILL_NOISE || part->bits < 8 ? 256 : least ? 4 : 64;
        for (size_t i = 0; i < bytes; i++)
            elements[i] = (char)(least + random_below(choices));
    } else {
        int64_t count = (int64_t)(bytes / part_bytes);
        for (int64_t i = 0; i < count; i++)
            store_part(elements + i * part_bytes, part, draw(t, i, count));
    }
    for (int dim = 0; dim < t->rank && part->bits >= 8 && bytes > 0; dim++)
        if (t->constant_dims >> dim & 1)
            repeat_along(elements, t, dim, bytes);
}
