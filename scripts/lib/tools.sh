# Installs missing programs under target/tools, at the versions in requirements.txt.
# Sourced from the repository's root.

tools="$PWD/target/tools"
export PATH="$PATH:$tools/python/bin"

need_python_tools() {
    local name
    for name in "$@"; do
        [ -x "$tools/python/bin/$name" ] || need_python_packages "$name" || return
    done
    export PATH="$tools/python/bin:$PATH"
}

# For libraries, which have no program to look for.
need_python_packages() {
    [ -x "$tools/python/bin/pip" ] || python3 -m venv "$tools/python" || return
    "$tools/python/bin/pip" install --quiet --disable-pip-version-check \
        --constraint scripts/lib/requirements.txt "$@" || return
    export PATH="$tools/python/bin:$PATH"
}

# The oldest CMake that a source archive is tested with.
need_old_cmake() {
    local folder=$tools/cmake-3.25
    export OLD_CMAKE=$folder/cmake/data/bin/cmake
    [ -x "$OLD_CMAKE" ] && return
    [ -x "$tools/python/bin/pip" ] || python3 -m venv "$tools/python" || return
    "$tools/python/bin/pip" install --quiet --disable-pip-version-check --target "$folder" cmake==3.25.2
}

# GitHub's description of its API, against which the tests validate every request and reply.
need_github_description() {
    local version=24.0.0 file=api.github.com.json
    local folder="$tools/openapi-$version"
    [ -f "$folder/$file" ] && return
    if ! command -v npm >/dev/null; then
        echo "cannot fetch @octokit/openapi without npm; install Node.js" >&2
        return 2
    fi
    mkdir -p "$folder"
    npm pack --silent --pack-destination "$folder" "@octokit/openapi@$version" >/dev/null || return
    tar -xzOf "$folder"/*.tgz "package/generated/$file" >"$folder/partial" || return
    mv "$folder/partial" "$folder/$file"
    rm "$folder"/*.tgz
}

# Takes a folder under target/tools, and then the packages. The first is also a program's name.
need_conda_programs() {
    local folder=$tools/$1 installer
    shift
    export PATH="$PATH:$folder/bin"
    [ -x "$folder/bin/${1%=*}" ] && return
    # GitHub's hosted runners have conda.
    if ! installer=$(command -v micromamba || command -v conda); then
        echo "error: install micromamba or conda, so that this script can install $*" >&2
        return 2
    fi
    "$installer" create --yes --quiet --prefix "$folder" --override-channels --channel conda-forge "$@"
}

need_actionlint() {
    command -v actionlint >/dev/null || need_conda_programs actionlint actionlint=1.7.12
}
