# shellcheck shell=bash
# Shared by build.sh and its helpers.

CONFIGURATIONS=(libfuzzer-{address,thread,undefined,memory,none} afl-address jvm)
PATCHED_MARK=.icfuzz-patched
SCRIPTS=$(dirname "${BASH_SOURCE[0]}")
# shellcheck source=scripts/kit/by-content.sh
. "$SCRIPTS/kit/by-content.sh"

wrong_call() {
    echo "build.sh: $*" >&2
    exit 2
}

failed() {
    echo "build.sh: $*" >&2
    exit 3
}

is_configuration() {
    [[ $1 != *" "* && " ${CONFIGURATIONS[*]} " == *" $1 "* ]]
}

# Prints the home of some JDK, for its jni.h.
jdk_home() {
    local home
    for home in "${JAVA_HOME:-}" /usr/lib/jvm/*; do
        [[ ! -f $home/include/jni.h ]] || { echo "$home" && return; }
    done
    return 1
}

# Prints the path of an LLVM tool of the same release as the compiler, if it is installed.
llvm_tool() {
    local path
    path=$(dirname "$(readlink -f "$("$SCRIPTS/find-clang")")")/$1
    [[ -x $path ]] && echo "$path"
}

# Lists the project's files under the current folder, without build trees and fuzzing output. Each
# name ends in a null byte. Further arguments are tests for find.
project_files() {
    find . -mindepth 1 -type d \( -name .git -o -name icfuzz-out -o -name '.*_cache' \
        -o -name __pycache__ -o -path ./build \) -prune \
        -o -type d \( -exec test -e '{}/CMakeCache.txt' \; -o -exec test -e "{}/$PATCHED_MARK" \; \
        -o -exec test -e '{}/summary.json' -a -d '{}/findings' \; \) -prune \
        -o ! -type d "$@" -printf '%P\0'
}

# build_tree SOURCE TREE TARGET...
build_tree() {
    local source=$1 tree=$2 log recipe compiler
    shift 2
    mkdir -p "$tree" || failed "cannot create $tree"
    (
        exec 9<"$tree"
        flock 9 # patched builds that run side by side share one unpatched tree
        # The paths count too: a copy of a checkout must not go on building the original.
        recipe=$(cksum "$source"/{CMakeLists.txt,{cmake,packaging}/*,scripts/{build-impl,kit/*}})
        recipe+=$tree$(command -v afl-fuzz || true)$(jdk_home || true)
        if [[ ! -e $tree/build.ninja ]] || ! cmp -s - "$tree/CMakeFiles/recipe" <<<"$recipe"; then
            log=$(cmake -G Ninja -S "$source" -B "$tree" 2>&1) || failed "CMake failed:"$'\n'"$log"
            cat >"$tree/CMakeFiles/recipe" <<<"$recipe"
        fi
        compiler=$(<"$tree/kit/compiler")
        cd "$tree" || exit 3
        find "$source"/{include,impl_*,harness,targets,bench,tests/unit} -name '*.h' |
            ninja_by_content "$tree/CMakeFiles" "$(cksum "$compiler" && "$compiler" --version)" \
                build.ninja -j "$(nproc)" "$@" >&2 || failed "the build failed"
    ) || exit
}
