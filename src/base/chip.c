#include "base/chip.h"

#include <ctype.h>
#include <string.h>

/* Core counts and cache sizes are nominal: they answer queries and decide nothing. */
const struct chip chips[] = {
    {"Ascend910B1", CHIP_910B, 24, 48, 192},      {"Ascend910B2", CHIP_910B, 24, 48, 192},
    {"Ascend910B3", CHIP_910B, 20, 40, 192},      {"Ascend910B4", CHIP_910B, 20, 40, 96},
    {"Ascend910_9391", CHIP_910_93, 24, 48, 192}, {"Ascend950PR", CHIP_950, 32, 64, 128},
    {"Ascend950DT", CHIP_950, 32, 64, 128},       {"Ascend910A", CHIP_910A, 32, 32, 32},
    {"Ascend310P3", CHIP_310P, 8, 7, 16},         {"Ascend310B1", CHIP_310B, 1, 1, 4},
};
const size_t chip_count = COUNT_OF(chips);

static const struct refusal refusals[] = {
    {FAMILY(CHIP_910A) | FAMILY(CHIP_310P), NULL, SET(BF16),
     "torch_npu's IsBF16Supported is false there, and a user reported that aclnnCast refuses it "
     "on a 310P3"},
    {~FAMILY(CHIP_950), NULL, SET(F8_E4M3) | SET(F8_E5M2) | SET(F8_E8M0) | SET(F4_E2M1),
     "op-plugin guards its tests of fp8, fp4 and MX outputs with Ascend950"},
    {FAMILY(CHIP_310B), "aclnnGelu", 0,
     "none that can be cited; Foothill's profile of this chip assumes it"},
    {FAMILY(CHIP_910B) | FAMILY(CHIP_910_93), "aclnnRepeatInterleaveIntWithDim",
     SET(U16) | SET(U32) | SET(U64) | SET(F64) | SET(C32) | COMPLEX | SET(HIF8),
     "a user reported the refusal of float64, whose message listed the dtypes that it takes",
     .exhaustive = true},
    {FAMILY(CHIP_310P), "aclnnInplaceIndexFill", SET(I32),
     "a user reported the refusal of an int32 selfRef on a 310P3", "selfRef"},
    {FAMILY(CHIP_910A), "aclnnMaxPool2dWithIndices", 0,
     "op-plugin's test_max_pool2d_with_indices is skipped there, for the reason that the chip "
     "lacks it"},
    {FAMILY(CHIP_910B) | FAMILY(CHIP_910_93), "aclnnRound", SET(I8) | SET(U8) | SET(I16),
     "op-plugin's test_round says so, without naming a chip, and op-plugin avoids the call",
     "self"},
    {FAMILY(CHIP_910B) | FAMILY(CHIP_910_93), "aclnnAddmv", SET(BOOL),
     "op-plugin's test_addmv skips its bool factors for that reason, without naming a chip", "mat"},
    {FAMILY(CHIP_910B), "aclnnGcd", SET(I8) | SET(I16),
     "asnumpy's test_rational_low_precision_int_xfail records status 161002 for them"},
    {FAMILY(CHIP_910B), "aclnnLogAddExp", SET(F64),
     "asnumpy's source says so, and computes in float32 instead", "out"},
    {FAMILY(CHIP_910B), "aclnnLogAddExp2", SET(F64),
     "asnumpy's source says so, and computes in float32 instead", "out"},
};

const struct refusal *chip_refusal(size_t index)
{
    return index < COUNT_OF(refusals) ? &refusals[index] : NULL;
}

static bool is_910_93(const char *name)
{
    static const char prefix[] = "Ascend910_93";
    if (strncmp(name, prefix, strlen(prefix)) != 0)
        return false;
    const char *model = name + strlen(prefix);
    return strlen(model) == 2 && isdigit((unsigned char)model[0]) &&
           isdigit((unsigned char)model[1]);
}

const struct chip *chip_find(const char *name)
{
    for (const struct chip *chip = chips; chip < chips + chip_count; chip++)
        if (chip->family == CHIP_910_93 ? is_910_93(name) : strcmp(name, chip->name) == 0)
            return chip;
    return NULL;
}

static bool applies(const struct refusal *refusal, const struct chip *chip, const char *name)
{
    if (!(refusal->families & FAMILY(chip->family)))
        return false;
    return !refusal->operator_name || (name && strcmp(refusal->operator_name, name) == 0);
}

bool chip_lacks_operator(const struct chip *chip, const char *name)
{
    for (size_t i = 0; i < COUNT_OF(refusals); i++)
        if (applies(&refusals[i], chip, name) && !refusals[i].dtypes)
            return true;
    return false;
}

dtype_set chip_refused_dtypes(const struct chip *chip, const char *name)
{
    dtype_set refused = 0;
    for (size_t i = 0; i < COUNT_OF(refusals); i++)
        if (applies(&refusals[i], chip, name))
            refused |= refusals[i].dtypes;
    return refused;
}

const struct refusal *chip_refusal_of(const struct chip *chip, const char *name,
                                      const char *argument, enum dtype dtype)
{
    for (const struct refusal *it = refusals; it < refusals + COUNT_OF(refusals); it++)
        if (applies(it, chip, name) && dtype_in(dtype, it->dtypes) &&
            (!it->argument || strcmp(it->argument, argument) == 0))
            return it;
    return NULL;
}
