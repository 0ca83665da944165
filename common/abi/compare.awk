# Usage: awk -f compare.awk RELEASED_HEADER CURRENT_HEADER...
# Prints C that compiles only if the current headers agree with the released one. The C must come
# after both, with "old_" in place of "weft_" in the released names. This script finds declarations
# by the layout that clang-format gives them.

function require(condition, message) {
    printf "_Static_assert(%s, \"%s\");\n", condition, message
}

function old(name) {
    sub(/weft_/, "old_", name)
    sub(/WEFT_/, "OLD_", name)
    return name
}

function member(type, field) {
    return "((" type " *)0)->" field
}

# Adds the names in one line of a struct, such as "size_t ready, running;", to `fields`.
function add_fields(line,    parts, count, i) {
    if (match(line, /\(\*[a-z_0-9]+\)/)) {
        fields = fields " " substr(line, RSTART + 2, RLENGTH - 3)
        return
    }
    gsub(/\[[^]]*\]|;.*/, "", line)
    count = split(line, parts, ",")
    for (i = 1; i <= count; i++)
        if (match(parts[i], /[a-z_0-9]+$/))
            fields = fields " " substr(parts[i], RSTART)
}

# Whether the calls that take this struct also pass its size.
function may_grow(type) {
    return type ~ /_(options|stats|framing|http_event|log_request)$/
}

# weft_http_stats begins with a weft_tcp_stats. When that grows, the fields after it move, and the
# library allows for it.
function moved_by(type) {
    if (type != "struct weft_http_stats")
        return 0
    return "(sizeof(struct weft_tcp_stats) - sizeof(struct old_tcp_stats))"
}

function compare_field(type, field,    now, before) {
    now = member(type, field)
    before = member(old(type), field)
    if (moved_by(type) && field == "connections") {
        require("offsetof(" type ", connections) == 0", type ": connections has moved")
        return
    }
    require("offsetof(" type ", " field ") == offsetof(" old(type) ", " field ") + " moved_by(type),
            type ": " field " has moved")
    require("sizeof " now " == sizeof " before " && " \
            "__builtin_classify_type(" now ") == __builtin_classify_type(" before ")",
            type ": " field " has another type")
}

# Padding holds any bytes at all. So a new field must not lie in the released struct's padding, and
# must bring no padding of its own, which an older library would take for an option that is set.
function compare_growth(type,    names, count, i, end, start, size, added) {
    end = "(sizeof(" old(type) ") + " moved_by(type) ")"
    added = 0
    count = split(current[type], names, " ")
    for (i = 1; i <= count; i++) {
        if (index(released[type] " ", " " names[i] " "))
            continue
        start = "offsetof(" type ", " names[i] ")"
        size = "sizeof " member(type, names[i])
        added = added " + (" start " >= " end " ? " size " : 0)"
        if (names[i] !~ /^padding/)
            require(start " >= " end, type ": " names[i] " lies inside the released struct")
    }
    if (may_grow(type))
        require("sizeof(" type ") == " end " + " added, type ": its new fields leave padding")
    else
        require("sizeof(" type ") == " end, type " cannot grow")
    require("_Alignof(" type ") <= 8", type " needs more alignment")
}

{
    is_released = FILENAME == ARGV[1]
    sub(/ *\/\*.*/, "")
}

/^(typedef )?struct [a-z_ ]*\{$/ {
    inside = 1
    tag = $2
    fields = ""
    next
}

inside && /^    [a-z}].*(;|,)$/ { add_fields($0) }

inside && /^}/ {
    inside = 0
    type = tag == "struct" ? substr($2, 1, length($2) - 1) : "struct " tag
    if (is_released)
        released[type] = fields
    else
        current[type] = fields
}

!is_released { next }

# A program holds these numbers in its own code. Defaults are the library's, and may change.
/^#define WEFT_[A-Z_]+ [^"]/ && $2 !~ /DEFAULT/ { require($2 " == " old($2), $2 " has changed") }

/^enum [a-z_ ]*\{/ { in_enum = 1 }
in_enum {
    for (rest = $0; match(rest, /WEFT_[A-Z_0-9]+/); rest = substr(rest, RSTART + RLENGTH))
        constants[substr(rest, RSTART, RLENGTH)]
    in_enum = $0 !~ /};/
}

# C lets a function or a typedef be declared again, but only with the same type.
/^[a-z].*weft_[a-z_0-9]+\(/ && !/^static/ { in_prototype = 1 }
in_prototype {
    print
    in_prototype = $0 !~ /;$/
}

END {
    for (name in constants)
        require("(int)" name " == (int)" old(name), name " has changed")
    for (type in released) {
        if (type == "weft_scope") { # a program only keeps it and gives it back
            require("sizeof(weft_scope) == sizeof(old_scope)", "weft_scope cannot grow")
            continue
        }
        count = split(released[type], names, " ")
        for (i = 1; i <= count; i++)
            compare_field(type, names[i])
        compare_growth(type)
    }
}
