# shellcheck shell=sh
# What the lab tools share. They run in the top folder. docs/labs.md describes a task's files.

die() {
    echo "$*" >&2
    exit 1
}

# choose_stage N: sets $stage, its folder $stage_dir, and $tasks, the folders of its tasks in order.
choose_stage() {
    stage=$1
    case $stage in
    [1-9]) ;;
    *) echo "name a stage, as in STAGE=1" >&2 && exit 2 ;;
    esac
    stage_dir=$(echo stage"$stage"_*)
    tasks=$(echo "$stage_dir"/lab/[1-9]-*)
    [ -f "${tasks%% *}/task.txt" ] || die "stage $stage has no lab"
}

# Sets $scratch to a folder that lasts until the script ends. The harness needs its name short.
make_scratch() {
    scratch=$(mktemp -d /tmp/weft-lab-XXXXXX) || exit 1
    trap 'rm -rf "$scratch"' EXIT
    trap 'exit 1' HUP INT PIPE TERM
}

# field TASK KEY: the values of a key, one a line.
field() {
    tr -d '\r' <"$1/task.txt" | sed -n "s/^$2: *//p"
}

task_number() {
    basename "$1" | cut -d- -f1
}

# cuts TASK...: a line "TASK FILE FUNCTION [CPU]" for each function that the tasks cut.
cuts() {
    for cutting; do
        field "$cutting" cut | sed "s|^|$cutting |"
    done
}

# own_cuts TASK...: the same without those for another CPU.
own_cuts() {
    cuts "$@" | awk -v cpu="${ARCH:-$(uname -m)}" 'NF == 3 || $4 == cpu'
}

# exercise_files TASK...
exercise_files() {
    cuts "$@" | cut -d' ' -f2 | sort -u
}

# starter FILE TASK...: prints the file with a stub for each function that these tasks cut from it.
starter() {
    starting=$1
    shift
    cuts "$@" | LC_ALL=C awk -v path="$starting" -f common/tools/source.awk -f common/lab/stubs.awk
}
