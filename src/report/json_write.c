// Sends JSON out. A long table is made into text on several threads, a few rows at a time.
#include "onnxtop/report.h"
#include <stdlib.h>

enum {
    DUMP_FLAGS = JSON_ENSURE_ASCII | JSON_ENCODE_ANY | JSON_REAL_PRECISION(10),
    ROWS_PER_PART = 512,
    PARTS_AT_ONCE = 32
};

// JSON allows a raw DEL, and terminals do not want one.
static void write_escaping_delete(FILE *stream, Str text)
{
    for (const char *end = text.data + text.length; text.length;) {
        Str piece = str_split(&text, 0x7F);
        fwrite(piece.data, 1, piece.length, stream);
        fputs(piece.data + piece.length < end ? "\\u007f" : "", stream);
    }
}

static int add_piece(const char *piece, size_t length, void *text)
{
    text_add_str(text, (Str){piece, length});
    return 0;
}

void json_write(FILE *stream, json_t *json)
{
    Text text = {0};
    json_dump_callback(json, add_piece, &text, DUMP_FLAGS);
    text_add(&text, "\n");
    write_escaping_delete(stream, text_str(&text));
    free(text.data);
    json_decref(json);
}

typedef struct {
    const Table *table;
    Document *document;
    IdList rows;
    atomic_uint next_part;
    Text parts[PARTS_AT_ONCE];
} RowWriter;

static void *write_parts(void *context)
{
    RowWriter *writer = context;
    json_t *object = json_object(); // One for all rows, since its keys cost more than its values.
    for (uint32_t part; (part = writer->next_part++) * ROWS_PER_PART < writer->rows.count;) {
        Text text = writer->parts[part]; // A copy, since its neighbours belong to other threads.
        for (uint32_t i = part * ROWS_PER_PART;
             i < LESSER(writer->rows.count, (part + 1) * ROWS_PER_PART); i++) {
            text_add(&text, ",\n");
            json_set_row(object, writer->table, writer->document, writer->rows.items[i]);
            json_dump_callback(object, add_piece, &text, DUMP_FLAGS);
        }
        writer->parts[part] = text;
    }
    json_decref(object);
    return NULL;
}

void json_write_table(FILE *stream, const Table *table, Document *document, IdList rows)
{
    RowWriter writer = {table, document};
    if (rows.count) // Whatever the columns work out on demand is then there for the threads to
                    // read.
        json_decref(json_of_row(table, document, rows.items[0]));
    fprintf(stream, "{\"%s\": [", table->key);
    for (uint32_t done = 0; done < rows.count && !ferror(stream); done += writer.rows.count) {
        writer.rows =
            (IdList){rows.items + done, LESSER(rows.count - done, ROWS_PER_PART * PARTS_AT_ONCE)};
        writer.next_part = 0;
        run_on_threads(write_parts, &writer, writer.rows.count / ROWS_PER_PART);
        for (uint32_t part = 0; part < PARTS_AT_ONCE; part++) {
            Text *text = &writer.parts[part];
            write_escaping_delete(stream, str_slice(text_str(text), !done && !part, text->length));
            text_clear(text);
        }
    }
    fputs("\n]}\n", stream);
    for (uint32_t part = 0; part < PARTS_AT_ONCE; part++)
        free(writer.parts[part].data);
}
