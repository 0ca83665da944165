/* The YAML reader and weft-yaml. */
#include "fibers.h"
#include "harness.h"
#include <math.h>
#include <weft/yaml.h>

/* The document as JSON, or "LINE:COLUMN: message". It lasts until the next call. */
static const char *read_bytes(const char *text, size_t size)
{
    static char result[1024];
    struct weft_yaml_error error;
    weft_yaml *document = weft_yaml_parse(text, size, &error);
    char *json = document ? weft_yaml_to_json(weft_yaml_root(document), &error) : NULL;
    if (json)
        snprintf(result, sizeof result, "%s", json);
    else
        snprintf(result, sizeof result, "%d:%d: %s", error.place.line, error.place.column,
                 error.message);
    free(json);
    weft_yaml_free(document);
    return result;
}

static const char *read_text(const char *text)
{
    return read_bytes(text, strlen(text));
}

/* Each document with its JSON, in which ' stands for ". */
static const char *const readable[][2] = {
    {"", "null"},
    {"# nothing\n\n", "null"},
    {"%YAML 1.2\n---\na: 1\n...\n# done\n", "{'a': 1}"},
    {"a:\n  b: 1\n  c:\nd: e # note\n", "{'a': {'b': 1, 'c': null}, 'd': 'e'}"},
    {"a:\n- 1\n- - 2\n  - 3\n-\n- k: v\n  l: w\nb: 2",
     "{'a': [1, [2, 3], null, {'k': 'v', 'l': 'w'}], 'b': 2}"},
    {"[a, {b: c, d}, [], e: f, \"g\":h,]",
     "['a', {'b': 'c', 'd': null}, [], {'e': 'f'}, {'g': 'h'}]"},
    {"a: [\n  1, # one\n  2\n]\n", "{'a': [1, 2]}"},
    {"- 127.0.0.1:80\n- a#b\n- -x\n- http://h/?q=[1]",
     "['127.0.0.1:80', 'a#b', '-x', 'http://h/?q=[1]']"},
    {"a: one\n  two\n\n  three\n", "{'a': 'one two\\nthree'}"},
    {"'a\\b \n  c'", "'a\\\\b c'"},
    {"\"\\t\\x41\\u00e9\\ud83d\\ude00\\U0001F600\\0\\L \\\n  b\\ \n c\"",
     "'\\tAé😀😀\\u0000\\u2028 b  c'"},
    {"a: |\n  x\n   y\n\n  # z\n\nb: 1", "{'a': 'x\\n y\\n\\n# z\\n', 'b': 1}"},
    {"a: >\n  x\n  y\n\n  z\n   w\n  v\n", "{'a': 'x y\\nz\\n w\\nv\\n'}"},
    {"- |-\n x\n\n- |+\n x\n\n- |2\n   x\n- >\n- |\n x", "['x', 'x\\n\\n', ' x\\n', '', 'x']"},
    {"[~, Null, TRUE, false, yes, no, tRUE, \"1\"]",
     "[null, null, true, false, 'yes', 'no', 'tRUE', '1']"},
    {"[010, +1, -0, 0o17, 0x1F, 1_000, 0b1, 1:30]", "[10, 1, -0, 15, 31, '1_000', '0b1', '1:30']"},
    {"[1., .5, -00.5e+3, 1e3, 1.2.3, ., 123456789012345678901]",
     "[1.0, 0.5, -0.5e+3, 1e3, '1.2.3', '.', 123456789012345678901]"},
    {"1: a\ntrue: b\n~: c", "{'1': 'a', 'true': 'b', '~': 'c'}"},
    {"a:\tb\t\n\t\nc: d", "{'a': 'b', 'c': 'd'}"},
};

TEST(yaml_reads_its_subset)
{
    for (int i = 0; i < COUNT(readable); i++) {
        char expected[256];
        snprintf(expected, sizeof expected, "%s", readable[i][1]);
        for (char *quote = expected; (quote = strchr(quote, '\''));)
            *quote = '"';
        ck_assert_str_eq(read_text(readable[i][0]), expected);
    }
    ck_assert_str_eq(read_text("'it''s'"), "\"it's\"");
}

TEST(yaml_reads_the_same_with_a_bom_and_crlf)
{
    for (int i = 0; i < COUNT(readable); i++) {
        char windows[256] = "\xef\xbb\xbf", expected[1024];
        char *end = windows + strlen(windows);
        for (const char *at = readable[i][0]; *at; at++) {
            if (*at == '\n')
                *end++ = '\r';
            *end++ = *at;
        }
        snprintf(expected, sizeof expected, "%s", read_text(readable[i][0]));
        ck_assert_str_eq(read_text(windows), expected);
    }
}

TEST(yaml_errors_give_the_place_and_the_cause)
{
    static const char *const bad[][2] = {
        {"a: &x 1", "1:4: anchors"},
        {"a:\xc2\xa0x\nb: 1", "(there is a no-break space at 1:3)"},
        {"a: *x", "1:4: aliases"},
        {"é: !!str 1", "1:4: tags"},
        {"? a\n: b", "1:1: complex keys"},
        {"[a]: b", "1:1: complex keys"},
        {": a", "1:1: empty keys"},
        {"a\n---\nb", "2:1: several documents"},
        {"a\n...\nb", "3:1: several documents"},
        {"%YAML 1.1\n---\n", "1:1: directives"},
        {"--- |1\n a", "1:6: an indentation indicator"},
        {"a: 1\nb: 2\n\"a\": 3", "3:1: duplicate key; the first is on line 1"},
        {"a:\n\tb: 1", "2:1: a tab cannot indent"},
        {"a:\n    b: 1\n  c: 2", "3:3: this line's indentation"},
        {"a: 1\n  b: 2", "2:3: this key continues"},
        {"a: 1\nb:2", "2:1: expected \"key: value\""},
        {"a: b: c", "1:5: a list or map must start on a new line"},
        {"a: \"b\nc: d", "1:4: this quote is not closed"},
        {"a: 'b' c", "1:8: unexpected text"},
        {"a: [1, 2\n", "1:4: this bracket is never closed"},
        {"[1,, 2]", "1:4: expected a value"},
        {"[1}", "1:3: expected ',' or ']'"},
        {"\"C:\\windows\"", "1:4: unknown escape"},
        {"\"\\ud83d\"", "1:2: this escape"},
        {"\"\\u12", "1:2: this escape"},
        {"\"\\", "1:1: this quote is never closed"},
        {"a: | b", "1:6: the text of a block scalar"},
        {"a: %d", "1:4: a value that starts with"},
        {"a: \xe9t", "1:4: the text is not UTF-8"},
        {"\xff\xfez", "1:1: the text is UTF-16"},
        {"a: \x1b", "1:4: the character U+001B"},
        {"a: .inf", "1:4: JSON has no"},
        {"0x8000000000000000", "1:1: this number does not fit"},
    };
    for (int i = 0; i < COUNT(bad); i++)
        assert_contains(read_text(bad[i][0]), bad[i][1]);
    assert_contains(read_bytes("a: b\0c", 6), "1:5: a NUL byte");
}

TEST(yaml_nodes_give_typed_values)
{
    const char *text =
        "n: -12\nbig: 9223372036854775808\nlist:\n  - -.inf\n  - True\n  - \"5\\0\"\n";
    weft_yaml *document = weft_yaml_parse(text, strlen(text), NULL);
    const weft_yaml_node *root = weft_yaml_root(document), *list = weft_yaml_find(root, "list");
    int64_t whole;
    double real;
    ck_assert_int_eq(weft_yaml_int(weft_yaml_find(root, "n"), &whole), 0);
    ck_assert_int_eq(whole, -12);
    assert_fails(weft_yaml_int(weft_yaml_find(root, "big"), &whole), ERANGE);
    ck_assert_int_eq(weft_yaml_float(weft_yaml_find(root, "big"), &real), 0);
    ck_assert(real == 0x1p63);
    ck_assert_ptr_null(weft_yaml_find(weft_yaml_find(root, "lis"), "x"));
    ck_assert_str_eq(weft_yaml_text(weft_yaml_key(list), NULL), "list");
    ck_assert_uint_eq(weft_yaml_count(list), 3);

    const weft_yaml_node *item = weft_yaml_first(list);
    ck_assert(weft_yaml_float(item, &real) == 0 && isinf(real) && real < 0);
    item = weft_yaml_next(item);
    bool truth = false;
    ck_assert(weft_yaml_bool(item, &truth) == 0 && truth);
    ck_assert(weft_yaml_where(item).line == 5 && weft_yaml_where(item).column == 5);
    item = weft_yaml_next(item);
    assert_fails(weft_yaml_int(item, &whole), EINVAL);
    size_t length;
    ck_assert_mem_eq(weft_yaml_text(item, &length), "5\0", 3);
    ck_assert_uint_eq(length, 2);
    ck_assert_ptr_null(weft_yaml_next(item));
    weft_yaml_free(document);
}

static const char *read_nested(const char *open, const char *close, int times)
{
    char text[1024], *end = text;
    for (int i = 0; i < times; i++)
        end = stpcpy(end, open);
    end = stpcpy(end, "x");
    for (int i = 0; i < times; i++)
        end = stpcpy(end, close);
    return read_text(text);
}

FIBER_TEST(yaml_depth_is_limited_and_fits_a_fiber, 1)
{
    assert_contains(read_nested("[", "]", 64), "[[\"x\"]]");
    assert_contains(read_nested("{a: ", "}", 64), "\"x\"}}");
    assert_contains(read_nested("- ", "", 64), "[[\"x\"]]");
    assert_contains(read_nested("[a: ", "]", 32), "\"x\"}]}]");
    assert_contains(read_nested("[", "]", 65), "1:65: lists and maps are nested more than 64");
    assert_contains(read_nested("{a: ", "}", 65), "nested more than 64");
    assert_contains(read_nested("- ", "", 65), "nested more than 64");
    assert_contains(read_nested("[a: ", "]", 33), "nested more than 64");
}

/* Work that grew with the square of the keys, or of a line's length, would never end here. */
TEST_WITH_LIMIT(yaml_size_is_limited, 60)
{
    char *text = malloc(WEFT_YAML_SIZE_MAX + 1), *end = text;
    memset(text, ' ', WEFT_YAML_SIZE_MAX + 1);
    *end++ = '{';
    int keys = test_is_instrumented() ? 10000 : 500000;
    for (int i = 0; i < keys; i++)
        end += snprintf(end, 16, "k%d,", i);
    *end = '}';
    weft_yaml *document = weft_yaml_parse(text, WEFT_YAML_SIZE_MAX, NULL);
    ck_assert_uint_eq(weft_yaml_count(weft_yaml_root(document)), keys);
    weft_yaml_free(document);
    assert_contains(read_bytes(text, WEFT_YAML_SIZE_MAX + 1), "4 MiB");
    free(text);
}

TEST(yaml_program_prints_json_or_the_error)
{
    struct outcome good = run_command("echo 'a: [1, b]' | $TEST_BUILD/bin/weft-yaml -");
    ck_assert_int_eq(good.status, 0);
    ck_assert_str_eq(good.output, "{\"a\": [1, \"b\"]}\n");
    struct outcome bad =
        run_command("f=%s/f.yaml; echo 'a: *b' >$f; $TEST_BUILD/bin/weft-yaml $f", test_dir());
    ck_assert_int_eq(bad.status, 1);
    assert_contains(bad.output, "/f.yaml:1:4: aliases");
    assert_contains(run_command("$TEST_BUILD/bin/weft-yaml .").output, ".: Is a directory");
    assert_contains(run_command("$TEST_BUILD/bin/weft-yaml /dev/zero").output, "4 MiB");
    ck_assert_int_eq(run_command("$TEST_BUILD/bin/weft-yaml").status, 2);
}
