# Bash functions for the commands of a test. They leave out what may differ between machines: timings, the method of
# a proof, and the values of a counterexample. Their time limits are long enough that a slow machine changes no verdict.

# verdicts [FILTER]: one line for each JSON report on standard input, and under it the lines that the jq filter gives.
verdicts() {
    jq -r '
        "\(.function // .rule) on \(.mcpu): \(.status)"
        + (if .assumptions | length > 0 then ", assuming " + (.assumptions | join(", ")) else "" end)
        + (if .counterexample then " by a counterexample" else "" end)
        + (if .line then " at line \(.line)" else "" end)
        + (if .reason then ": " + (.line as $line | .reason | ltrimstr("line \($line): ")) else "" end),
        "  \('"${1:-empty}"')"'
}

# verify ARGUMENTS: the verdicts of `lanesmith verify`.
verify() {
    lanesmith verify --json --timeout 300 "$@" | verdicts
}

# refute ARGUMENTS: as `verify`, and under a counterexample the names of the values that differ.
refute() {
    lanesmith verify --json --timeout 300 "$@" | verdicts '.counterexample.expected // {} | keys[]'
}

# edit FILE SCRIPT [ARGUMENT...]: as `refute`, of the file against what the sed script makes of it, which is new.s.
edit() {
    sed -E "$2" "$1" >new.s && ! cmp -s "$1" new.s && refute "$1" --asm new.s "${@:3}"
}

# versions FILE: makes old.s without the file's lines that start with `+`, and new.s without those that start with `-`.
# Each has blank lines in their place.
versions() {
    sed 's/^+.*//; s/^-//' "$1" >old.s && sed 's/^-.*//; s/^+//' "$1" >new.s
}

# lint ARGUMENTS: the status of each function by `lanesmith lint`, and under it each finding with its lines and its mend.
lint() {
    lanesmith lint --json "$@" | jq -r '
        def shown(kind):
            "  \(kind) \(.rule) at \(.line)\(if .other then " and \(.other.line)" else "" end): \(.message)"
            + (if .mend then " -> \(.mend.instructions | join(", ")) @\(.mend.line)" else "" end);
        "\(.function): \(.status)",
        (.faults[] | shown(if .certain then "fault" else "maybe" end)),
        (.notes[] | shown("note"))'
}

# compile ARGUMENTS: the verdicts and the code of `lanesmith compile --verify`.
compile() {
    lanesmith compile --verify --json --timeout 300 "$@" | verdicts '.asm[]?'
}

# search ARGUMENTS: the JSON of `lanesmith synth`, which starts from the base rules alone and has a budget in place of a clock.
search() {
    LLC=false lanesmith synth --base-only --budget 2000000000 --json --timeout 60 "$@"
}

# synth ARGUMENTS: the verdicts and the code of `search`. The code must assemble.
synth() {
    search "$@" -o synth.s | verdicts '.asm[]?' && assemble synth.s
}

# discover ARGUMENTS: `lanesmith discover` for gfx1030, from the base rules and with a budget in place of a clock.
discover() {
    lanesmith discover --mcpu gfx1030 --base-only --cost instructions --budget 20000000 --timeout 100 "$@"
}

# count STATUS: the number of JSON reports on standard input that have the status.
count() {
    jq -s --arg status "$1" 'map(select(.status == $status)) | length'
}

# tally: the verdicts on standard input that are not `proved`, and the number of those that are.
tally() {
    awk '/^ / { next } /: proved(,|$)/ { proved++; next } { print } END { print proved + 0, "proved" }'
}

# assemble FILE: makes out.o with llvm-mc and the flags on the file's first line. A warning fails too.
assemble() {
    llvm-mc-22 $(sed -n '1s/^; llvm-mc //p' "$1") --fatal-warnings -filetype=obj -o out.o "$1"
}

# for_each WORD VALUE...: the IR on standard input once for each value, which replaces the word. Each copy of a
# function gets a number after its name.
for_each() {
    local template=$(cat) number=0 value
    for value in "${@:2}"; do
        sed -E "s/^define [^@]*@[^(]*/&.$((number++))/" <<<"${template//"$1"/"$value"}"
    done
}

# sampled_rules: flags that pick every sixteenth built-in rule, or none if LANESMITH_ALL_RULES is set.
sampled_rules() {
    [ -n "${LANESMITH_ALL_RULES+set}" ] || lanesmith table show --json | jq -r '"--rule=" + .rule' | sed -n '1~16p'
}

# hip CPU [FLAG...]: compiles the kernels of k.hip, after tests/fixtures/grid.h, to k.s.
hip() {
    clang-22 -x hip --cuda-device-only -nogpulib -nogpuinc --offload-arch="$1" -O2 -w -include tests/fixtures/grid.h \
        "${@:2}" -S k.hip -o k.s
}

# grid KERNEL GRID GROUP ARGUMENT...: runs a kernel of k.s, and prints its status, its findings and its first results.
grid() {
    local arguments=("${@:4}")
    lanesmith run k.s --function "$1" --grid "$2" --group "$3" --json "${arguments[@]/#/--arg=}" | jq -r '
        .status, (.faults[] | "fault: \(.kind) in group \(.group), wave \(.wave), lane \(.lane): \(.reason)"),
        (.warnings[] | "warning: \(.kind): \(.reason)"), (.buffers[]? | "arg\(.argument): \(.values[:16] | join(" "))")'
}

# optimize CPU [FLAG...]: optimizes the body on standard input as a kernel, in k.s, and prints the new body. The kernel
# starts with its arguments' address in s[0:1], zero in v8, and v0 to v7 and s2 to s7 loaded.
optimize() {
    {
        printf '%s\n' k: 'v_mov_b32 v8, 0'
        case $1 in
        gfx12*) printf '%s\n' 'global_load_b128 v[4:7], v8, s[0:1]' 'global_load_b128 v[0:3], v8, s[0:1] offset:16' \
            's_load_b64 s[2:3], s[0:1], 0' 's_load_b128 s[4:7], s[0:1], 8' 's_wait_loadcnt 0' 's_wait_kmcnt 0' ;;
        *) printf '%s\n' 'global_load_dwordx4 v[4:7], v8, s[0:1]' 'global_load_dwordx4 v[0:3], v8, s[0:1] offset:16' \
            's_load_dwordx2 s[2:3], s[0:1], 0' 's_load_dwordx4 s[4:7], s[0:1], 8' 's_waitcnt vmcnt(0) lgkmcnt(0)' ;;
        esac
        printf '%s\n' '; body' "$(cat)" s_endpgm '.amdhsa_kernel k' '.amdhsa_user_sgpr_kernarg_segment_ptr 1' \
            '.amdhsa_next_free_vgpr 16' '.amdhsa_next_free_sgpr 16' '.amdhsa_float_denorm_mode_32 3'
        case $1 in gfx94* | gfx950) echo '.amdhsa_accum_offset 16' ;; gfx1*) echo '.amdhsa_wavefront_size32 1' ;; esac
        echo .end_amdhsa_kernel
    } >k.s
    lanesmith optimize k.s --mcpu "$1" "${@:2}" --json -o new.s | jq -r '.reason // empty'
    sed -n '/^; body/,/^s_endpgm/{//!p}' new.s | tr -d '\t'
}
