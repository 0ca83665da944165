# Finds the top-level items of a C file by the layout that clang-format gives: they start and end
# in the first column.

# Reads a file into source[1..source_lines].
function load(path,    line, result) {
    source_lines = 0
    while ((result = (getline line < path)) > 0)
        source[++source_lines] = line
    close(path)
    return result == 0
}

# Whether a line begins the function, type, macro or test called `name`.
function begins(line, name) {
    return line ~ "^([A-Za-z_][^=]*[ *])?" name "\\(" ||
           line ~ "^([a-z]+ )*(struct|enum|union) " name " \\{" ||
           line ~ "^#define " name "( |$)" ||
           line ~ "^[A-Z_]*TEST[A-Z_]*\\(" name "[,)]"
}

# The last line of the item that begins on line `at`.
function last_line(at) {
    if (source[at] ~ /^#/) {
        while (source[at] ~ /\\$/)
            at++
        return at
    }
    while (at < source_lines && source[at] !~ /[{;] *(\/\*.*)?$/)
        at++
    if (source[at] ~ /\{ *(\/\*.*)?$/)
        while (at < source_lines && source[at] !~ /^}/)
            at++
    return at
}

# The first line of that item: attributes, a return type and a comment may stand above its name.
function first_line(at) {
    while (at > 1 && source[at - 1] ~ /^[A-Za-z_][^;]*$/ && source[at - 1] !~ /^WEFT_API/)
        at--
    if (at > 1 && source[at - 1] ~ /^(\/\*| \*).*\*\/$/ || source[at - 1] == " */")
        do
            at--
        while (at > 1 && source[at] !~ /^\/\*/)
    return at
}

# Sets `first` and `last` to the lines of `name`: its definition, or else its declaration.
function find(name,    at) {
    first = 0
    for (at = 1; at <= source_lines; at++) {
        if (!begins(source[at], name))
            continue
        first = first_line(at)
        last = last_line(at)
        if (source[last] ~ /^}/)
            break
    }
    return first
}
