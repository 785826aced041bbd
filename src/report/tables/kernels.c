// The table of what a profile saw run. A row is an index of Profile.kernels.
#include "tables.h"

enum {
    TIME,
    SHARE,
    HOST,
    OP,
    NAME,
    KERNEL,
    SOURCES,
    IDS,
    KIND,
    PROVIDER,
    CALLS,
    GFLOPS,
    GBYTES,
    COPIED,
    OUTPUT
};

static const Column columns[] = {
    [TIME] = {"time_us", "TIME", SHOW_TIME, IN_ALL, 8},
    [SHARE] = {"share", "SHARE", SHOW_HEAT, IN_ALL, 14},
    [HOST] = {"host_us", "HOST", SHOW_TIME, IN_ALL | WITH_GPU, 8},
    [OP] = {"op", "KERNEL", SHOW_TEXT, IN_ALL, 12, 1},
    [NAME] = {"name", "NAME", SHOW_TEXT, IN_JSON},
    [KERNEL] = {"label", "NODES", SHOW_TEXT, IN_SIGHT, 20, 5},
    [SOURCES] = {"sources", "SOURCES", SHOW_NODES, IN_JSON},
    [IDS] = {"id", "ID", SHOW_ID, IN_JSON},
    [KIND] = {"kind", "KIND", SHOW_TEXT, IN_JSON},
    [PROVIDER] = {"provider", "PROVIDER", SHOW_TEXT, IN_JSON},
    [CALLS] = {"calls", "CALLS", SHOW_REAL, IN_JSON},
    [GFLOPS] = {"gflops_per_s", "GFLOP/S", SHOW_REAL, IN_ALL, 8, 0, 76},
    [GBYTES] = {"gb_per_s", "GB/S", SHOW_REAL, IN_ALL, 7, 0, 100},
    [COPIED] = {"copied_bytes", "COPIED", SHOW_BYTES, IN_ALL | WITH_GPU, 8, 0, 110},
    [OUTPUT] = {"output", "OUTPUT", SHOW_TEXT, IN_JSON},
};

static uint32_t row_count(Document *document)
{
    return document->profile ? document->profile->kernels.count : 0;
}

static const char *label_of(const Model *model, const Kernel *kernel, Arena *arena)
{
    if (!kernel->sources.count)
        return arena_printf(arena, "(%s)",
                            kernel->kind == KERNEL_UNATTRIBUTED && *kernel->op ? "unattributed"
                                                                               : kernel->name);
    const char *lead = node_label(model, kernel->sources.items[0], arena);
    if (kernel->kind == KERNEL_OVERHEAD)
        return arena_printf(arena, "(added for) %s", lead);
    return kernel->sources.count > 1
               ? arena_printf(arena, "%s +%u fused", lead, kernel->sources.count - 1)
               : lead;
}

static void fill(Document *document, uint32_t row, uint32_t column, Field *field, Arena *arena)
{
    static const char *const kinds[] = {"work", "overhead", "transfer", "unattributed"};
    const Kernel *kernel = &document->profile->kernels.items[row];
    switch (column) {
    case TIME: field->number = kernel->time_us; break;
    case SHARE: field->number = kernel->time_us / document->profile->total_us; break;
    case HOST: field->number = kernel->host_us; break;
    case OP: field->text = str_of(kernel->op); break;
    case NAME: field->text = str_of(kernel->name); break;
    case KERNEL: field->text = str_of(label_of(document->model, kernel, arena)); break;
    case SOURCES: field->ids = kernel->sources; break;
    case IDS:
        field->number = kernel->sources.count ? kernel->sources.items[0] : field->number;
        break;
    case KIND: field->text = str_of(kinds[kernel->kind]); break;
    case PROVIDER: field->text = str_of(kernel->provider); break;
    case CALLS: field->number = kernel->calls; break;
    case GFLOPS:
        field->number = kernel->flops > 0 && kernel->time_us > 0
                            ? kernel->flops / kernel->time_us / 1e3
                            : field->number;
        break;
    case GBYTES:
        field->number = kernel->moved_bytes > 0 && kernel->time_us > 0
                            ? kernel->moved_bytes / kernel->time_us / 1e3
                            : field->number;
        break;
    case COPIED:
        field->number = kernel->copied_bytes > 0 ? kernel->copied_bytes : field->number;
        break;
    default: field->text = str_of(kernel->output);
    }
}

static IdList nodes_of(Document *document, uint32_t row, UNUSED Arena *arena)
{
    return document->profile->kernels.items[row].sources;
}

static bool matches(Document *document, const Query *query, uint32_t row)
{
    const Kernel *kernel = &document->profile->kernels.items[row];
    for (uint32_t i = 0; i < GREATER(kernel->sources.count, 1); i++)
        if (query_matches(query,
                          (Subject){i < kernel->sources.count ? kernel->sources.items[i] : NO_ID,
                                    NO_ID, str_of(kernel->op), kernel->time_us}))
            return true;
    return false;
}

static void describe(Document *document, uint32_t row, Lines *lines)
{
    const Kernel *kernel = &document->profile->kernels.items[row];
    Arena *arena = &lines->arena;
    lines_add(lines, 0, NO_ID, "%s on %s", arena_safe(arena, str_of(kernel->op)),
              arena_safe(arena, str_of(kernel->provider)))
        ->tone = TONE_HEADING;
    lines_add(lines, 0, NO_ID, "%s a run, in %.4g call%s%s%s", human_time(kernel->time_us).text,
              kernel->calls, kernel->calls == 1 ? "" : "s", *kernel->output ? ", giving " : "",
              arena_safe(arena, str_of(kernel->output)));
    if (document->profile->has_gpu_times)
        lines_add(lines, 0, NO_ID, "%s on the host", human_time(kernel->host_us).text);
    for (const Launch *launch = kernel->launches;
         launch && launch < kernel->launches + kernel->launch_count; launch++) {
        lines_add(lines, 1, NO_ID, "%s x%.3g %s", human_time(launch->time_us).text,
                  launch->launches, arena_safe(arena, str_of(launch->name)));
        if (launch->bytes > 0)
            lines_add(lines, 2, NO_ID, "%s, stream %d", human_bytes(launch->bytes).text,
                      launch->stream)
                ->tone = TONE_FAINT;
        else
            lines_add(lines, 2, NO_ID, "grid %dx%dx%d, block %dx%dx%d, %d registers, stream %d",
                      launch->grid[0], launch->grid[1], launch->grid[2], launch->block[0],
                      launch->block[1], launch->block[2], launch->registers, launch->stream)
                ->tone = TONE_FAINT;
    }
    describe_readers(document, kernel->sources,
                     kernel->kind == KERNEL_OVERHEAD ? "The runtime added it for" : "It stands for",
                     lines);
}

const Table kernels_table = {"nodes", TABLE_COLUMNS(columns), row_count, fill, nodes_of, matches,
                             describe};
