/* Makes calls into the library for a test that runs outside this process, which is emulated.
 *
 * Requests come on standard input and replies go to standard output; tests/harness/remote.py is the
 * other end. Usage: server LIBRARY */
#include <dlfcn.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { INTEGERS = 56, REALS = 8 };

/* Followed by the contents of each buffer. The reply is the result, and then those again. */
struct request {
    char function[64];
    uint64_t integers[INTEGERS];
    uint64_t buffer_sizes[INTEGERS]; /* where not 0, the argument is a pointer to so many bytes */
    double reals[REALS];             /* a float is in the low half */
    uint64_t returns_string;         /* then the result is its length, and its text comes last */
};

/* AArch64 and x86-64 pass integers and reals in separate registers, and give every further integer
 * 8 bytes of stack. So one prototype can call any function of the interface. */
#define EIGHT(type) type, type, type, type, type, type, type, type
#define EIGHT_OF(a) (a)[0], (a)[1], (a)[2], (a)[3], (a)[4], (a)[5], (a)[6], (a)[7]
#define ALL(type) \
    EIGHT(type), EIGHT(type), EIGHT(type), EIGHT(type), EIGHT(type), EIGHT(type), EIGHT(type)
#define ALL_OF(a)                                                                               \
    EIGHT_OF(a), EIGHT_OF((a) + 8), EIGHT_OF((a) + 16), EIGHT_OF((a) + 24), EIGHT_OF((a) + 32), \
        EIGHT_OF((a) + 40), EIGHT_OF((a) + 48)
typedef uint64_t any_function(EIGHT(double), ALL(uint64_t));

static void require(bool condition, const char *what)
{
    if (condition)
        return;
    fprintf(stderr, "server: %s\n", what);
    exit(EXIT_FAILURE);
}

static void serve(void *library, struct request *request)
{
    uint64_t *integers = request->integers;
    const uint64_t *sizes = request->buffer_sizes;
    void *buffers[INTEGERS] = {0};
    for (int i = 0; i < INTEGERS; i++) {
        if (sizes[i] == 0)
            continue;
        buffers[i] = malloc(sizes[i]);
        require(buffers[i] && fread(buffers[i], sizes[i], 1, stdin) == 1, "cannot read a buffer");
        integers[i] = (uintptr_t)buffers[i];
    }

    any_function *function = (any_function *)dlsym(library, request->function);
    require(function, "the library has no such function");
    uint64_t result = function(EIGHT_OF(request->reals), ALL_OF(integers));
    const char *text = request->returns_string ? (const char *)(uintptr_t)result : "";
    if (request->returns_string)
        result = strlen(text);

    fwrite(&result, sizeof result, 1, stdout);
    for (int i = 0; i < INTEGERS; i++) {
        if (buffers[i])
            fwrite(buffers[i], sizes[i], 1, stdout);
        free(buffers[i]);
    }
    fputs(text, stdout);
    fflush(stdout);
}

int main(int count, char **arguments)
{
    require(count == 2, "give the library's path");
    void *library = dlopen(arguments[1], RTLD_NOW);
    if (!library)
        require(false, dlerror());
    struct request request;
    while (fread(&request, sizeof request, 1, stdin) == 1)
        serve(library, &request);
    return EXIT_SUCCESS;
}
