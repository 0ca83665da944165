# Reads lines of "TASK FILE FUNCTION", and prints the file `path` with the body of each of its
# functions among them replaced by the contract and a TODO. The comment above such a function is
# left out. If `shorten` is set, so is all but the first paragraph of the file's top comment.

function give_up(message) {
    print message | "cat >&2"
    failed = 1
    exit 1
}

# Sets `opening` and `closing` to the lines between which the body of `name` lies.
function find_body(name) {
    if (path ~ /\.S$/) {
        for (opening = 1; opening <= source_lines && source[opening] != name ":"; opening++)
            continue
        while (opening <= source_lines && source[opening] !~ /\.cfi_startproc/)
            opening++
        for (closing = opening; closing <= source_lines; closing++)
            if (source[closing] ~ /\.cfi_endproc/)
                return 1
        return 0
    }
    if (!find(name))
        return 0
    closing = last
    for (opening = first; opening < last && source[opening] != "{"; opening++)
        continue
    return opening < last
}

function contract(task, name,    file, line, text) {
    file = task "/" name ".txt"
    while ((getline line < file) > 0) {
        sub(/[ \r]+$/, "", line)
        if (line ~ /\/\*|\*\//)
            give_up(file ": a contract becomes a comment, so it cannot hold the marks of one")
        text = text (text == "" ? "    /*" : "     *") (line == "" ? "" : " " line) "\n"
    }
    close(file)
    if (text == "")
        give_up(file ": missing or empty")
    return text "     *\n     * Hints: " task "/hints.md\n     */\n"
}

function join(from, to,    text) {
    while (from <= to)
        text = text " " source[from++]
    return text " "
}

# The name in a declaration such as `char *names[4]` or `void (*fn)(void *)`.
function declared_name(text) {
    gsub(/__attribute__\(\([^)]*\)+|_Alignas\([^)]*\)/, "", text)
    sub(/\(\*/, "", text)
    sub(/ *[[()=;{].*/, "", text)
    sub(/ +$/, "", text)
    return match(text, /[ *][A-Za-z_][A-Za-z_0-9]*$/) ? substr(text, RSTART + 1) : ""
}

# Puts the names of a function's parameters in names[1..], and returns their count.
function parameters(name, names,    text, at, letter, depth, part, count) {
    text = join(first, opening - 1)
    sub(/.*\*\//, "", text)
    for (at = index(text, name "(") + length(name) + 1; depth >= 0 && at <= length(text); at++) {
        letter = substr(text, at, 1)
        depth += (letter == "(") - (letter == ")")
        if (depth > 0 || (depth == 0 && letter != ",")) {
            part = part letter
            continue
        }
        sub(/^ +/, "", part)
        if (declared_name(part) != "")
            names[++count] = declared_name(part)
        part = ""
    }
    return count
}

# Statements that mention the parameters and the file's statics that the body used, so that the
# compiler does not call them unused.
function mentions(name,    names, count, body, at, word, seen, line, text) {
    count = parameters(name, names)
    body = join(opening, closing)
    gsub(/\/\*([^*]|\*[^\/])*\*\//, "", body)
    for (at = 1; at < first; at++) {
        if (source[at] !~ /^static |^__attribute__.* static |^} .*;/ || source[at] ~ /^static .*(struct|union)( [a-z_]+)? \{/)
            continue
        word = declared_name(source[at])
        if (word != "" && word != name && !seen[word]++ && body ~ "[^A-Za-z_0-9.>]" word "[^A-Za-z_0-9]")
            names[++count] = word
    }
    for (at = 1; at <= count; at++) {
        line = line (line == "" ? "    " : ", ") "(void)" names[at]
        if (at == count || length(line) > 64) {
            text = text line ";\n"
            line = ""
        }
    }
    return text
}

function shorten_top_comment(    at) {
    for (at = 1; source[at] != " *"; at++)
        if (at > source_lines || source[at] ~ /\*\/$/)
            return
    source[at - 1] = source[at - 1] " */"
    do
        left_out[at] = 1
    while (source[at++] !~ /\*\/$/)
}

BEGIN {
    if (!load(path))
        give_up("cannot read " path)
}

$2 == path {
    if (!find_body($3))
        give_up($1 "/task.txt: " path " has no function called " $3)
    stub[opening] = contract($1, $3) "\n    /* TODO: write your code in place of what follows. */\n" \
        (path ~ /\.S$/ ? "" : mentions($3)) "    not_started(\"" $3 "\");"
    stub_end[opening] = closing
    if (path !~ /\.S$/ && source[first] ~ /^\/\*/)
        for (at = first; at == first || source[at - 1] !~ /\*\/$/; at++)
            left_out[at] = 1
    stubs++
}

END {
    if (failed)
        exit 1
    if (stubs && shorten)
        shorten_top_comment()
    # The stubs' header goes after the last #include outside an #if, or else after the top comment.
    for (at = 1; at <= source_lines; at++) {
        depth += (source[at] ~ /^#if/) - (source[at] ~ /^#endif/)
        if ((source[at] ~ /^#include/ && depth == 0) || (!header_at && source[at] == ""))
            header_at = at
    }
    for (at = 1; at <= source_lines; at++) {
        if (!(at in left_out))
            print source[at]
        if (stubs && at == header_at)
            print "#include <weft/internal/not_started.h>" (source[at] == "" ? "\n" : "")
        if (at in stub) {
            print stub[at]
            at = stub_end[at] - 1
        }
    }
}
