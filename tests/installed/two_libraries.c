/* two_libraries A B: succeeds if what is done through library A can be seen through library B. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include "acl/acl.h"
#include "aclnn/acl_meta.h"

static void *find(void *library, const char *name)
{
    void *symbol = library ? dlsym(library, name) : NULL;
    if (!symbol) {
        fprintf(stderr, "%s: %s\n", name, dlerror());
        exit(EXIT_FAILURE);
    }
    return symbol;
}

#define FROM(library, function) ((__typeof__(function) *)find(library, #function))

int main(int argc, char **argv)
{
    if (argc != 3)
        return EXIT_FAILURE;
    const int64_t count = 5;
    void *first = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
    if (FROM(first, aclInit)(NULL) || FROM(first, aclrtSetDevice)(1))
        return EXIT_FAILURE;
    aclTensor *tensor =
        FROM(first, aclCreateTensor)(&count, 1, ACL_INT8, NULL, 0, ACL_FORMAT_ND, &count, 1, NULL);

    void *second = dlopen(argv[2], RTLD_LAZY | RTLD_LOCAL);
    int32_t device = -1;
    aclDataType type = ACL_DT_UNDEFINED;
    return FROM(second, aclInit)(NULL) != ACL_ERROR_REPEAT_INITIALIZE ||
           FROM(second, aclrtGetDevice)(&device) || device != 1 ||
           FROM(second, aclGetDataType)(tensor, &type) || type != ACL_INT8 ||
           FROM(second, aclDestroyTensor)(tensor);
}
