#include "cli/environment.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "cli/cli.h"

typedef void variable_user(const char *name, const char *value);

static const struct path_variable {
    const char *name;
    const char *directory;
    /* For a search path, what it means to have none. Null for a single directory. */
    const char *unset_search_path;
} path_variables[] = {
    {"ASCEND_HOME_PATH", ""},
    {"ASCEND_TOOLKIT_HOME", ""},
    {"ASCEND_OPP_PATH", "/opp"},
    {"LD_LIBRARY_PATH", "/lib64", ""},
    {"PKG_CONFIG_PATH", "/share/pkgconfig", ""},
    {"PATH", "/bin", "/bin:/usr/bin"},
};

void set_variable(const char *name, const char *value)
{
    if (!value || setenv(name, value, 1) != 0)
        die(EXIT_FAILURE, "cannot set %s: %s", name, strerror(errno));
}

/* A directory of the installation, followed by a search path's other entries. The caller frees it.
 */
static char *path_with(const char *root, const char *directory, const char *search_path)
{
    size_t own_length = strlen(root) + strlen(directory);
    char *path = checked(malloc(own_length + strlen(search_path) + 2));
    char *end = stpcpy(stpcpy(path, root), directory);
    char *entries = checked(strdup(search_path));
    for (char *rest = entries, *entry; (entry = strsep(&rest, ":"));)
        if (strlen(entry) != own_length || memcmp(entry, path, own_length) != 0)
            end = stpcpy(stpcpy(end, ":"), entry);
    free(entries);
    /* A colon with nothing after it would add the working directory. */
    if (strcmp(path + own_length, ":") == 0)
        path[own_length] = 0;
    return path;
}

static void for_each_variable(variable_user *use)
{
    const char *root = installation_root();
    if (strpbrk(root, ":;"))
        die(EXIT_FAILURE, "%s has a colon or semicolon, so it cannot be on a search path", root);
    for (size_t i = 0; i < COUNT_OF(path_variables); i++) {
        const struct path_variable *it = &path_variables[i];
        const char *present = getenv(it->name);
        const char *others = "";
        if (it->unset_search_path)
            others = present ? present : it->unset_search_path;
        char *value = path_with(root, it->directory, others);
        use(it->name, value);
        free(value);
    }
    /* torch_npu's own queue polls on the cores that compute, and our streams queue work anyway. */
    const char *task_queue = getenv("TASK_QUEUE_ENABLE");
    use("TASK_QUEUE_ENABLE", task_queue && task_queue[0] ? task_queue : "0");
}

void enter_installation(void) { for_each_variable(set_variable); }

static void print_export(const char *name, const char *value)
{
    printf("export %s='", name);
    for (const char *it = value; *it; it++)
        if (*it == '\'')
            fputs("'\\''", stdout);
        else
            putchar(*it);
    puts("'");
}

int command_env(int argc, char **argv)
{
    if (argc == 2 && asks_for_help(argv[1])) {
        puts("Usage: foothill env\n"
             "Prints the commands that point a POSIX shell at this installation. To run them:\n\n"
             "  eval \"$(foothill env)\"");
        return finish_output();
    }
    if (argc > 1)
        die(EXIT_USAGE, "env takes no argument, but was given %s", argv[1]);

    for_each_variable(print_export);
    return finish_output();
}
