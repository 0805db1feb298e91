# Installs the outside tools that the cross-checks compare with, and exports YOSYS, ABC and RUFF.

missing=()
for tool in g++ python3 iverilog ghdl ngspice; do
    command -v "$tool" >/dev/null || missing+=("$tool")
done
if ((${#missing[@]})); then
    apt-get update
    DEBIAN_FRONTEND=noninteractive apt-get install -y "${missing[@]}"
fi

# Debian's Yosys is too old: its ABC has no `emap`.
if [[ -z ${YOSYS:-} || -z ${ABC:-} ]]; then
    tools=${XDG_CACHE_HOME:-$HOME/.cache}/akin-ci/yosys
    [[ -x $tools/bin/yosys-abc ]] || micromamba create -y -p "$tools" -c conda-forge 'yosys>=0.69'
    export YOSYS=$tools/bin/yosys ABC=$tools/bin/yosys-abc
fi

if [[ -z ${RUFF:-} ]]; then
    tools=${XDG_CACHE_HOME:-$HOME/.cache}/akin-ci/ruff
    [[ -x $tools/bin/ruff ]] || python3 -m pip install --quiet --root-user-action=ignore --target "$tools" ruff==0.17.9
    export RUFF=$tools/bin/ruff
fi
