#include "trace.h"
#include <jansson.h>
#include <math.h>
#include <stdlib.h>

typedef struct {
    Trace *trace;
    Profile *profile;
} Reader;

static const char *string_in(json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

// Sizes come as strings.
static double size_in(json_t *object, const char *key)
{
    json_t *size = json_object_get(object, key);
    return json_is_string(size) ? strtod(json_string_value(size), NULL) : json_number_value(size);
}

// From [{"float": [2, 3]}] to f32[2,3].
static const char *first_shape(json_t *shapes, Arena *arena)
{
    void *entry = json_object_iter(json_array_get(shapes, 0));
    Elem elem = entry ? elem_from_name(str_of(json_object_iter_key(entry))) : ELEM_UNKNOWN;
    if (!elem)
        return "";
    Text text = {0};
    json_t *size;
    size_t axis;
    text_printf(&text, "%s[", elem_info(elem)->short_name);
    json_array_foreach (json_object_iter_value(entry), axis, size)
        text_printf(&text, axis ? ",%lld" : "%lld", json_integer_value(size));
    text_add(&text, "]");
    return text_finish(&text, arena);
}

static uint32_t kernel_for(Reader *reader, Str name, json_t *details)
{
    Arena *arena = &reader->profile->arena;
    uint32_t id = intern_copy(&reader->trace->names, name, arena);
    if (id < reader->profile->kernels.count)
        return id;
    Str provider = str_of(string_in(details, "provider"));
    VEC_PUSH(reader->profile->kernels,
             (Kernel){reader->trace->names.keys.items[id].data,
                      arena_string(arena, str_of(string_in(details, "op_name"))),
                      arena_string(arena, provider),
                      .moved_bytes =
                          size_in(details, "activation_size") + size_in(details, "output_size"),
                      .output = first_shape(json_object_get(details, "output_type_shape"), arena),
                      .output_node = NO_ID, .module = "", .source_op = ""});
    return id;
}

static void add_event(Reader *reader, json_t *event, Str name)
{
    static const char suffix[] = "_kernel_time";
    bool is_kernel = str_ends(name, suffix) && !strcmp(string_in(event, "cat"), "Node");
    double start_us = size_in(event, "ts"), duration_us = size_in(event, "dur");
    if ((!is_kernel && !str_is(name, "model_run")) || !isfinite(start_us + duration_us) ||
        duration_us < 0)
        return;
    uint32_t kernel = is_kernel
                          ? kernel_for(reader, str_slice(name, 0, name.length - strlen(suffix)),
                                       json_object_get(event, "args"))
                          : NO_ID;
    VEC_PUSH(reader->trace->events,
             (Event){kernel, (uint32_t)json_integer_value(json_object_get(event, "tid")),
                     reader->trace->events.count, NO_ID, false, start_us, duration_us});
}

// The runtime writes an event to a line, and does not escape names, so the name is taken out first.
static void read_line(Reader *reader, Str line, Text *scratch)
{
    static const char before[] = "\"name\" :\"", after[] = "\",\"args\"";
    line = str_trim(line);
    line.length -= str_ends(line, ",");
    const char *end = line.data + line.length,
               *start = str_starts(line, "{")
                            ? memmem(line.data, line.length, before, strlen(before))
                            : NULL,
               *stop = NULL;
    for (const char *at = start ? start + strlen(before) : NULL;
         at && (at = memmem(at, (size_t)(end - at), after, strlen(after))); at++)
        stop = at;
    if (!stop)
        return;
    Str name = {start + strlen(before), (size_t)(stop - start) - strlen(before)};
    text_clear(scratch);
    text_add_str(scratch, (Str){line.data, (size_t)(name.data - line.data)});
    // The details are most of a line, and are needed only the first time that a kernel appears.
    bool is_new =
        intern_find(
            &reader->trace->names,
            str_slice(name, 0, name.length - LESSER(name.length, strlen("_kernel_time")))) == NO_ID;
    text_add_str(scratch, is_new ? (Str){stop, (size_t)(end - stop)} : STR("\"}"));
    json_t *event = json_loadb(scratch->data, scratch->length, 0, NULL);
    if (event)
        add_event(reader, event, name);
    json_decref(event);
}

// A trace that another tool saved again is proper JSON, in any layout.
static bool read_document(Reader *reader, Str text, json_error_t *why)
{
    json_t *document = json_loadb(text.data, text.length, 0, why), *event;
    json_t *events = json_is_object(document) ? json_object_get(document, "traceEvents") : document;
    size_t index;
    json_array_foreach (events, index, event)
        add_event(reader, event, str_of(string_in(event, "name")));
    json_decref(document);
    return document != NULL;
}

// Of two that start together, the one that was written later ended later, and holds the other.
static int compare_events(const void *a, const void *b)
{
    const Event *first = a, *second = b;
    if (first->thread != second->thread)
        return first->thread < second->thread ? -1 : 1;
    if (first->start_us != second->start_us)
        return first->start_us < second->start_us ? -1 : 1;
    if (first->duration_us != second->duration_us)
        return first->duration_us > second->duration_us ? -1 : 1;
    return (first->order < second->order) - (first->order > second->order);
}

void trace_nest(Trace *trace, const Profile *profile)
{
    Event *events = trace->events.items;
    if (events)
        qsort(events, trace->events.count, sizeof *events, compare_events);
    uint32_t open = NO_ID;
    for (uint32_t i = 0; i < trace->events.count; i++) {
        // Times are cut to whole microseconds, so a child may seem to end one after its parent.
        while (open != NO_ID && (events[open].thread != events[i].thread ||
                                 events[i].start_us + events[i].duration_us >
                                     events[open].start_us + events[open].duration_us + 1))
            open = events[open].parent;
        events[i].parent = open;
        if (events[i].kernel == NO_ID ||
            word_in(str_of(profile->kernels.items[events[i].kernel].op),
                    "If Loop Scan SequenceMap BeamSearch GreedySearch Sampling WhisperBeamSearch"))
            open = i;
    }
}

static int compare_times(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

Latency latency_of(double *times_us, uint32_t count)
{
    if (!count)
        return (Latency){0};
    qsort(times_us, count, sizeof *times_us, compare_times);
    double mean = 0, squares = 0;
    for (uint32_t i = 0; i < count; i++)
        mean += times_us[i] / count;
    for (uint32_t i = 0; i < count; i++)
        squares += (times_us[i] - mean) * (times_us[i] - mean) / count;
    return (Latency){(times_us[count / 2] + times_us[(count - 1) / 2]) / 2,
                     times_us[(uint32_t)ceil(count * 0.95) - 1],
                     times_us[0],
                     times_us[count - 1],
                     sqrt(squares),
                     count};
}

// Left out: the warm-up; what the event cap cut off, which has no whole run around it; and runs
// that took over twice the median, in which the system had other things to do.
static void count_runs(Trace *trace, uint32_t warmup)
{
    Event *events = trace->events.items;
    VEC(double) times = {0};
    double end_us = 0;
    for (uint32_t i = 0; i < trace->events.count; i++) {
        if (events[i].kernel == NO_ID) {
            VEC_PUSH(times, events[i].start_us);
            end_us = fmax(end_us, events[i].start_us + events[i].duration_us);
        }
    }
    latency_of(times.items, times.count);
    double start_us = times.count ? times.items[LESSER(warmup, times.count - 1)] : INFINITY;
    times.count = 0;
    for (uint32_t i = 0; i < trace->events.count; i++)
        if (events[i].kernel == NO_ID && events[i].start_us >= start_us)
            VEC_PUSH(times, events[i].duration_us);
    double longest_us = 2 * latency_of(times.items, times.count).median;
    for (uint32_t i = 0; i < trace->events.count; i++) {
        Event *event = &events[i];
        event->is_counted =
            event->start_us >= start_us && event->start_us <= end_us &&
            (event->kernel == NO_ID ? event->duration_us <= longest_us
                                    : event->parent == NO_ID || events[event->parent].is_counted);
        if (event->is_counted && event->kernel == NO_ID)
            VEC_PUSH(trace->runs_us, event->duration_us);
    }
    free(times.items);
}

static void add_up(const Trace *trace, Profile *profile)
{
    double share = 1.0 / trace->runs_us.count;
    for (uint32_t i = 0; i < trace->events.count; i++) {
        const Event *event = &trace->events.items[i];
        if (!event->is_counted || event->kernel == NO_ID)
            continue;
        profile->kernels.items[event->kernel].host_us += event->duration_us * share;
        profile->kernels.items[event->kernel].calls++;
        if (event->parent != NO_ID && trace->events.items[event->parent].kernel != NO_ID)
            profile->kernels.items[trace->events.items[event->parent].kernel].host_us -=
                event->duration_us * share;
    }
    for (uint32_t i = 0; i < profile->kernels.count; i++) {
        Kernel *kernel = &profile->kernels.items[i];
        kernel->time_us = kernel->host_us = fmax(kernel->host_us, 0);
        kernel->calls /= trace->runs_us.count; // Summed shares would miss a whole number.
        kernel->moved_bytes *= kernel->calls;
    }
}

bool trace_read(Trace *trace, Str text, uint32_t warmup, Profile *profile, Error *error)
{
    Reader reader = {trace, profile};
    Text scratch = {0};
    *trace = (Trace){0};
    for (Str rest = text; rest.length;)
        read_line(&reader, str_split(&rest, '\n'), &scratch);
    free(scratch.data);
    json_error_t why;
    if (!trace->events.count && !read_document(&reader, text, &why))
        return error_set(error, "it is not JSON, as a profile or a trace is: %s, on line %d",
                         why.text, why.line);
    trace_nest(trace, profile);
    count_runs(trace, warmup);
    if (!trace->runs_us.count)
        return error_set(
            error,
            trace->events.count
                ? "the trace holds no whole run; one run may pass the runtime's cap of a million "
                  "events"
                : "it is neither a profile that onnxtop saved nor a trace of ONNX Runtime's");
    add_up(trace, profile);
    profile->traced_runs = trace->runs_us.count;
    profile->traced_us = latency_of(trace->runs_us.items, trace->runs_us.count).median;
    return true;
}

void trace_free(Trace *trace)
{
    free(trace->events.items);
    free(trace->runs_us.items);
    interner_free(&trace->names);
}
