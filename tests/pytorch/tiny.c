/* A Python module that calls an operator, and compiles in a moment: FACTOR · GELU(x). */
#include <Python.h>

#include "aclnnop/aclnn_gelu.h"
#include "foothill/host.h"

#ifndef FACTOR
#define FACTOR 1
#endif

static PyObject *gelu(PyObject *module, PyObject *argument)
{
    (void)module;
    float value = (float)PyFloat_AsDouble(argument);
    uint64_t size;
    aclOpExecutor *executor;
    foothill_host_begin(&(foothill_team){.size = 1});
    aclTensor *x = aclCreateTensor(NULL, 0, ACL_FLOAT, NULL, 0, ACL_FORMAT_ND, NULL, 0, &value);
    bool failed = aclnnGeluGetWorkspaceSize(x, x, &size, &executor) != ACLNN_SUCCESS ||
                  aclnnGelu(NULL, 0, executor, NULL) != ACLNN_SUCCESS;
    aclDestroyTensor(x);
    foothill_host_end();
    if (failed)
        return PyErr_Format(PyExc_RuntimeError, "%s", aclGetRecentErrMsg());
    return PyFloat_FromDouble(FACTOR * value);
}

PyMODINIT_FUNC PyInit_tiny(void)
{
    static PyMethodDef methods[] = {{"gelu", gelu, METH_O, NULL}, {0}};
    static PyModuleDef module = {PyModuleDef_HEAD_INIT, "tiny", NULL, -1, methods};
    return PyModule_Create(&module);
}
