// The saved profile, which is also how the worker reports. docs/profiling.md has the format.
#include "onnxtop/report.h"
#include "trace.h"
#include <float.h>
#include <math.h>
#include <stdlib.h>

enum { FORMAT_VERSION = 1 };
static const char format_name[] = "onnxtop-profile";

typedef enum { AS_TEXT, AS_REAL, AS_COUNT, AS_FLAG } Stored;
typedef struct {
    const char *key;
    Stored as;
    size_t offset;
} Member;

// clang-format off
#define MEMBER(Type, field, as) {#field, as, offsetof(Type, field)}
// clang-format on

static const Member profile_members[] = {
    MEMBER(Profile, device, AS_TEXT),          MEMBER(Profile, device_reason, AS_TEXT),
    MEMBER(Profile, runtime, AS_TEXT),         MEMBER(Profile, runtime_path, AS_TEXT),
    MEMBER(Profile, sizes, AS_TEXT),           MEMBER(Profile, inputs, AS_TEXT),
    MEMBER(Profile, traced_us, AS_REAL),       MEMBER(Profile, traced_runs, AS_COUNT),
    MEMBER(Profile, setup_us, AS_REAL),        MEMBER(Profile, peak_bytes, AS_REAL),
    MEMBER(Profile, has_gpu_times, AS_FLAG),   MEMBER(Profile, gpu_busy_us, AS_REAL),
    MEMBER(Profile, transfer_us, AS_REAL),     MEMBER(Profile, device_bytes, AS_REAL),
    MEMBER(Profile, dropped_records, AS_REAL), {0}};
static const Member latency_members[] = {MEMBER(Latency, median, AS_REAL),
                                         MEMBER(Latency, p95, AS_REAL),
                                         MEMBER(Latency, least, AS_REAL),
                                         MEMBER(Latency, most, AS_REAL),
                                         MEMBER(Latency, deviation, AS_REAL),
                                         MEMBER(Latency, runs, AS_COUNT),
                                         {0}};
static const Member kernel_members[] = {MEMBER(Kernel, name, AS_TEXT),
                                        MEMBER(Kernel, op, AS_TEXT),
                                        MEMBER(Kernel, provider, AS_TEXT),
                                        MEMBER(Kernel, kind, AS_COUNT),
                                        MEMBER(Kernel, time_us, AS_REAL),
                                        MEMBER(Kernel, host_us, AS_REAL),
                                        MEMBER(Kernel, calls, AS_REAL),
                                        MEMBER(Kernel, copied_bytes, AS_REAL),
                                        MEMBER(Kernel, flops, AS_REAL),
                                        MEMBER(Kernel, moved_bytes, AS_REAL),
                                        MEMBER(Kernel, output, AS_TEXT),
                                        MEMBER(Kernel, output_node, AS_COUNT),
                                        MEMBER(Kernel, module, AS_TEXT),
                                        MEMBER(Kernel, source_op, AS_TEXT),
                                        {0}};
static const Member launch_members[] = {MEMBER(Launch, name, AS_TEXT),
                                        MEMBER(Launch, time_us, AS_REAL),
                                        MEMBER(Launch, launches, AS_REAL),
                                        MEMBER(Launch, bytes, AS_REAL),
                                        {"grid_x", AS_COUNT, offsetof(Launch, grid[0])},
                                        {"grid_y", AS_COUNT, offsetof(Launch, grid[1])},
                                        {"grid_z", AS_COUNT, offsetof(Launch, grid[2])},
                                        {"block_x", AS_COUNT, offsetof(Launch, block[0])},
                                        {"block_y", AS_COUNT, offsetof(Launch, block[1])},
                                        {"block_z", AS_COUNT, offsetof(Launch, block[2])},
                                        MEMBER(Launch, registers, AS_COUNT),
                                        MEMBER(Launch, stream, AS_COUNT),
                                        {0}};
static const Member finding_members[] = {
    MEMBER(Finding, severity, AS_COUNT), MEMBER(Finding, code, AS_TEXT),
    MEMBER(Finding, message, AS_TEXT),   MEMBER(Finding, node, AS_COUNT),
    MEMBER(Finding, value, AS_COUNT),    MEMBER(Finding, origin, AS_COUNT),
    MEMBER(Finding, count, AS_COUNT),    {0}};

static json_t *pack(const void *record, const Member *members)
{
    json_t *object = json_object();
    for (const Member *member = members; member->key; member++) {
        const void *field = (const char *)record + member->offset;
        json_object_set_new(
            object, member->key,
            member->as == AS_TEXT   ? json_of_str(str_of(*(const char *const *)field))
            : member->as == AS_REAL ? json_of_number(fmin(fmax(*(const double *)field, 0), DBL_MAX))
            : member->as == AS_FLAG ? json_boolean(*(const bool *)field)
            : *(const uint32_t *)field == NO_ID ? json_null()
                                                : json_integer(*(const uint32_t *)field));
    }
    return object;
}

typedef struct {
    Profile *profile;
    const char *bad_key; // Of a figure that is not a number, which must not pass for 0.
} Unpacker;

static void unpack(Unpacker *unpacker, json_t *object, void *record, const Member *members)
{
    Arena *arena = &unpacker->profile->arena;
    for (const Member *member = members; member->key; member++) {
        void *field = (char *)record + member->offset;
        json_t *value = json_object_get(object, member->key);
        if (member->as == AS_REAL && !json_is_number(value))
            unpacker->bad_key = member->key;
        if (member->as == AS_TEXT)
            *(const char **)field =
                json_is_string(value) ? arena_string(arena, str_of(json_string_value(value))) : "";
        else if (member->as == AS_REAL)
            *(double *)field = fmax(json_number_value(value), 0);
        else if (member->as == AS_FLAG)
            *(bool *)field = json_is_true(value);
        else
            *(uint32_t *)field =
                json_is_integer(value) ? (uint32_t)json_integer_value(value) : NO_ID;
    }
}

static json_t *pack_ids(IdList ids)
{
    json_t *list = json_array();
    FOR_IDS (id, ids)
        json_array_append_new(list, json_integer(id));
    return list;
}

static IdList unpack_ids(json_t *list, uint32_t limit, Arena *arena)
{
    IdVec ids = {0};
    json_t *id;
    size_t index;
    json_array_foreach (list, index, id)
        if (json_integer_value(id) >= 0 && json_integer_value(id) < limit)
            VEC_PUSH(ids, (uint32_t)json_integer_value(id));
    return keep_ids(ids, arena);
}

// Of the graph and its weights' shapes, not their contents: retraining does not change what runs.
// Saved files hold it, so what goes into it must never change.
static const char *fingerprint(const Model *model, Arena *arena)
{
    uint64_t hash = 0;
    for (NodeId node = 0; node < model->nodes.count; node++) {
        hash = hash_mix(hash_mix(hash, str_hash(model_node(model, node)->name)),
                        str_hash(node_op(model, node)->type));
        FOR_IDS (value, node_inputs(model, node)) {
            const Value *info = value == NO_ID ? NULL : model_value(model, value);
            const Tensor *tensor = info && info->kind == VALUE_INITIALIZER
                                       ? &model->weights.items[info->weight].tensor
                                       : NULL;
            hash = hash_mix(hash_mix(hash, info ? str_hash(info->name) : 0),
                            tensor ? (uint64_t)tensor->count << 8 | tensor->elem : 0);
        }
    }
    return arena_printf(arena, "%016llx", (unsigned long long)hash);
}

static json_t *pack_kernel(Document *document, Kernel kernel, Arena *arena)
{
    if (kernel.sources.count) {
        kernel.module =
            document_modules(document)
                ->list.items[document_modules(document)->of_node[kernel.sources.items[0]]]
                .path;
        kernel.source_op =
            arena_string(arena, node_op(document->model, kernel.sources.items[0])->type);
    }
    json_t *object = pack(&kernel, kernel_members), *launches = json_array();
    for (uint32_t i = 0; i < kernel.launch_count; i++)
        json_array_append_new(launches, pack(&kernel.launches[i], launch_members));
    json_object_set_new(object, "sources", pack_ids(kernel.sources));
    json_object_set_new(object, "launches", launches);
    return object;
}

void profile_write(FILE *stream, Document *document, const Profile *profile)
{
    Arena arena = {0};
    json_t *kernels = json_array(), *findings = json_array();
    for (uint32_t i = 0; i < profile->kernels.count; i++)
        json_array_append_new(kernels, pack_kernel(document, profile->kernels.items[i], &arena));
    for (uint32_t i = 0; i < profile->findings.list.count; i++) {
        json_array_append_new(findings, pack(&profile->findings.list.items[i], finding_members));
        json_object_set_new(json_array_get(findings, i), "nodes",
                            pack_ids(profile->findings.list.items[i].nodes));
    }
    json_t *saved = json_pack("{s:s, s:i, s:s, s:o, s:o, s:o}", "format", format_name, "version",
                              FORMAT_VERSION, "model", fingerprint(document->model, &arena),
                              "latency_us", pack(&profile->latency, latency_members), "kernels",
                              kernels, "findings", findings);
    json_object_update_new(saved, pack(profile, profile_members));
    json_write(stream, saved);
    arena_free(&arena);
}

static void unpack_kernel(Unpacker *unpacker, json_t *object, uint32_t node_count)
{
    Profile *profile = unpacker->profile;
    json_t *list = json_object_get(object, "launches");
    Launch *launches = ARENA_NEW(&profile->arena, Launch, json_array_size(list));
    Kernel kernel = {
        .sources = unpack_ids(json_object_get(object, "sources"), node_count, &profile->arena),
        .launches = launches,
        .launch_count = (uint32_t)json_array_size(list)};
    unpack(unpacker, object, &kernel, kernel_members);
    kernel.kind = LESSER((uint32_t)kernel.kind, KERNEL_UNATTRIBUTED);
    for (uint32_t i = 0; i < kernel.launch_count; i++)
        unpack(unpacker, json_array_get(list, i), &launches[i], launch_members);
    VEC_PUSH(profile->kernels, kernel);
}

// The file may have been edited, so nothing in it is taken on trust.
static void unpack_finding(Unpacker *unpacker, json_t *object, const Model *model)
{
    Profile *profile = unpacker->profile;
    Finding finding = {
        .code = "",
        .message = "",
        .nodes = unpack_ids(json_object_get(object, "nodes"), model->nodes.count, &profile->arena)};
    unpack(unpacker, object, &finding, finding_members);
    Text message = {0};
    text_add_safe(&message, str_of(finding.message));
    finding.message = text_finish(&message, &profile->arena);
    finding.code = arena_safe(&profile->arena, str_of(finding.code));
    finding.severity = LESSER((uint32_t)finding.severity, SEVERITY_NOTE);
    finding.node = finding.node < model->nodes.count ? finding.node : NO_ID;
    finding.origin = finding.origin < model->nodes.count ? finding.origin : NO_ID;
    finding.value = finding.value < model->values.count ? finding.value : NO_ID;
    finding.count = GREATER(1, LESSER(finding.count, finding.nodes.count));
    VEC_PUSH(profile->findings.list, finding);
}

static bool read_saved(const Model *model, Str text, Profile *profile, Error *error)
{
    json_error_t why;
    json_t *saved = json_loadb(text.data, text.length, JSON_ALLOW_NUL, &why), *item;
    json_int_t version = 0;
    const char *saved_for = "";
    size_t index;
    bool is_read = false;
    if (!saved)
        error_set(error, "it is cut short or damaged: %s, on line %d", why.text, why.line);
    else if (json_unpack(saved, "{s:I, s:s}", "version", &version, "model", &saved_for) ||
             version < 1)
        error_set(error, "it lacks its version or its model");
    else if (version > FORMAT_VERSION)
        error_set(error, "it is in format %lld, from a newer onnxtop; this one reads up to %d",
                  version, FORMAT_VERSION);
    else
        is_read =
            !model || !strcmp(saved_for, fingerprint(model, &profile->arena)) ||
            error_set(error,
                      "it was made from a different model; to compare two models, use --baseline");
    if (is_read) {
        Unpacker unpacker = {profile};
        unpack(&unpacker, saved, profile, profile_members);
        unpack(&unpacker, json_object_get(saved, "latency_us"), &profile->latency, latency_members);
        json_array_foreach (json_object_get(saved, "kernels"), index, item)
            unpack_kernel(&unpacker, item, model ? model->nodes.count : 0);
        json_array_foreach (model ? json_object_get(saved, "findings") : NULL, index, item)
            unpack_finding(&unpacker, item, model);
        is_read = !unpacker.bad_key ||
                  error_set(error, "it is damaged: '%s' is not a number", unpacker.bad_key);
    }
    json_decref(saved);
    return is_read;
}

static bool read_trace(const Model *model, Str text, Profile *profile, Error *error)
{
    Trace trace;
    bool is_read = trace_read(&trace, text, 1, profile, error), is_matched = false;
    trace_free(&trace);
    if (!is_read || !model)
        return is_read && error_set(error, "it is a trace of ONNX Runtime's; make a profile of it "
                                           "first, with --load and --save");
    attribute_by_name(model, profile);
    profile->runtime = "ONNX Runtime's own trace";
    profile->device = "cpu";
    for (uint32_t i = 0; i < profile->kernels.count; i++) {
        is_matched |= profile->kernels.items[i].sources.count;
        if (str_starts(str_of(profile->kernels.items[i].provider), "CUDA")) {
            profile->device = "cuda";
            profile->device_reason =
                "Such a trace times the launches of GPU kernels, not the kernels.";
        }
    }
    return is_matched || error_set(error, "no kernel in it is named after a node of this model, so "
                                          "it is from a different model");
}

Profile *profile_parse(const Model *model, Str text, const char *path, Error *error)
{
    Profile *profile = profile_new();
    Text decoded = {0};
    text = text_decode(text, &decoded);
    bool is_saved = str_starts(str_trim(text), "{") && str_contains(text, format_name);
    Error why;
    bool is_read = (is_saved ? read_saved : read_trace)(model, text, profile, &why);
    free(decoded.data);
    if (is_read && model)
        profile_index(profile, model);
    if (is_read)
        return profile;
    error_set(error, "%s: %s", path, why.message);
    profile_free(profile);
    return NULL;
}

Profile *profile_load(const Model *model, const char *path, Error *error)
{
    MappedFile file;
    if (!file_map(&file, path, error))
        return NULL;
    Profile *profile = profile_parse(model, file.bytes, path, error);
    file_unmap(&file);
    return profile;
}
