/* aclopAttr. */
#include <stdlib.h>
#include <string.h>

#include "graph/attributes.h"
#include "graph/single/objects.h"
#include "plan/descriptor.h"
#include "runtime/api.h"

aclopAttr *aclopCreateAttr(void)
{
    if (api_enter(__func__))
        return NULL;
    return descriptor_open(HANDLE_ATTRIBUTES, calloc(1, sizeof(struct attributes)));
}

void aclopDestroyAttr(const aclopAttr *attr)
{
    struct attributes *set = object_close(__func__, "attr", HANDLE_ATTRIBUTES, attr);
    if (set)
        attributes_clear(set);
    free(set);
}

/* One call of a setter. */
struct setting {
    const char *function;
    aclopAttr *attr;
    const char *name;
    foothill_kind kind;
    bool is_list;
    int count;
    const void *values;
};

static aclError enter(const struct setting *s, struct attributes **set)
{
    aclError status = object_enter(s->function, "attr", HANDLE_ATTRIBUTES, s->attr, (void **)set);
    if (status || !s->name)
        return status ? status : fail_null("attrName");
    if (s->count < 0)
        return fail(ACL_ERROR_INVALID_PARAM, "the number of values is %d", s->count);
    return s->count > 0 && !s->values ? fail_null("values") : ACL_SUCCESS;
}

static char *put(const struct setting *s, struct attributes *set, size_t bytes)
{
    return attributes_put(set,
                          &(foothill_attribute){s->name, s->kind, s->is_list, s->count, bytes});
}

static aclError set_numbers(const struct setting *s)
{
    struct attributes *set;
    aclError status = enter(s, &set);
    if (status)
        return status;
    size_t size = s->kind == FOOTHILL_FLOAT ? sizeof(float) : sizeof(int64_t);
    void *data = put(s, set, (size_t)s->count * size);
    if (!data)
        return ACL_ERROR_BAD_ALLOC;
    for (int i = 0; i < s->count; i++) {
        switch (s->kind) {
        case FOOTHILL_FLOAT: ((float *)data)[i] = ((const float *)s->values)[i]; break;
        case FOOTHILL_BOOL: ((int64_t *)data)[i] = ((const uint8_t *)s->values)[i] != 0; break;
        case FOOTHILL_TYPE: ((int64_t *)data)[i] = ((const aclDataType *)s->values)[i]; break;
        default: ((int64_t *)data)[i] = ((const int64_t *)s->values)[i];
        }
    }
    return ACL_SUCCESS;
}

static aclError set_strings(const struct setting *s)
{
    struct attributes *set;
    aclError status = enter(s, &set);
    if (status)
        return status;
    const char *const *strings = (const char *const *)s->values;
    size_t bytes = 0;
    for (int i = 0; i < s->count; i++) {
        if (!strings[i])
            return fail_null("the string");
        bytes += strlen(strings[i]) + 1;
    }
    char *next = put(s, set, bytes);
    for (int i = 0; next && i < s->count; i++)
        next = stpcpy(next, strings[i]) + 1;
    return next ? ACL_SUCCESS : ACL_ERROR_BAD_ALLOC;
}

aclError aclopSetAttrBool(aclopAttr *attr, const char *attrName, uint8_t attrValue)
{
    return set_numbers(
        &(struct setting){__func__, attr, attrName, FOOTHILL_BOOL, false, 1, &attrValue});
}

aclError aclopSetAttrInt(aclopAttr *attr, const char *attrName, int64_t attrValue)
{
    return set_numbers(
        &(struct setting){__func__, attr, attrName, FOOTHILL_INT, false, 1, &attrValue});
}

aclError aclopSetAttrFloat(aclopAttr *attr, const char *attrName, float attrValue)
{
    return set_numbers(
        &(struct setting){__func__, attr, attrName, FOOTHILL_FLOAT, false, 1, &attrValue});
}

aclError aclopSetAttrDataType(aclopAttr *attr, const char *attrName, aclDataType attrValue)
{
    return set_numbers(
        &(struct setting){__func__, attr, attrName, FOOTHILL_TYPE, false, 1, &attrValue});
}

aclError aclopSetAttrString(aclopAttr *attr, const char *attrName, const char *attrValue)
{
    return set_strings(&(struct setting){__func__, attr, attrName, FOOTHILL_STRING, false, 1,
                                         (const void *)&attrValue});
}

aclError aclopSetAttrListBool(aclopAttr *attr, const char *attrName, int numValues,
                              const uint8_t *values)
{
    return set_numbers(
        &(struct setting){__func__, attr, attrName, FOOTHILL_BOOL, true, numValues, values});
}

aclError aclopSetAttrListInt(aclopAttr *attr, const char *attrName, int numValues,
                             const int64_t *values)
{
    return set_numbers(
        &(struct setting){__func__, attr, attrName, FOOTHILL_INT, true, numValues, values});
}

aclError aclopSetAttrListFloat(aclopAttr *attr, const char *attrName, int numValues,
                               const float *values)
{
    return set_numbers(
        &(struct setting){__func__, attr, attrName, FOOTHILL_FLOAT, true, numValues, values});
}

aclError aclopSetAttrListDataType(aclopAttr *attr, const char *attrName, int numValues,
                                  const aclDataType *values)
{
    return set_numbers(
        &(struct setting){__func__, attr, attrName, FOOTHILL_TYPE, true, numValues, values});
}

aclError aclopSetAttrListString(aclopAttr *attr, const char *attrName, int numValues,
                                const char **values)
{
    return set_strings(&(struct setting){__func__, attr, attrName, FOOTHILL_STRING, true, numValues,
                                         (const void *)values});
}

aclError aclopSetAttrListListInt(aclopAttr *attr, const char *attrName, int numLists,
                                 const int *numValues, const int64_t *const values[])
{
    struct setting s = {__func__, attr, attrName, FOOTHILL_INT_LISTS, true, numLists, numValues};
    struct attributes *set;
    aclError status = enter(&s, &set);
    if (status)
        return status;
    size_t total = (size_t)numLists;
    for (int i = 0; i < numLists; i++) {
        if (numValues[i] < 0 || (numValues[i] > 0 && (!values || !values[i])))
            return fail(ACL_ERROR_INVALID_PARAM, "list %d is null, or its length is negative", i);
        total += (size_t)numValues[i];
    }
    int64_t *lengths = (int64_t *)put(&s, set, total * sizeof(int64_t));
    if (!lengths)
        return ACL_ERROR_BAD_ALLOC;
    int64_t *next = lengths + numLists;
    for (int i = 0; i < numLists; i++) {
        lengths[i] = numValues[i];
        for (int j = 0; j < numValues[i]; j++)
            *next++ = values[i][j];
    }
    return ACL_SUCCESS;
}
