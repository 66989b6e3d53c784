#include "cli/stack.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <limits.h>
#include <search.h>
#include <string.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/json.h"

enum { MAX_INLINED = 16, MAX_NAME = 100 };

static int compare(const void *left, const void *right)
{
    const struct stack *a = left;
    const struct stack *b = right;
    return (a->fingerprint > b->fingerprint) - (a->fingerprint < b->fingerprint);
}

static void add_frame(struct stack *stack, struct stack_frame frame)
{
    stack->frames = with_room(stack->frames, stack->count, sizeof frame);
    stack->frames[stack->count++] = frame;
}

struct stack *take_stack(struct record *record)
{
    static void *known;
    const char *call = take_text(record);
    struct stack key = {.fingerprint = (uint64_t)take_number(record)};
    struct stack **node = checked(tsearch(&key, &known, compare));
    bool is_new = *node == &key;
    if (is_new) {
        *node = checked(malloc(sizeof key));
        **node = (struct stack){checked(strdup(call)), key.fingerprint};
    }
    for (int64_t depth = take_number(record); depth > 0; depth--) {
        const char *module = take_text(record);
        uint64_t offset = (uint64_t)take_number(record);
        if (is_new)
            add_frame(*node, (struct stack_frame){checked(strdup(module)), offset});
    }
    return *node;
}

static __typeof__(foothill_find_places) *load_reader(void)
{
    static __typeof__(foothill_find_places) *reader;
    static bool tried;
    if (tried)
        return reader;
    tried = true;
    char path[PATH_MAX + 32];
    snprintf(path, sizeof path, "%s/lib64/foothill/symbols.so", installation_root());
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    reader = library ? dlsym(library, "foothill_find_places") : NULL;
    if (!reader)
        fprintf(stderr,
                "foothill: stacks will have no names without elfutils' libdw (Debian's libdw1, and "
                "libdw-dev when Foothill is built): %s\n",
                dlerror());
    return reader;
}

static const char *from_working_directory(const char *file)
{
    static char directory[PATH_MAX];
    if (!file || (!directory[0] && !getcwd(directory, sizeof directory)))
        return file;
    size_t length = strlen(directory);
    return strncmp(file, directory, length) == 0 && file[length] == '/' ? file + length + 1 : file;
}

static bool is_named(struct place place, const char *name)
{
    return place.function && strcmp(place.function, name) == 0;
}

void resolve_stack(struct stack *stack)
{
    __typeof__(foothill_find_places) *find_places = load_reader();
    if (stack->resolved || !find_places)
        return;
    struct stack raw = *stack;
    *stack = (struct stack){raw.call, raw.fingerprint, .resolved = true};
    bool reached_main = false;
    for (size_t i = 0; i < raw.count && !reached_main; i++) {
        struct stack_frame frame = raw.frames[i];
        struct place places[MAX_INLINED];
        int count = find_places(frame.module, frame.offset, places, MAX_INLINED);
        for (int j = 0; j < count; j++) {
            frame.place = places[j];
            frame.place.file = from_working_directory(frame.place.file);
            /* The pool header's own frames say nothing. */
            if (!is_named(frame.place, "foothill_pool_notify") && !is_named(frame.place, raw.call))
                add_frame(stack, frame);
            reached_main |= is_named(frame.place, "main");
        }
    }
    free(raw.frames);
}

void print_stack(FILE *to, int indent, const char *label, const struct stack *stack)
{
    fprintf(to, "%*s%s%s%s:\n", indent, "", label, stack->call[0] ? " " : "", stack->call);
    for (size_t i = 0; i < stack->count; i++) {
        const struct stack_frame *frame = &stack->frames[i];
        const char *function = frame->place.function ? frame->place.function : "?";
        fprintf(to, "%*s%.*s%s ", indent + 2, "", MAX_NAME, function,
                strlen(function) > MAX_NAME ? "..." : "");
        if (frame->place.file)
            fprintf(to, "(%s:%d)\n", frame->place.file, frame->place.line);
        else
            fprintf(to, "(%s+0x%" PRIx64 ")\n", basename(frame->module), frame->offset);
    }
}

json_t *stack_json(const char *label, const struct stack *stack)
{
    json_t *frames = json_array();
    for (size_t i = 0; i < stack->count; i++) {
        const struct stack_frame *it = &stack->frames[i];
        json_array_append_new(
            frames, json_pack("{so so so so sI}", "function", json_text(it->place.function), "file",
                              json_text(it->place.file), "line",
                              it->place.file ? json_integer(it->place.line) : json_null(), "module",
                              json_text(it->module), "offset", (json_int_t)it->offset));
    }
    return json_pack("{so so so}", "role", json_text(label), "call",
                     json_text(stack->call[0] ? stack->call : NULL), "frames", frames);
}
