/* npu-smi info. Build scripts take the chip's name from line 7, field 3, so both must stay put. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/settings.h"
#include "cli/cli.h"

static const char usage[] = "Usage: npu-smi info\n"
                            "Lists the devices that FOOTHILL_SOC, FOOTHILL_DEVICES and "
                            "FOOTHILL_MEMORY describe.";
static const char rule[] =
    "+------------------+--------+------------+--------------+--------------+";

static void print_title(const char *title) { printf("| %-*s |\n", (int)strlen(rule) - 4, title); }

static void print_devices(void)
{
    puts(rule);
    print_title("npu-smi " DRIVER_VERSION);
    print_title("Foothill " FOOTHILL_VERSION ": these devices run on the host's CPUs");
    puts(rule);
    puts("| NPU  Name        | Health | Cube cores | Vector cores | Memory (MiB) |");
    puts(rule);
    for (int id = 0; id < settings.device_count; id++)
        printf("| %-4d %-11s | OK     | %10d | %12d | %12zu |\n", id,
               settings.soc_name + strlen("Ascend"), settings.chip->cube_cores,
               settings.chip->vector_cores, settings.device_memory / MIB);
    puts(rule);
}

int main(int argc, char **argv)
{
    if (argc > 1 && asks_for_help(argv[argc - 1])) {
        puts(usage);
        return finish_output();
    }
    if (argc != 2 || strcmp(argv[1], "info") != 0)
        die(EXIT_USAGE, "only \"npu-smi info\", with no options, is implemented");

    /* That variable hides devices from programs, not from the machine's inventory. */
    unsetenv("ASCEND_RT_VISIBLE_DEVICES");
    load_settings();
    print_devices();
    return finish_output();
}
