#!/bin/bash
# Checks what Akin reads and writes against Yosys, ABC, Icarus Verilog and GHDL.
# Needs AKIN, YOSYS, ABC and SHARED (the folder with data/, reference/ and tools/).
set -euo pipefail
AKIN=$(realpath "$AKIN")
SHARED=$(realpath "$SHARED")
FIXTURES=$(realpath "$(dirname "$0")/../tests/formats")
export YOSYS ABC
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export AKIN_HOME=$work/home

fail() { echo "FAILED: $*" >&2; exit 1; }
akin() { "$AKIN" "$@" >akin.out 2>akin.err || { cat akin.out akin.err >&2; fail "akin $*"; }; }
yosys() { "$YOSYS" -q -p "$1" >yosys.log 2>&1 || { cat yosys.log >&2; fail "yosys: $1"; }; }

# abc_equal cec|dsec FIRST SECOND
abc_equal() {
    "$ABC" -q "$1 $2 $3" >abc.log 2>&1
    grep -q 'Networks are equivalent' abc.log || { cat abc.log >&2; fail "$2 and $3 are not proved equal"; }
}

# yosys_blif READ_COMMANDS OUT: what Yosys makes of a file, as AND gates and plain flip-flops.
yosys_blif() {
    yosys "$1; hierarchy -auto-top; proc; flatten; memory; async2sync; techmap; opt_clean; dffunmap; aigmap; opt_clean -purge; write_blif $2"
}

forms_equal_their_references() {
    while IFS=$'\t' read -r file form _ needs _; do
        local netlist=$FIXTURES/forms/$file library=$FIXTURES/forms/$needs check=cec cells=() status=0
        [[ $file == *lib ]] && { library=$netlist; netlist=$FIXTURES/forms/$needs; }
        [[ $library == *lib ]] && cells=(--cells "$library")
        if [[ $file == refuse/* ]]; then
            [[ $file == *lib ]] && netlist=$FIXTURES/forms/liberty/pin-name-list.netlist.v
            "$AKIN" convert "$netlist" "${cells[@]}" -o refused.blif 2>/dev/null || status=$?
            [[ $status == 2 && ! -e refused.blif ]] || fail "$file ends with status $status"
            continue
        fi
        akin convert "$netlist" "${cells[@]}" --plain -o form.blif
        [[ $form == *POSITION* ]] && check="cec -n"
        [[ $form == *SEQUENTIAL* ]] && check=dsec
        abc_equal "$check" "$FIXTURES/forms/${file%.*}.expected.blif" form.blif
    done < <(tail -n +2 "$FIXTURES/forms/INDEX.tsv")
}

other_formats_equal_their_aiger() {
    for file in "$SHARED"/data/epfl/other-formats/*; do
        local original=$SHARED/data/epfl/$(basename "${file%.*}").aig
        akin convert "$file" --plain -o other.blif
        abc_equal cec "$original" other.blif
        akin check "$file" "$original"
    done
}

reference_designs_go_through_yosys() {
    for top in $(sed -n 's/^module \([a-z_]*\).*/\1/p' "$SHARED/reference/designs.v"); do
        python3 "$SHARED/tools/elaborate.py" "$top" width=4 -o oracle.blif >/dev/null
        akin design "$SHARED/reference/designs.v" --top "$top" --set width=4 --effort low -o mapped.blif
        python3 "$SHARED/tools/score.py" mapped.blif --against oracle.blif >score.log || fail "$top: $(cat score.log)"
    done
}

# on_liberty CHECK ORACLE AKIN_ARGUMENTS...
on_liberty() {
    local check=$1 oracle=$2 library=$SHARED/data/cells/sg13g2_typ.lib
    shift 2
    akin "$@" --cells "$library" --initial-values ignore --effort low --json -o mapped.v
    yosys "read_liberty -lib $library; read_verilog mapped.v; hierarchy -check -auto-top; tee -o stat.json stat -json -liberty $library"
    python3 -c 'import json
ours, theirs = json.load(open("akin.out"))["area"], json.load(open("stat.json"))["design"]["area"]
print("  area", ours, "and by Yosys", theirs)
assert abs(ours - theirs) < 1e-3' || fail "the areas differ"
    yosys_blif "read_liberty -ignore_miss_func $library; read_verilog mapped.v; hierarchy -top $(sed -n '1s/module \([^ ]*\).*/\1/p' mapped.v)" mapped.blif
    # Cells have no initial value. They start at 0 here, which is the state after their reset.
    sed -i -E '/^\.latch/s/[0-3]$/0/' mapped.blif
    abc_equal "$check" "$oracle" mapped.blif
}

a_real_library_gives_the_same_area_in_yosys() {
    python3 "$SHARED/tools/elaborate.py" cam width=8 depth=8 -o oracle.blif >/dev/null
    on_liberty dsec oracle.blif design "$SHARED/reference/designs.v" --top cam --set width=8 --set depth=8
    on_liberty cec "$SHARED/data/epfl/i2c.aig" optimize "$SHARED/data/epfl/i2c.aig"
    sed 's/total = 0/total = 6/; s/last = 1/last = 0/' "$FIXTURES/registers.v" >starts_reset.v
    yosys_blif "read_verilog starts_reset.v" oracle.blif
    on_liberty dsec oracle.blif optimize starts_reset.v
}

# accepted SOURCE CHECK: each tool reads what Akin writes of the source, and finds it equal to oracle.blif.
accepted() {
    for format in v json vhd; do akin convert "$1" -o "out.$format"; done
    yosys_blif "read_verilog out.v" again.blif
    abc_equal "$2" oracle.blif again.blif
    yosys_blif "read_json out.json" again.blif
    abc_equal "$2" oracle.blif again.blif
    iverilog -o /dev/null out.v
    ghdl --synth --latches --out=verilog out.vhd -e "$(sed -n 's/^entity \(.*\) is/\1/p' out.vhd | tail -1)" >ghdl.v
    # GHDL copies an extended identifier such as \a[1]\ into Verilog, where a blank must end it.
    sed -i -E 's/\\([^\\ ]+)\\/\\\1 /g' ghdl.v
    # Its Verilog also loses the initial value of a flip-flop with a reset, so here both sides start at 0.
    yosys_blif "read_verilog ghdl.v" again.blif
    for blif in oracle again; do sed -E '/^\.latch/s/[0-3]$/0/' $blif.blif >$blif-zero.blif; done
    abc_equal "$2" oracle-zero.blif again-zero.blif
}

tools_accept_what_is_written() {
    yosys_blif "read_verilog $FIXTURES/operators.v" oracle.blif
    accepted "$FIXTURES/operators.v" cec
    yosys "read_verilog $FIXTURES/operators.v; hierarchy -auto-top; proc; write_json words.json; alumacc; maccmap; write_json alu.json"
    for source in words.json alu.json; do
        akin convert "$source" -o words.blif
        abc_equal cec oracle.blif words.blif
    done
    for format in aig bench blif; do
        akin convert "$FIXTURES/operators.v" -o "out.$format"
        abc_equal cec oracle.blif "out.$format"
    done
    akin convert "$FIXTURES/operators.v" -o out.aag
    yosys "read_aiger out.aag; design -reset; read_aiger out.aig; design -reset; read_blif out.blif"
    akin optimize "$FIXTURES/operators.v" --effort low -o cells.v
    accepted cells.v cec

    yosys_blif "read_verilog $FIXTURES/registers.v" oracle.blif
    akin optimize "$FIXTURES/registers.v" --effort low -o cells.v
    accepted cells.v dsec
    for format in aig bench blif; do
        akin convert "$SHARED/data/iscas/s27.bench" -o "out.$format"
        abc_equal dsec "$SHARED/data/iscas/s27.bench" "out.$format"
    done
}

the_documented_flow_works() {
    local design=$FIXTURES/registers.v library=$SHARED/data/cells/sg13g2_typ.lib
    yosys "read_verilog $design; hierarchy -auto-top; proc; memory; opt_clean; write_json design.json"
    akin optimize design.json --cells "$library" --initial-values ignore -o mapped.v
    yosys "read_liberty -lib $library; read_verilog mapped.v; hierarchy -check -auto-top; stat -liberty $library"
}

without_yosys_the_construct_is_named() {
    local status=0
    YOSYS='' PATH=/nonexistent "$AKIN" convert "$SHARED/reference/designs.v" --top alu -o none.blif 2>akin.err || status=$?
    [[ $status == 2 ]] && grep -q 'designs.v:[0-9]*: .*`integer`.*Install Yosys' akin.err || fail "$(cat akin.err)"
}

checks=(
    forms_equal_their_references other_formats_equal_their_aiger reference_designs_go_through_yosys
    a_real_library_gives_the_same_area_in_yosys tools_accept_what_is_written the_documented_flow_works
    without_yosys_the_construct_is_named
)
for check in "${@:-${checks[@]}}"; do
    echo "formats: ${check//_/ }"
    "$check"
done
