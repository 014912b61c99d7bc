# Installs missing programs under target/tools, at the versions in requirements.txt.
# Sourced from the repository's root.

tools="$PWD/target/tools"
export PATH="$PATH:$tools/python/bin"

need_python_tools() {
    local name
    for name in "$@"; do
        [ -x "$tools/python/bin/$name" ] && continue
        [ -x "$tools/python/bin/pip" ] || python3 -m venv "$tools/python"
        "$tools/python/bin/pip" install --quiet --disable-pip-version-check \
            --constraint scripts/lib/requirements.txt "$name"
    done
    export PATH="$tools/python/bin:$PATH"
}
