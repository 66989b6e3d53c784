#include <aclnnop/aclnn_gelu.h>
#include <foothill/host.h>
#include <stdio.h>

int main(void)
{
    float values[] = {1, -1};
    int64_t shape[] = {2};
    uint64_t size;
    aclOpExecutor *executor;

    foothill_host_begin(NULL);
    aclTensor *x = aclCreateTensor(shape, 1, ACL_FLOAT, NULL, 0, ACL_FORMAT_ND, shape, 1, values);
    int failed = aclnnGeluGetWorkspaceSize(x, x, &size, &executor) ||
                 aclnnGelu(NULL, size, executor, NULL); /* GELU needs no workspace */
    aclDestroyTensor(x);
    foothill_host_end();

    printf("%.4f %.4f\n", values[0], values[1]);
    return failed;
}
