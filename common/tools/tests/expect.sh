# shellcheck shell=sh
# What the tests of the build and its tools share. They start in the top folder and work in
# $scratch, which is removed when they end.

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
trap 'exit 1' INT TERM

# The tests choose make's options themselves, also when make started them.
unset MAKEFLAGS MFLAGS MAKELEVEL BUILD STAGE TEST

fail() {
    echo "FAIL $0: $*" >&2
    exit 1
}

# succeeds COMMAND...: leaves what the command printed in $output.
succeeds() {
    output=$("$@" 2>&1) || fail "'$*' failed:
$output"
}

# fails_with TEXT COMMAND...
fails_with() {
    text=$1
    shift
    output=$("$@" 2>&1) && fail "'$*' should have failed with: $text"
    printed "$text"
}

printed() {
    case $output in
    *"$1"*) ;;
    *) fail "expected '$1' in:
$output" ;;
    esac
}

printed_only() {
    [ "$output" = "$1" ] || fail "expected:
$1
but got:
$output"
}

# copy DESTINATION PATH...: copies files and folders of the project as they are now.
copy() {
    mkdir -p "$1"
    destination=$1
    shift
    cp -R "$@" "$destination"
}
