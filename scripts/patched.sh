# shellcheck shell=bash
# Builds of a patched copy of the sources, which is kept in DIR/src.
#
# Patches that stay inside impl_fast/ are relinked against the unpatched tree's parts. Any other
# patch gets a CMake tree of its own. The mark in DIR says which of the two it holds.

# Only a folder that is empty, or was made here, may be written to and cleared.
claim_patched_folder() {
    local dir=$1
    [[ ! -e $dir || -e $dir/$PATCHED_MARK || (-d $dir && -z $(ls -A "$dir")) ]] ||
        wrong_call "$dir is in use for something else; give --dir a new or empty folder"
    { mkdir -p "$dir" && touch "$dir/$PATCHED_MARK"; } || failed "cannot write to $dir"
}

empty_stage() {
    rm -rf "$1/src.new"
    mkdir "$1/src.new"
}

apply_patch() {
    patch --directory="$1" --strip=1 --batch --forward --fuzz=0 --no-backup-if-mismatch <"$2"
}

# Makes the staged copy the current one. The two kinds of build cannot share their outputs.
adopt_stage() {
    local dir=$1 kind=$2 name
    if [[ $(<"$dir/$PATCHED_MARK") != "$kind" ]]; then
        for name in bin kit obj share build.ninja "${CONFIGURATIONS[@]}"; do
            rm -rf "${dir:?}/$name"
        done
        echo "$kind" >"$dir/$PATCHED_MARK"
    fi
    rm -rf "$dir/src"
    mv "$dir/src.new" "$dir/src"
}

# copy_patched_impl DIR PATCH...: fails if the patches need more than impl_fast/.
copy_patched_impl() {
    local dir=$1 file
    shift
    empty_stage "$dir"
    cp -a "$ICFUZZ_SOURCE/impl_fast" "$dir/src.new" || failed "cannot copy the sources to $dir"
    for file in "$@"; do
        apply_patch "$dir/src.new" "$file" &>/dev/null || return 1
    done
    [[ $(ls -A "$dir/src.new") == impl_fast ]] && adopt_stage "$dir" relinked
}

# copy_patched_project DIR PATCH...
copy_patched_project() {
    local dir=$1 file log
    shift
    empty_stage "$dir"
    (cd "$ICFUZZ_SOURCE" && project_files | xargs -0 cp -a --parents -t "$dir/src.new") ||
        failed "cannot copy the sources to $dir"
    for file in "$@"; do
        log=$(apply_patch "$dir/src.new" "$file" 2>&1) ||
            wrong_call "$file does not apply:"$'\n'"$log"
    done
    adopt_stage "$dir" cmake
}

# relink_patched_impl DIR UNPATCHED_TREE PRODUCT...
relink_patched_impl() {
    local dir=$1 unpatched=$2
    shift 2
    build_tree "$ICFUZZ_SOURCE" "$unpatched" "$@"
    "$unpatched/build-impl" --copy-of "$ICFUZZ_SOURCE/impl_fast" "$dir/src/impl_fast" "$dir" "$@" ||
        exit 3
}
