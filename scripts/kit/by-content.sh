# shellcheck shell=bash
# Makes ninja decide by content. Alone it compares times, and so takes a file that was replaced by
# an older one (cp -p, tar x, rsync -a, a package upgrade) for one that it has built already.

# Prints the checksum, size and name of each file that an output was made from, and of each header.
# Those under the folder of state are ninja's own products.
sum_inputs() {
    { "${ninja[@]}" -t deps | sed -n 's/^    //p' && cat "$state/headers"; } |
        OWN=$state/ awk 'index($0, ENVIRON["OWN"]) != 1 && !seen[$0]++' |
        xargs -d '\n' -r cksum -- 2>/dev/null || true # a file may be gone
}

# Prints a line for each output: its name, its time, and what its inputs hold. A header of the same
# name as an input may come to hide it, so their number counts too.
fingerprints() {
    "${ninja[@]}" -t deps | awk -v setting="$setting" '
        function name(path) { sub(/.*\//, "", path); return path }
        FILENAME == ARGV[1] { namesakes[name($0)]++; next }
        FILENAME == ARGV[2] { sum = $1; sub(/^[0-9]+ [0-9]+ /, ""); sums[$0] = sum; next }
        /^    / { file = substr($0, 5); printf " %s+%d", sums[file], namesakes[name(file)]; next }
        /./ { time = $(NF - 1); sub(/: #deps .*/, ""); printf "%s\t%s\t", $0, time; next }
        { print setting }' "$state/headers" "$state/sums" -
}

# Prints the outputs with an input that was written or renamed after them. Unlike the time of
# modification, that of a change of status cannot be set back.
outrun_outputs() {
    cut -d' ' -f3- "$state/sums" | xargs -d '\n' -r stat -L -c '%.9Z %n' -- >"$state/times"
    "${ninja[@]}" -t deps | awk '
        FILENAME == ARGV[1] { time = $1; sub(/^[^ ]+ /, ""); changed[$0] = time * 1e9; next }
        /^    / { if (changed[substr($0, 5)] > built) print output; next }
        /./ { built = $(NF - 1) + 0; sub(/: #deps .*/, ""); output = $0 }' "$state/times" - | uniq
}

# An output that bare ninja made has no fingerprint on record, and only times can speak for it.
stale_outputs() {
    outrun_outputs >"$state/outrun"
    fingerprints | awk -F '\t' '
        FILENAME == ARGV[1] { recorded[$1, $2] = $3; next }
        FILENAME == ARGV[2] { outrun[$0]; next }
        (($1, $2) in recorded ? recorded[$1, $2] != $3 : $1 in outrun) { print $1 }' \
        "$state/fingerprints" "$state/outrun" -
}

# ninja_by_content STATE SETTING MANIFEST ARGUMENT... < HEADERS
#
# Runs ninja in the current folder, having deleted the outputs whose inputs hold something else than
# when they were made. STATE is a folder for its notes. A change in the text SETTING makes every
# output stale. HEADERS lists the headers that a source might find, one to a line.
ninja_by_content() {
    local state=$1 setting ninja=(ninja -f "$3") status=0
    setting=$(cksum <<<"$2")
    cat >"$state/headers" && touch "$state/fingerprints" && sum_inputs >"$state/sums" &&
        stale_outputs | xargs -d '\n' -r rm -f -- || return
    "${ninja[@]}" "${@:4}" || status=$?
    # The earlier sums come last and win, so a file that was edited meanwhile stays stale. The
    # record keeps the outputs that this manifest leaves out.
    sum_inputs | cat - "$state/sums" >"$state/next" && mv "$state/next" "$state/sums" &&
        fingerprints | awk -F '\t' '!seen[$1]++' - "$state/fingerprints" >"$state/next" &&
        mv "$state/next" "$state/fingerprints" || return
    return "$status"
}
