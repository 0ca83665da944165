# Turns a diagram from the interleaver into one for a lesson: see schedules.sh. It keeps the order of
# the steps, and leaves out the lines that have no comment, such as those that start a thread.

function escape(text) {
    gsub(/&/, "\\&amp;", text)
    gsub(/</, "\\&lt;", text)
    gsub(/>/, "\\&gt;", text)
    return text
}

function cell(colour, text) {
    return "<td align=\"left\" balign=\"left\" width=\"230\" bgcolor=\"" colour "\">" text "</td>"
}

function add_row(thread, colour, text,    own, other) {
    own = cell(colour, text)
    other = "<td></td>"
    print "        <tr>" (thread == 0 ? own other : other own) "</tr>"
}

function add_step(thread, line,    code, comment) {
    if (!match(line, /\/\* .* \*\//))
        return
    comment = substr(line, RSTART + 3, RLENGTH - 6)
    code = substr(line, 1, RSTART - 1)
    sub(/^ *[a-z_]+\.c:[0-9]+ +/, "", code)
    sub(/[ {]+$/, "", code)
    add_row(thread, thread == 0 ? "#dbe7fa" : "#d9efd6", ++steps ". " escape(comment) \
        "<br/><font face=\"monospace\" point-size=\"11\">" escape(code) "</font>")
}

BEGIN {
    print "// Written by `make schedules`, from a run of " example " under the interleaver."
    print "digraph schedule {\n    graph [bgcolor=\"white\", pad=0.15];"
    print "    node [shape=plain, fontname=\"Helvetica\", fontsize=13];"
    print "    time [label=<<table border=\"0\" cellspacing=\"4\" cellpadding=\"6\">"
    print "        <tr><td><b>" left "</b></td><td><b>" right "</b></td></tr>"
}

/^ *turn[0-9]+ \[group=/ {
    thread = substr($2, length("[group=") + 1) + 0
    count = split(substr($0, index($0, "\"") + 1), lines, /\\l/)
    for (i = 1; i < count; i++) {
        if (lines[i] ~ /is preempted before/) {
            add_row(thread, "#fff2cc", "<i>the thread is delayed here</i>")
            i++ # the line that it has not run yet
        } else {
            add_step(thread, lines[i])
        }
    }
}

/^ *failure \[/ {
    verdict = substr($0, index($0, "label=\"") + 7)
    sub(/\\n.*/, "", verdict)
    print "        <tr><td colspan=\"2\" bgcolor=\"#f8d9d6\"><b>" verdict "</b><br/>" failure "</td></tr>"
}

END { print "    </table>>];\n}" }
