# Usage: awk -f examples.awk HEADER... EXAMPLE...
# Prints the examples that need only what the headers of the steps declare. Those named selfcheck
# and pitfall_* are left out: they show behaviour that only the library promises.

# Adds to the array `found` each of Weft's names and headers that the file uses outside comments.
function scan(file, found,    line, text, folder, parts) {
    folder = file
    sub(/[^\/]*$/, "", folder)
    while ((getline line < file) > 0) {
        text = text " " line
        if (line ~ /^#include "/ && split(line, parts, "\""))
            scan(folder parts[2], found)
    }
    close(file)
    gsub(/\/\*([^*]|\*+[^*\/])*\*+\//, "", text)
    while (match(text, /(weft|WEFT)[_\/][A-Za-z0-9_]+/)) {
        found[substr(text, RSTART, RLENGTH)] = 1
        text = substr(text, RSTART + RLENGTH)
    }
}

function fits(example,    used, name) {
    scan(example, used)
    for (name in used)
        if (!(name in offered))
            return 0
    return 1
}

BEGIN {
    for (i = 1; i < ARGC; i++) {
        if (match(ARGV[i], /weft\/[a-z_]+\.h$/)) {
            offered[substr(ARGV[i], RSTART, RLENGTH - 2)] = 1
            scan(ARGV[i], offered)
        } else if (ARGV[i] !~ /\/(selfcheck|pitfall_)[^\/]*$/ && fits(ARGV[i])) {
            print ARGV[i]
        }
    }
}
