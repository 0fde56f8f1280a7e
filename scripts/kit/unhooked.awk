# Reads the LLVM IR of one source, and prints FILE:LINE: KIND for each atomic access before which no
# hook lets another thread run. SOURCES in the environment is the plug-in's folder.
#
# An atomic is hooked if it follows an ic_access of its address or in the same macro, or if it is
# the first of its block after a hook that has no address to compare: ic_pass, ic_spin, or
# ic_code_access, which names the other view of the code.

# The value of `name: VALUE` in a line of metadata.
function field(line, name) {
    if (!match(line, "[( ]" name ": (\"[^\"]*\"|[^,)]*)")) {
        return ""
    }
    return substr(line, RSTART + length(name) + 3, RLENGTH - length(name) - 3)
}

function unquote(text,    plain, high, low) {
    text = substr(text, 2, length(text) - 2)
    for (plain = ""; match(text, /\\[0-9A-F][0-9A-F]/); text = substr(text, RSTART + 3)) {
        high = index("123456789ABCDEF", substr(text, RSTART + 1, 1))
        low = index("123456789ABCDEF", substr(text, RSTART + 2, 1))
        # Control characters stay escaped, since this goes to a terminal.
        plain = plain substr(text, 1, RSTART - 1) \
            (high < 2 ? substr(text, RSTART, 3) : sprintf("%c", 16 * high + low))
    }
    return plain text
}

# Numbers values so that two which are computed alike get the same number.
function number(text,    alike, value) {
    sub(/, (align |!).*/, "", text)
    for (alike = ""; match(text, /%[-A-Za-z0-9_.]+/); text = substr(text, RSTART + RLENGTH)) {
        value = substr(text, RSTART, RLENGTH)
        alike = alike substr(text, 1, RSTART - 1) (value in numbers ? numbers[value] : value)
    }
    alike = alike text
    if (alike !~ /^#[0-9]+$/ && !(alike in known)) {
        known[alike] = "#" ++values
    }
    return alike in known ? known[alike] : alike
}

function first_pointer(line) {
    match(line, /ptr ([a-z]+ )*([%@][^ ,)]+|getelementptr[a-z ]*\([^)]*\))/)
    line = substr(line, RSTART, RLENGTH)
    sub(/^ptr ((noundef|nonnull) )*/, "", line)
    return line
}

function kind_of(line) {
    if (line ~ /@_ZGV/) {
        return "" # the compiler's own guard for a static local of C++
    }
    if (line ~ /^ *([^ ]+ = )?(load|store) atomic /) {
        return line ~ /= load/ ? "atomic load" : "atomic store"
    }
    if (line ~ /= (atomicrmw|cmpxchg) /) {
        return "atomic read-modify-write"
    }
    if (line ~ /call .*@__(atomic|sync)_/ && line !~ /is_lock_free/) {
        return "atomic operation"
    }
    if (line ~ /call.* asm / && locks(line)) {
        return "atomic in inline assembly"
    }
    if (line ~ /^ *([^ ]+ = )?(load|store) volatile / && !(first_pointer(line) in locals)) {
        return line ~ /= load/ ? "volatile load" : "volatile store"
    }
    return ""
}

# A locked instruction on the top of the stack is a fence, and accesses nothing that is shared.
function locks(line) {
    gsub(/\\0[9A]/, " ", line)
    line = tolower(line)
    return line ~ /[" ;:](lock[ ;"]|(cmp)?xchg|xadd)/ && line !~ /\(%[er]sp\)/
}

function file_of(location,    file, name) {
    file = metadata[field(metadata[field(metadata[location], "scope")], "file")]
    name = unquote(field(file, "filename"))
    name = name ~ /^\// ? name : unquote(field(file, "directory")) "/" name
    gsub(/\/\.\//, "/", name)
    return index(name, sources) == 1 ? substr(name, length(sources) + 1) : name
}

# Where a user would add the hook: the innermost place in their folder, or else the outermost one.
function place(location,    caller) {
    while ((caller = field(metadata[location], "inlinedAt")) && file_of(location) ~ /^(\.\.)?\//) {
        location = caller
    }
    return file_of(location) ":" field(metadata[location], "line")
}

BEGIN { sources = ENVIRON["SOURCES"] "/" }

/^![0-9]+ = / { metadata[$1] = $0 }

/^define / {
    split("", numbers)
    split("", announced)
    split("", locals)
}

/^[^ ]/ { passed = 0 }

/^  / {
    location = match($0, /!dbg ![0-9]+/) ? substr($0, RSTART + 5, RLENGTH - 5) : ""
    if ($3 == "alloca" || $3 == "getelementptr" && first_pointer($0) in locals) {
        locals[$1]
    }
    if ($0 ~ /@ic_access\(/) {
        announced[number(first_pointer($0))]
        hooked[location]
        passed = 0
    } else if ($0 ~ /@ic_atomic_/) {
        passed = 0 # the harness makes this access, and the point was for it
    } else if ($0 ~ /@ic_(pass|spin|code_access)\(/) {
        passed = 1
    } else if ((kind = kind_of($0)) != "") {
        address = number(first_pointer($0))
        if (!passed && !(address in announced) && !(location in hooked) && location != "") {
            kinds[location] = kind
        }
        delete announced[address]
        passed = 0
    } else if ($2 == "=" && $3 !~ /^(alloca|phi|call|invoke)$/) {
        numbers[$1] = number(substr($0, index($0, "=") + 2))
    }
}

END {
    for (location in kinds) {
        print place(location) ": " kinds[location]
    }
}
