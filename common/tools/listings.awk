# Prints a page with each listing cut from its source again. A listing is one of these lines,
# followed by a fenced block whose text is replaced:
#
#     <!-- listing: PATH -->         the whole file
#     <!-- listing: PATH NAME -->    one top-level item, with the comment above it

function print_listing(path, name,    at) {
    if (!load(path))
        return fail(FILENAME, marker, "cannot read " path)
    first = 1
    last = source_lines
    if (name != "" && (name !~ /^[A-Za-z_][A-Za-z_0-9]*$/ || !find(name)))
        return fail(FILENAME, marker, path " has no function or type called " name)
    for (at = first; at <= last; at++)
        print source[at]
}

{ code = in_code($0) }

# The old text of a listing.
replacing {
    if (fence == "") {
        print
        replacing = marker = 0
    }
    next
}

{ print }

marker && code {
    print_listing(path, name)
    replacing = 1
    next
}

marker && /[^ \t\r]/ {
    fail(FILENAME, marker, "a fenced block must follow a listing line")
    marker = 0
}

!code && /^[ \t]*<!-- *listing/ {
    if ($0 !~ /^<!-- listing: [^ ]+( [^ ]+)? -->[ \r]*$/) {
        fail(FILENAME, FNR, "expected <!-- listing: PATH [NAME] --> in the first column")
        next
    }
    marker = FNR
    path = $3
    name = $4 ~ /^-->/ ? "" : $4
}

END {
    if (marker)
        fail(FILENAME, marker, "this listing needs a fenced block that is closed")
    exit failed
}
