// Builds protobuf messages. Large payloads are noted, not copied, until the message is written.
#pragma once
#include "loader.h"
#include "onnxtop/write.h"

typedef struct {
    size_t offset; // In `Message.bytes`.
    Str bytes;
    const Tensor *external; // Whose data to read, in place of `bytes`.
} Splice;

typedef struct {
    Text bytes;
    VEC(Splice) splices;
    size_t spliced_bytes;
} Message;

static inline size_t message_size(const Message *message)
{
    return message->bytes.length + message->spliced_bytes;
}
void put_int(Message *message, uint32_t tag, uint64_t number);
void put_bytes(Message *message, uint32_t tag,
               Str bytes); // It must outlive the message if it is large.
void put_external(Message *message, uint32_t tag, const Tensor *tensor); // With tag 0, bare.
void put_message(Message *message, uint32_t tag, Message *inner);        // Likewise. Frees `inner`.
void put_raw(Message *message, Str fields);
// Copies the fields of `from` whose numbers are, or are not, among the bits of `numbers`.
void put_fields(Message *message, Str from, uint64_t numbers, bool are_wanted);
#define FIELD_BIT(tag) ((uint64_t)1 << ((tag) >> 3))
void put_property(Message *message, uint32_t tag, const char *key, Str value);
void put_type(Message *message, uint32_t tag, const DeclaredType *type);
bool message_write(const Model *model, const Message *message, FILE *stream, Error *error);
void message_free(Message *message);

// What the files that write a model share.
typedef struct {
    const WritePlan *plan;
    const Model *model;
    Arena arena;
    ValueId *same_as; // A value of an inlined body goes by the name of one outside it.
    Str *names;
    bool *is_read, *is_port; // By ValueId.
    bool *is_lifted;         // By GraphId: its nodes stand in another graph now.
    bool *needs_function;
    Interner taken_values, taken_nodes, literal_keys;
    VEC(Str) literal_names;
    Message initializers;  // Of the new main graph.
    Message data;          // What goes to the data file.
    const char *data_name; // NULL while data stays inside the model.
    bool has_lifted;
} Writer;

void put_literal(Message *message, uint32_t tag, Str name, const Literal *literal);
void put_tensor(Writer *writer, Message *message, uint32_t tag, Str name, const Tensor *tensor,
                bool is_withheld);
void put_attr(Writer *writer, Message *node, NodeId owner, const Attr *attr);
Str writer_name(Writer *writer, ValueId id);
void put_nodes(Writer *writer, Message *graph, IdList nodes);
void put_simple_node(Message *graph, const char *op, const Str *inputs, uint32_t input_count,
                     Str output, Message *attr);
void put_port(Writer *writer, Message *graph, uint32_t tag, Port port);
void put_values(Writer *writer, Message *message, GraphId graph); // Initializers and value_info.
void put_body(Writer *writer, Message *attr, GraphId id);
