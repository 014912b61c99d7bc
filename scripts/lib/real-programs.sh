# Installs the real programs and models of scripts/real-gate under target/real-gate. A step that
# has finished is not repeated. Sourced from the repository's root, after tools.sh.

real="$PWD/target/real-gate"
models="$real/models"

need_llama_cpp() {
    [ -x "$real/llama/bin/llama-server" ] ||
        micromamba create --yes --quiet --prefix "$real/llama" --channel conda-forge \
            'llama.cpp=9222=cpu*'
}

# No binary package has test-backend-ops, so it is built from the source package in Debian sid.
# apt gets lists of its own here, and the machine's packages stay as they are.
fetch_ggml() {
    local apt="$real/apt" mirror
    mirror=${DEBIAN_MIRROR:-$(apt-get indextargets --no-release-info --format '$(REPO_URI)' |
        sed -n '\#/debian/$#p' | sed -n 1p)}
    if [ -z "$mirror" ]; then
        echo "error: apt's sources name no Debian mirror; set DEBIAN_MIRROR to one" >&2
        return 2
    fi
    rm -rf "$apt" "$real/ggml"
    mkdir -p "$apt/lists/partial" "$real/ggml"
    echo "deb-src [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror sid main" \
        >"$apt/sources.list"
    local options=(-qq -o "Dir::Etc::SourceList=$apt/sources.list" -o Dir::Etc::SourceParts=-
        -o "Dir::State::Lists=$apt/lists" -o "Dir::Cache=$apt")
    apt-get "${options[@]}" update
    (cd "$apt" && apt-get "${options[@]}" source --download-only --tar-only ggml)
    tar -xf "$apt"/ggml_*.orig.tar.* -C "$real/ggml" --strip-components=1
    rm -rf "$apt"
}

need_test_backend_ops() {
    [ -x "$real/ggml/build/bin/test-backend-ops" ] && return
    command -v cmake >/dev/null || need_python_tools cmake
    command -v ninja >/dev/null || need_python_tools ninja
    fetch_ggml
    cmake -S "$real/ggml" -B "$real/ggml/build" -G Ninja --log-level=WARNING \
        -DCMAKE_BUILD_TYPE=Release -DCMAKE_{C,CXX}_FLAGS_RELEASE=-O1 \
        -DGGML_BUILD_TESTS=ON -DGGML_BUILD_EXAMPLES=OFF
    cmake --build "$real/ggml/build" --target test-backend-ops
}

# Runs a command that writes "$models/partial", so that an interrupted one leaves no half model.
make_model() {
    local name=$1
    shift
    [ -f "$models/$name" ] && return
    echo "making $name" >&2
    "$@" >"$real/make-model.log" 2>&1 || {
        tail -n 20 "$real/make-model.log" >&2
        return 2
    }
    mv "$models/partial" "$models/$name"
}

need_models() {
    [ -f "$models/f16.kld" ] && return
    mkdir -p "$models"
    need_python_packages gguf huggingface_hub
    hf download --quiet HuggingFaceTB/SmolLM2-135M-Instruct --local-dir "$real/smollm2" \
        config.json model.safetensors tokenizer.json tokenizer_config.json >/dev/null
    local convert=("$tools/python/bin/python" scripts/to_gguf.py "$real/smollm2" "$models/partial")
    make_model f16.gguf "${convert[@]}"
    make_model broken.gguf "${convert[@]}" --broken
    make_model q8_0.gguf "$real/llama/bin/llama-quantize" "$models/f16.gguf" "$models/partial" Q8_0
    make_model q4_0.gguf "$real/llama/bin/llama-quantize" "$models/f16.gguf" "$models/partial" Q4_0
    # A thousand scored tokens: with fewer, the share of same top tokens is too noisy to judge.
    make_model f16.kld "$real/llama/bin/llama-perplexity" -m "$models/f16.gguf" -t 1 \
        -f LICENSE -c 128 --chunks 16 --kl-divergence-base "$models/partial"
}
