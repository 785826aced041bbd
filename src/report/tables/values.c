// The table of values. A row is a ValueId.
#include "tables.h"

enum { NAME, TYPE, SHAPE, CONTENTS, KIND, PRODUCER, PATH };

static const Column columns[] = {
    [NAME] = {"name", "NAME", SHOW_TEXT, IN_ALL},
    [TYPE] = {"type", "TYPE", SHOW_TYPE, IN_ALL},
    [SHAPE] = {"shape", "SHAPE", SHOW_SHAPE, IN_ALL},
    [CONTENTS] = {"contents", "CONTENTS", SHOW_TEXT, IN_ALL},
    [KIND] = {"kind", "KIND", SHOW_TEXT, IN_JSON},
    [PRODUCER] = {"producer", "PRODUCER", SHOW_ID, IN_JSON},
    [PATH] = {"path", "INSIDE", SHOW_PATH, IN_PIPES},
};

static uint32_t row_count(Document *document)
{
    return document->model->values.count;
}

static void fill(Document *document, ValueId id, uint32_t column, Field *field, Arena *arena)
{
    static const char *const kinds[] = {"undefined", "input", "initializer", "computed"};
    const Value *value = model_value(document->model, id);
    const Fact *fact = inference_fact(document->inference, id);
    Text contents = {0};
    switch (column) {
    case NAME: field->text = value->name; break;
    case CONTENTS:
        if (fact->count <= 1 || elem_is_integer(fact->elem) || value->kind != VALUE_INITIALIZER)
            fact_write_contents(document->inference->pool, fact, &contents);
        field->text = contents.length ? str_of(text_finish(&contents, arena)) : STR("");
        break;
    case KIND: field->text = str_of(kinds[value->kind]); break;
    case PRODUCER:
        field->number = value->producer == NO_ID ? field->number : value->producer;
        break;
    case PATH: field->number = value->graph; break;
    default: field->fact = fact;
    }
}

static IdList nodes_of(Document *document, ValueId value, Arena *arena)
{
    NodeId producer = value_producer(document->model, value);
    return producer == NO_ID ? value_consumers(document->model, value) : one_id(producer, arena);
}

static bool matches(Document *document, const Query *query, ValueId value)
{
    return query_matches(query, value_subject(document->model, value));
}

const Table values_table = {"values", TABLE_COLUMNS(columns), row_count, fill, nodes_of,
                            matches,  describe_value};
