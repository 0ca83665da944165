# Decides what a stage's runtime is made of. It reads lines of "libc NAME", "public NAME" and
# "hidden NAME", and then the output of `nm -gAP` for the mini's objects. It prints:
#
#   object FILE      a file of this stage or an earlier one, or a later file that those need
#   defined NAME     a public call or a hook that these files define
#   local NAME       any other name that they define
#   stub NAME        a function that is declared or used, but not defined
#   undefined NAME   one of those that is not public, and so is probably a mistake

function take(file,    names, count, i) {
    if (file in taken)
        return
    taken[file] = 1
    count = split(defines[file], names, " ")
    for (i = 1; i <= count; i++)
        present[names[i]] = 1
    order[++taken_count] = file
}

function stage_of(file) {
    sub(/.*\/obj\/stage/, "", file)
    return file + 0
}

$1 == "libc" { libc[$2] = 1; next }
$1 == "public" { public[$2] = 1; next }
$1 == "hidden" { hidden[$2] = 1; next }

{
    sub(/:$/, "", $1)
    if ($1 != files[file_count])
        files[++file_count] = $1
    if ($3 == "U") {
        uses[$1] = uses[$1] " " $2
    } else if ($3 !~ /[vw]/) {
        defines[$1] = defines[$1] " " $2
        if (!($2 in home))
            home[$2] = $1
    }
}

END {
    for (i = 1; i <= file_count; i++)
        if (stage_of(files[i]) <= stage)
            take(files[i])
    for (i = 1; i <= taken_count; i++) {
        print "object", order[i]
        count = split(uses[order[i]], names, " ")
        for (j = 1; j <= count; j++) {
            name = names[j]
            # A call of `read` does not bring in stage 4, which defines it too.
            if (name in present || name in libc)
                continue
            if (name in home)
                take(home[name])
            else if (name !~ /^_/) # such names belong to the compiler
                missing[name] = 1
        }
    }
    for (name in present)
        print ((name ~ /^weft_/ || name in libc) && !(name in hidden) ? "defined" : "local"), name
    for (name in public)
        if (!(name in present) || name in hidden)
            print "stub", name
    for (name in missing)
        if (!(name in public))
            print "stub " name "\nundefined " name
}
