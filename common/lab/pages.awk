# Prints a page as a student gets it: without the listings of exercises, of the mini and of files
# that were left out, and with links to such files turned into text. It runs in the student's folder.
#
# `cuts` is a file with lines of "TASK FILE FUNCTION", and `files` lists what the handout holds.
# With -v links=1 it prints only where the page's links lead.

function unlink(line,    done, link, target, text) {
    while (match(line, /!?\[[^]]*\]\([^)]*\)/)) {
        done = done substr(line, 1, RSTART - 1)
        target = text = link = substr(line, RSTART, RLENGTH)
        line = substr(line, RSTART + RLENGTH)
        gsub(/^[^]]*\]\(|[# )].*/, "", target)
        gsub(/^!?\[|\].*/, "", text)
        if (links)
            print resolve(FILENAME, target)
        # The student's README.md is not the repository's, and has other headings.
        if (resolve(FILENAME, target) == "README.md" && link ~ /\]\([^#]+#/)
            done = done text
        else
            done = done (target ~ /^[a-z]+:/ || resolve(FILENAME, target) in present ? link : text)
    }
    return done line
}

BEGIN {
    while (!links && (getline < cuts) > 0)
        exercise[$2, $3] = exercise[$2, "-->"] = 1
    while (!links && (getline < files) > 0)
        present[$0] = 1
}

{ code = in_code($0) }

# A section for instructors names commands and files that a student does not have.
!code && /^##? / { for_instructors = /^## For instructors/ }
for_instructors { next }

links {
    if (!code)
        unlink($0)
    next
}

dropping {
    dropping = !code || fence != ""
    next
}

!code && /^<!-- listing: / && (($3, $4) in exercise || !($3 in present) || $3 ~ /\/mini\//) {
    if ($3 ~ /\/mini\//)
        print "> This listing is from the reference solution, which is not in this folder."
    else if ($3 in present)
        print "> You write " ($4 == "-->" ? "part of" : "`" $4 "`, in") " `" $3 "`."
    else
        print "> This listing is from `" $3 "`, which is not in this folder."
    dropping = 1
    next
}

# A link's text may run over a line's end.
!code && held == "" && /\[[^]]*$/ {
    held = $0 "\n"
    next
}

{
    print code ? held $0 : unlink(held $0)
    held = ""
}

END { printf "%s", held }
