# shellcheck shell=bash
# What the scripts share. Sourcing it changes to the top of the checkout.

script=$(realpath "$0")
cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit

cache=${XDG_CACHE_HOME:-$HOME/.cache}/outbox-publisher
venv=$cache/venv
export PATH=$venv/bin:$PATH:/usr/sbin
export PYTHONPATH=$PWD/tests
export TEST_BUILD_DIR=${TEST_BUILD_DIR:-build}

say() {
    echo "${script##*/}: $*" >&2
}

fail() {
    say "$@"
    exit 1
}

# Shows a command's output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1) || fail "failed: $*"$'\n'"$output"
}

# A script's help is its opening comment.
show_help_if_asked() {
    if [[ " $* " == *" --help "* || " $* " == *" -h "* ]]; then
        sed -n '1d; /^#/!q; s/^# \?//p' "$script"
        exit
    fi
}

# build [TARGET...]: builds in TEST_BUILD_DIR, which keeps any options that it was configured with.
build() {
    say "building in $TEST_BUILD_DIR"
    mkdir -p "$TEST_BUILD_DIR"
    quietly flock "$TEST_BUILD_DIR" cmake -S . -B "$TEST_BUILD_DIR" -DBUILD_TESTING=ON
    quietly flock "$TEST_BUILD_DIR" cmake --build "$TEST_BUILD_DIR" --parallel "$(nproc)" --target "${@:-all}"
}
