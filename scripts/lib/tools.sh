# Installs missing programs under target/tools, at the versions in requirements.txt.
# Sourced from the repository's root.

tools="$PWD/target/tools"
export PATH="$PATH:$tools/python/bin"

need_python_tools() {
    local name
    for name in "$@"; do
        [ -x "$tools/python/bin/$name" ] || need_python_packages "$name"
    done
    export PATH="$tools/python/bin:$PATH"
}

# For libraries, which have no program to look for.
need_python_packages() {
    [ -x "$tools/python/bin/pip" ] || python3 -m venv "$tools/python"
    "$tools/python/bin/pip" install --quiet --disable-pip-version-check \
        --constraint scripts/lib/requirements.txt "$@"
    export PATH="$tools/python/bin:$PATH"
}
