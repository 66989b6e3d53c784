/* A program for foothill faults. Its argument says how it answers a failure. */
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "acl/acl.h"

static const char *manner;

static bool is(const char *name) { return strcmp(manner, name) == 0; }

/* Only the first of these calls has a way to report a failure. */
static int describe(void)
{
    aclTensorDesc *desc = aclCreateTensorDesc(ACL_FLOAT, 0, NULL, ACL_FORMAT_ND);
    if (!desc)
        return 1;
    aclSetTensorDescName(desc, "x");
    aclGetTensorDescSize(desc);
    aclDestroyTensorDesc(desc);
    return 0;
}

static int work(void)
{
    if (is("describes"))
        return describe();
    for (int i = 0; i < 3; i++) {
        void *block;
        if (aclrtMalloc(&block, 100, ACL_MEM_MALLOC_HUGE_FIRST) != ACL_SUCCESS) {
            if (is("crashes"))
                abort();
            while (is("hangs"))
                pause();
            return is("ignores") || (is("ignores-later") && i == 2) ? 0 : 1;
        }
        if (!is("leaks") && aclrtFree(block) != ACL_SUCCESS)
            return 1;
    }
    return 0;
}

static int work_on_device(void)
{
    aclrtStream stream;
    if (aclrtCreateStream(&stream) != ACL_SUCCESS) {
        if (is("returns-at-once"))
            exit(1);
        return 1;
    }
    int status = work();
    return aclrtDestroyStream(stream) != ACL_SUCCESS ? 1 : status;
}

int main(int argc, char **argv)
{
    manner = argc > 1 ? argv[1] : "";
    if (aclInit(NULL) != ACL_SUCCESS)
        return 1;
    int status = 1;
    if (aclrtSetDevice(0) == ACL_SUCCESS) {
        status = work_on_device();
        status |= aclrtResetDevice(0) != ACL_SUCCESS;
    } else if (is("returns-at-once")) {
        return 1;
    }
    status |= aclFinalize() != ACL_SUCCESS && !is("ignores-finalize");
    return is("fails") ? 5 : status;
}
