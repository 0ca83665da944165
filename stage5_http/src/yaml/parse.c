/* Lists, maps and the document, by recursive descent.
 *
 * No text is parsed twice. Whether a scalar is a key shows only at the ':' after it, so the scalar
 * is read first and the map is built around it. `parent` is always the indentation of the
 * enclosing block list or map, or -1: a line belongs to a node only if it is indented further.
 */
#include "yaml_private.h"
#include <search.h>

#define TAB_INDENT "a tab cannot indent; use spaces"

/* Keys */

static int compare_keys(const void *a, const void *b)
{
    const weft_yaml_node *first = a, *second = b;
    int order = (int)first->size - (int)second->size;
    return order ? order : memcmp(first->text, second->text, first->size);
}

static void keep_key(void *key)
{
    (void)key;
}

/* The items of a list have no keys, so it always passes. */
static void refuse_duplicate_keys(struct yaml_parser *parser, const weft_yaml_node *map)
{
    void *seen = NULL; /* a tree of <search.h> */
    for (const weft_yaml_node *value = map->first; value && value->key; value = value->next) {
        const weft_yaml_node **found = tsearch(value->key, &seen, compare_keys);
        const weft_yaml_node *first = found ? *found : NULL;
        if (first == value->key)
            continue;
        tdestroy(seen, keep_key);
        if (!first)
            yaml_out_of_memory(parser);
        yaml_fail_at(parser, value->key->place, "duplicate key; the first is on line %d",
                     first->place.line);
    }
    tdestroy(seen, keep_key);
}

static void make_key(struct yaml_parser *parser, weft_yaml_node *node)
{
    if (node->kind >= WEFT_YAML_LIST)
        yaml_fail_at(parser, node->place, "complex keys are not supported; a key must be a scalar");
    node->kind = WEFT_YAML_STRING;
}

/* Collections */

struct collection {
    weft_yaml_node *node;
    weft_yaml_node **end;
};

/* `first_key` is the key that was read before the map was known to be one, or NULL. */
static struct collection open_collection(struct yaml_parser *parser, enum weft_yaml_kind kind,
                                         const weft_yaml_node *first_key)
{
    weft_yaml_node *node = yaml_new_node(parser, kind, parser->at);
    if (first_key)
        node->place = first_key->place;
    if (++parser->depth > WEFT_YAML_DEPTH_MAX)
        yaml_fail_at(parser, node->place, "lists and maps are nested more than 64 deep");
    return (struct collection){node, &node->first};
}

static void add_item(struct collection *open, weft_yaml_node *key, weft_yaml_node *item)
{
    item->key = key;
    *open->end = item;
    open->end = &item->next;
    open->node->size++;
}

static weft_yaml_node *close_collection(struct yaml_parser *parser, struct collection *open)
{
    parser->depth--;
    refuse_duplicate_keys(parser, open->node);
    return open->node;
}

/* Flow style */

static weft_yaml_node *flow_collection(struct yaml_parser *parser, int parent);

/* Why a plain scalar cannot start here, or NULL. */
static const char *bad_start(const char *at, bool in_flow)
{
    if (*at == '&')
        return "anchors (&) are not supported; quote the value if it is text";
    if (*at == '*')
        return "aliases (*) of anchors are not supported; quote the value if it is text";
    if (*at == '!')
        return "tags (!) are not supported; quote the value if it is text";
    if (yaml_is_indicator(at, '?', in_flow))
        return "complex keys (?) are not supported";
    if (yaml_is_indicator(at, ':', in_flow))
        return "empty keys are not supported";
    if (yaml_is_indicator(at, '-', in_flow))
        return "a list item (-) cannot start here";
    if (in_flow && yaml_is_one_of(*at, ",]}"))
        return "expected a value";
    if (yaml_is_one_of(*at, ",]}#|>%@`"))
        return "a value that starts with this character must be quoted";
    return NULL;
}

/* Any node but a block list, block map or block scalar. */
static weft_yaml_node *flow_node(struct yaml_parser *parser, int parent, bool in_flow)
{
    if (yaml_is_one_of(*parser->at, "[{"))
        return flow_collection(parser, parent);
    if (yaml_is_one_of(*parser->at, "\"'"))
        return yaml_quoted(parser, parent);
    const char *reason = bad_start(parser->at, in_flow);
    if (reason)
        yaml_fail(parser, parser->at, "%s", reason);
    return yaml_plain(parser, parent, in_flow);
}

/* Moves to the next token inside brackets. The standard wants a closing bracket indented like the
 * items, but people line it up with the key, and that can mean nothing else. */
static void skip_in_flow(struct yaml_parser *parser, int parent, const weft_yaml_node *inside)
{
    yaml_skip_space(parser);
    if (yaml_at_document_end(parser))
        yaml_fail_at(parser, inside->place, "this bracket is never closed");
    if (parser->at == parser->line.content &&
        parser->line.indent + yaml_is_one_of(*parser->at, "]}") <= parent)
        yaml_fail_at(parser, inside->place,
                     "this bracket is not closed, or a line in it is not indented");
}

/* What follows a key inside brackets: ": value", or nothing, which is a null. */
static weft_yaml_node *flow_value(struct yaml_parser *parser, int parent, bool key_is_quoted,
                                  const weft_yaml_node *inside)
{
    if (*parser->at == ':') {
        parser->at++;
        if (!key_is_quoted && !yaml_is_space(*parser->at) && !yaml_is_one_of(*parser->at, ",]}"))
            yaml_fail(parser, parser->at, "expected a space after ':'");
        skip_in_flow(parser, parent, inside);
        if (!yaml_is_one_of(*parser->at, ",]}"))
            return flow_node(parser, parent, true);
    }
    return yaml_new_node(parser, WEFT_YAML_NULL, parser->at);
}

static void flow_entry(struct yaml_parser *parser, int parent, struct collection *open)
{
    const char *line = parser->line.start;
    bool quoted = yaml_is_one_of(*parser->at, "\"'");
    weft_yaml_node *node = flow_node(parser, parent, true);
    skip_in_flow(parser, parent, open->node);
    if (open->node->kind == WEFT_YAML_MAP) {
        make_key(parser, node);
        add_item(open, node, flow_value(parser, parent, quoted, open->node));
    } else if (*parser->at != ':') {
        add_item(open, NULL, node);
    } else { /* [a: b] is short for [{a: b}] */
        if (parser->line.start != line)
            yaml_fail(parser, parser->at, "a key and its ':' must be on one line");
        make_key(parser, node);
        struct collection pair = open_collection(parser, WEFT_YAML_MAP, node);
        add_item(&pair, node, flow_value(parser, parent, quoted, open->node));
        add_item(open, NULL, close_collection(parser, &pair));
    }
}

static weft_yaml_node *flow_collection(struct yaml_parser *parser, int parent)
{
    bool is_list = *parser->at == '[';
    char closer = is_list ? ']' : '}';
    struct collection open =
        open_collection(parser, is_list ? WEFT_YAML_LIST : WEFT_YAML_MAP, NULL);
    do {
        parser->at++; /* the bracket or a comma */
        skip_in_flow(parser, parent, open.node);
        if (*parser->at == closer)
            break;
        flow_entry(parser, parent, &open);
        skip_in_flow(parser, parent, open.node);
    } while (*parser->at == ',');
    if (*parser->at != closer)
        yaml_fail(parser, parser->at, "expected ',' or '%c'", closer);
    parser->at++;
    return close_collection(parser, &open);
}

/* Block style */

enum lead { AFTER_MARKER, AFTER_DASH, AFTER_KEY };

static weft_yaml_node *block_node(struct yaml_parser *parser, int parent, enum lead lead);

static bool at_dash(const struct yaml_parser *parser)
{
    return yaml_is_indicator(parser->at, '-', false);
}

/* Moves on from an entry. True if a line follows that is indented by exactly `indent`. */
static bool next_entry(struct yaml_parser *parser, int indent)
{
    yaml_skip_space(parser);
    if (yaml_at_document_end(parser))
        return false;
    if (parser->at != parser->line.content)
        yaml_fail(parser, parser->at, "unexpected text after the value");
    if (parser->at != parser->line.start + parser->line.indent)
        yaml_fail(parser, parser->line.start + parser->line.indent, TAB_INDENT);
    if (parser->line.indent > indent)
        yaml_fail(parser, parser->at, "this line's indentation matches no list or map above it");
    return parser->line.indent == indent;
}

static weft_yaml_node *block_list(struct yaml_parser *parser, int indent)
{
    struct collection list = open_collection(parser, WEFT_YAML_LIST, NULL);
    do {
        parser->at++;
        add_item(&list, NULL, block_node(parser, indent, AFTER_DASH));
    } while (next_entry(parser, indent) && at_dash(parser));
    return close_collection(parser, &list);
}

/* Whether the ':' of a key follows the node that was just read, which began on `line`. */
static bool at_colon(struct yaml_parser *parser, const char *line)
{
    yaml_skip_blanks(parser);
    bool found = yaml_is_indicator(parser->at, ':', false);
    if (found && parser->line.start != line)
        yaml_fail(parser, parser->line.content,
                  "this key continues the value above it; check the indentation, and look for a "
                  "missing ': '");
    return found;
}

static weft_yaml_node *block_map(struct yaml_parser *parser, int indent, weft_yaml_node *key)
{
    struct collection map = open_collection(parser, WEFT_YAML_MAP, key);
    for (;;) {
        parser->at++;
        make_key(parser, key);
        add_item(&map, key, block_node(parser, indent, AFTER_KEY));
        if (!next_entry(parser, indent))
            return close_collection(parser, &map);
        const char *line = parser->line.start;
        key = flow_node(parser, indent, false);
        if (!at_colon(parser, line))
            yaml_fail_at(parser, key->place, "expected \"key: value\", with a space after ':'");
    }
}

/* The node after "---", "- " or "key:", which may be on a later line, or missing. */
static weft_yaml_node *block_node(struct yaml_parser *parser, int parent, enum lead lead)
{
    const char *before = parser->at;
    yaml_skip_space(parser);
    bool starts_line = parser->at == parser->line.content;
    /* A list may stand at the indentation of its key. */
    int least = lead == AFTER_KEY && at_dash(parser) ? parent : parent + 1;
    if (yaml_at_document_end(parser) || (starts_line && parser->line.indent < least))
        return yaml_new_node(parser, WEFT_YAML_NULL, before);
    if (yaml_is_one_of(*parser->at, "|>"))
        return yaml_block_scalar(parser, parent);

    const char *start = parser->at, *line = parser->line.start;
    weft_yaml_node *key = at_dash(parser) ? NULL : flow_node(parser, parent, false);
    if (key && !at_colon(parser, line))
        return key; /* it was no key, but the whole node */

    if (!starts_line && lead != AFTER_DASH)
        yaml_fail(parser, parser->at,
                  "a list or map must start on a new line; quote the value if it is text");
    const char *tab = memchr(line, '\t', start - line);
    if (tab)
        yaml_fail(parser, tab, TAB_INDENT);
    int indent = (int)(start - line);
    return key ? block_map(parser, indent, key) : block_list(parser, indent);
}

/* The document */

static void skip_directive(struct yaml_parser *parser)
{
    static const char version[] = "%YAML 1.2";
    if (*parser->at != '%' || parser->at != parser->line.start)
        return;
    if (strncmp(parser->at, version, strlen(version)) != 0)
        yaml_fail(parser, parser->at, "directives other than %s are not supported", version);
    parser->at += strlen(version);
    yaml_skip_space(parser);
    if (!yaml_at_marker(parser, "---"))
        yaml_fail(parser, parser->at, "expected --- after the directive");
}

weft_yaml_node *yaml_document(struct yaml_parser *parser)
{
    yaml_enter_line(parser, parser->text);
    yaml_skip_space(parser);
    skip_directive(parser);
    if (yaml_at_marker(parser, "---"))
        parser->at += 3;
    weft_yaml_node *root = block_node(parser, -1, AFTER_MARKER);
    next_entry(parser, -1); /* fails on anything but the end */
    while (yaml_at_marker(parser, "...")) {
        parser->at += 3;
        yaml_skip_space(parser);
    }
    if (*parser->at)
        yaml_fail(parser, parser->at, "several documents in one file are not supported");
    return root;
}
